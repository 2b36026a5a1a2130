/** FNV-1a, as a signed 32-bit number. Saved views and macros' seeds rest on it, so its output must never change. */
export function fnv1a(text: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash;
}
