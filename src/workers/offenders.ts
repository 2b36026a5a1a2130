import { hash } from "node:crypto";
import { LRUCache } from "lru-cache";

/** How many items or patterns of one task may end a process before the rest are given up. */
export const maxKillsPerTask = 5;

const memoryMs = 10 * 60_000;

/** What has recently run away, so that it is not run again. Each owner has a list of their own. */
export class Offenders<Offence extends NonNullable<unknown>> {
  readonly #owners = new LRUCache<string, LRUCache<string, Offence>>({ max: 512, ttl: memoryMs });

  /** False for nearly every owner, which spares their tasks the hashing. */
  hasAny(owner: string): boolean {
    return this.#owners.has(owner);
  }

  find(owner: string, content: unknown): Offence | undefined {
    return this.#owners.get(owner)?.get(fingerprint(content));
  }

  add(owner: string, content: unknown, offence: Offence): void {
    const offences = this.#owners.get(owner) ?? new LRUCache<string, Offence>({ max: 256, ttl: memoryMs });
    this.#owners.set(owner, offences.set(fingerprint(content), offence));
  }
}

export function fingerprint(content: unknown): string {
  return hash("sha256", JSON.stringify(content), "base64");
}
