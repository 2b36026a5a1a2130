import type { ImportReport } from "../domain/import-report.js";
import { isJsonObject, type Json, type JsonObject } from "../domain/json.js";

/** Names that mean a credential in any file. A story may have a "password" or a "secret" of its own. */
const CREDENTIAL =
  /api[_-]?(?:key|token|secret)|proxy[_-]?password|(?:access|auth|bearer)[_-]?(?:token|key)|^authorization$/i;
/** Names that mean one in a preset, which holds connection settings. */
const CONNECTION_SECRET =
  /password|passphrase|secret|credential|cookie|headers|service[_-]?account|(?:^|[_-])token$|^key$|_key$/i;
const ADDRESS = /url|proxy|endpoint/i;
const REQUEST_BODY = /include_?body/i;
const SECRET_IN_BODY = /key|password|secret|token(?!s|izer)|authorization/i;

/** Removes credentials in place, before anything else reads the file, and reports their names. */
export function dropSecrets(json: Json, report: ImportReport, holdsConnection: boolean, path = ""): void {
  if (typeof json !== "object" || json === null) return;
  for (const [key, value] of Object.entries(json)) {
    if (!holdsConnection && key === "variables") continue;
    if (isJsonObject(json) && isSecret(key, value, holdsConnection)) {
      delete json[key];
      report.skipped.push({ name: path + key, detail: "it may hold a credential, which is never stored" });
    } else if (typeof value === "string" && ADDRESS.test(key)) {
      const address = withoutCredentials(value, holdsConnection);
      if (address === value) continue;
      (json as JsonObject)[key] = address;
      report.skipped.push({ name: path + key, detail: "the address is kept without its credentials" });
    } else if (typeof value === "object") dropSecrets(value, report, holdsConnection, `${path}${key}.`);
  }
}

function isSecret(key: string, value: Json, holdsConnection: boolean): boolean {
  if (!value || value === true || (typeof value === "object" && Object.keys(value).length === 0)) return false;
  if (CREDENTIAL.test(key)) return true;
  if (!holdsConnection) return false;
  return CONNECTION_SECRET.test(key) || (REQUEST_BODY.test(key) && SECRET_IN_BODY.test(JSON.stringify(value)));
}

/** An endpoint's query goes too, since that is where some providers take their key. */
function withoutCredentials(address: string, isEndpoint: boolean): string {
  const bare = address.replace(/^(\s*(?:[a-z][a-z0-9+.-]*:\/\/)?)[^/\s]*@/i, "$1");
  return isEndpoint && bare.includes("/") ? bare.replace(/[?#].*/s, "") : bare;
}
