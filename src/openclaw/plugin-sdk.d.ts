declare module "openclaw/plugin-sdk/core" {
  export function delegateCompactionToRuntime(params: unknown): Promise<unknown>;
}
