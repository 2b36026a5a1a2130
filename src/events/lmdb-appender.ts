import { keepingOwner } from "../domain/current-owner.js";
import { keyText } from "./lmdb-file.js";
import type { LmdbRecords, Staged } from "./lmdb-records.js";
import { aliasKeys, formatVersion, type LogTables } from "./lmdb-tables.js";
import { type AppendOptions, aliasTaken, type StreamWrite, versionConflict } from "./log.js";
import type { ReplaceableFile } from "./replaceable-file.js";
import type { Stream } from "./stream.js";

interface Append extends AppendOptions {
  writes: readonly StreamWrite[];
  /** Of a large append: each write's records, made ahead for the version that its stream had then. */
  encoded?: Map<StreamWrite, Staged>;
  /** Set inside the transaction, and told once that is on disk. */
  outcome?: { version: number } | { error: unknown };
}

/** Commits all the appends that are waiting in one transaction. One that is refused does not disturb the others. */
export class LmdbAppender {
  /** Where the feed ended at the last commit that this process made. */
  acknowledged = 0;
  readonly #file: ReplaceableFile<LogTables>;
  readonly #tables: LogTables;
  readonly #records: LmdbRecords;
  #next: { appends: Append[]; committed: Promise<void> } | undefined;
  #feedEnd = 0;

  constructor(file: ReplaceableFile<LogTables>, records: LmdbRecords) {
    this.#file = file;
    this.#tables = file.tables;
    this.#records = records;
  }

  async append(writes: readonly StreamWrite[], { time }: AppendOptions, isLarge: boolean): Promise<number> {
    const append: Append = { writes, time, encoded: isLarge ? await this.#encode(writes, time) : undefined };
    this.#next ??= this.#group();
    this.#next.appends.push(append);
    await keepingOwner(this.#next.committed);
    if (append.outcome && "version" in append.outcome) return append.outcome.version;
    throw append.outcome?.error;
  }

  /** A transaction cannot pause, so it is left only the writing. */
  async #encode(writes: readonly StreamWrite[], time: number): Promise<Map<StreamWrite, Staged>> {
    const encoded = new Map<StreamWrite, Staged>();
    for (const write of writes) {
      const staged = this.#unstaged(write.stream);
      for (const event of write.events)
        await this.#records.stageInSlices(write.stream.id, staged, event, event.time ?? time);
      encoded.set(write, staged);
    }
    return encoded;
  }

  #unstaged({ id }: Stream): Staged {
    return { head: this.#tables.heads.get(id) ?? [0, 0, []], records: [] };
  }

  #group() {
    const appends: Append[] = [];
    const close = () => {
      if (this.#next?.appends === appends) this.#next = undefined;
    };
    const writeAll = () => {
      close();
      const { meta } = this.#tables;
      if ((meta.get("format") ?? 0) < formatVersion) meta.putSync("format", formatVersion);
      this.#feedEnd = meta.get("position") ?? 0;
      for (const append of appends) append.outcome = this.#apply(append);
      meta.putSync("position", this.#feedEnd);
      return this.#feedEnd;
    };
    const committed = Promise.resolve()
      .then(async () => {
        const feedEnd = await this.#file.commit(writeAll);
        this.acknowledged = Math.max(this.acknowledged, feedEnd);
      })
      .catch((error: unknown) => {
        close();
        this.#records.forget();
        throw error;
      });
    return { appends, committed };
  }

  /** All that can refuse an append comes before its first write. */
  #apply({ writes, time, encoded }: Append): Append["outcome"] {
    const { receipts, aliases, streams } = this.#tables;
    const staged = new Map<string, Staged>();
    const created = new Map<string, Stream>();
    let version: number;
    try {
      [version = 0] = writes.map((write) => this.#stage(write, time, staged, created, encoded?.get(write)));
    } catch (error) {
      return { error };
    }
    for (const stream of created.values()) {
      for (const alias of aliasKeys(stream)) aliases.putSync(alias, stream.id);
      streams.putSync(stream.id, stream);
    }
    for (const [stream, events] of staged) {
      if (events.records.length > 0) this.#feedEnd = this.#records.write(stream, events, this.#feedEnd);
    }
    for (const write of writes) {
      for (const receipt of write.receipts ?? []) {
        receipts.putSync([write.stream.id, keyText(receipt.key)], receipt.version, { noOverwrite: true });
      }
    }
    return { version };
  }

  #stage(
    { stream, expected, events }: StreamWrite,
    time: number,
    staged: Map<string, Staged>,
    created: Map<string, Stream>,
    encoded: Staged | undefined,
  ): number {
    const pending = staged.get(stream.id) ?? this.#unstaged(stream);
    staged.set(stream.id, pending);
    const [version] = pending.head;
    if (expected === "any" ? version === 0 : expected !== version) throw versionConflict(stream, expected, version);
    if (version === 0 && events.length > 0) {
      const [alias] = aliasKeys(stream);
      if (created.has(alias.join()) || this.#tables.aliases.doesExist(alias)) throw aliasTaken(stream);
      created.set(alias.join(), stream);
    }
    if (encoded?.head[0] === version + events.length) {
      pending.head = [encoded.head[0], encoded.head[1], pending.head[2]];
      pending.records = pending.records.concat(encoded.records);
    } else for (const event of events) this.#records.stage(stream.id, pending, event, event.time ?? time);
    return pending.head[0];
  }
}
