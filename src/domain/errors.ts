export type ErrorCode =
  | "ambiguous_id"
  | "asset_in_use"
  | "asset_not_found"
  | "busy"
  | "chat_not_found"
  | "engine_closed"
  | "file_unreadable"
  | "forbidden"
  | "generation_ended"
  | "generation_in_progress"
  | "generation_not_found"
  | "id_conflict"
  | "invalid_argument"
  | "invalid_file"
  | "invalid_json"
  | "limit_exceeded"
  | "macro_failed"
  | "message_not_found"
  | "model_failed"
  | "no_reply"
  | "nothing_to_undo"
  | "prompt_too_large"
  | "sandbox_unavailable"
  | "storage_damaged"
  | "storage_failed"
  | "token_not_found"
  | "unsupported_format"
  | "version_conflict"
  | "version_not_found"
  | "wrong_file_kind";

/** Every failure that lorelog expects. Branch on `code`; the message names the cause and the cure. */
export class LorelogError extends Error {
  override readonly name = "LorelogError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export function hasCode(error: unknown, code: ErrorCode): error is LorelogError {
  return error instanceof LorelogError && error.code === code;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
