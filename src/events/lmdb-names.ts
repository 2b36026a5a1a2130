import type { Key } from "lmdb";
import { keyText, withPrefix } from "./lmdb-file.js";
import type { LogTables } from "./lmdb-tables.js";
import type { StreamQuery } from "./log.js";

type Aliases = LogTables["aliases"];

/** Where the index has the streams that a query without a page names. With both names, that is one whole key. */
export function keyPrefixOf({ kind, owner, alias }: StreamQuery): Key[] {
  const named = [alias, owner].flatMap((part) => (part === undefined ? [] : keyText(part)));
  return [kind, alias === undefined ? "owner" : "alias", ...named];
}

/** The ids of a page of streams. It costs one seek or two for each of its own streams. */
export function pageOfIds(aliases: Aliases, { kind, owner, alias, after, limit }: StreamQuery): string[] {
  const ids: string[] = [];
  const [lastOwner, lastAlias] = after ? [keyText(after.owner), keyText(after.alias)] : [];
  const byOwners = alias === undefined ? [kind, "owner"] : [kind, "alias", keyText(alias)];
  for (const ownerKey of owner === undefined ? partsFrom(aliases, byOwners, lastOwner) : [keyText(owner)]) {
    if (lastOwner !== undefined && compare(ownerKey, lastOwner) < 0) continue;
    const [owned, last] = [[kind, "owner", ownerKey], ownerKey === lastOwner ? lastAlias : undefined];
    for (const aliasKey of alias === undefined ? partsFrom(aliases, owned, last) : [keyText(alias)]) {
      const id = last !== undefined && compare(aliasKey, last) <= 0 ? undefined : aliases.get([...owned, aliasKey]);
      if (ids.length === limit) return ids;
      if (id !== undefined) ids.push(id);
    }
  }
  return ids;
}

/** The ids of an owner's streams. It steps from each kind in the index to the next, so it knows none by name. */
export function ownedIds(aliases: Aliases, owner: string, after?: Key[], limit = Number.POSITIVE_INFINITY) {
  const found: { key: Key[]; value: string }[] = [];
  for (let [key] = aliases.getKeys({ start: after?.[0], limit: 1 }); key && found.length < limit; ) {
    const kind = key[0] as string;
    const range = withPrefix(kind, "owner", keyText(owner));
    const rest = after?.[0] === kind ? { start: after, exclusiveStart: true } : {};
    for (const entry of aliases.getRange({ ...range, ...rest })) if (found.push(entry) === limit) break;
    [key] = aliases.getKeys({ start: withPrefix(kind).end, limit: 1 });
  }
  return found;
}

/**
 * The different parts that follow a prefix in the keys, in plain order and from `first` on. A part ends with its closing
 * quote, which sorts behind a space and "!", so the index has "Chat 2" before "Chat". That is put right here.
 */
function* partsFrom(aliases: Aliases, prefix: Key[], first: string | undefined): Generator<string> {
  const { end } = withPrefix(...prefix);
  const partAt = (start: Key) =>
    [...aliases.getKeys({ start, end, limit: 1 })][0]?.[prefix.length] as string | undefined;
  let latest: string | undefined;
  for (
    let part = partAt([...prefix, first?.slice(0, -1) ?? '"']);
    part;
    part = partAt(withPrefix(...prefix, part).end)
  ) {
    const shorter = [...part.matchAll(/[ !]/g)].map(({ index }) => `${part?.slice(0, index)}"`);
    for (const next of [...shorter, part]) {
      const isDue = latest === undefined ? first === undefined || compare(next, first) >= 0 : compare(next, latest) > 0;
      if (!isDue || (next !== part && partAt([...prefix, next]) !== next)) continue;
      latest = next;
      yield next;
    }
  }
}

function compare(a: string, b: string): number {
  return Buffer.compare(Buffer.from(a.slice(0, -1)), Buffer.from(b.slice(0, -1)));
}
