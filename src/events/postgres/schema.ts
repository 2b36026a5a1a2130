import { LorelogError } from "../../domain/errors.js";
import { newerFormat } from "../log.js";
import type { Database } from "./database.js";

/** What `lorelog.append` raises. The error's detail is the write's number, then the stream's version. */
export const faults = { versionConflict: "LL001", aliasTaken: "LL002" };

/**
 * The feed is ordered by `place`: the writing transaction's id, or the stream's last place if that is higher, so that
 * a stream stays in order. Every open transaction's place is at or above the horizon, so below it nothing can still come.
 */
export const horizon =
  "(select pg_snapshot_xmin(pg_current_snapshot())::text::bigint + place_offset from lorelog.meta)";

const firstFormat = `
create table lorelog.meta (id text not null, secret bytea not null, format int not null, place_offset bigint not null);
insert into lorelog.meta values (left(md5(gen_random_uuid()::text), 12), uuid_send(gen_random_uuid()), 0, 0);

create table lorelog.streams (
  id text collate "C" primary key,
  kind text collate "C" not null,
  owner text collate "C" not null,
  alias text collate "C" not null,
  version int not null,
  place bigint not null,
  unique (owner, kind, alias)
) with (fillfactor = 70);
create index on lorelog.streams (kind, alias);

create table lorelog.events (
  place bigint not null,
  position bigint generated always as identity,
  append_id bigint not null,
  time float8 not null,
  version int not null,
  schema int not null,
  checksum int not null,
  stream text collate "C" not null,
  type text not null,
  data text not null,
  primary key (stream, version)
);
create index on lorelog.events (place, position);

create table lorelog.receipts (stream text collate "C", key text collate "C", version int not null, primary key (stream, key));
create table lorelog.tombstones (number int primary key, stream text not null unique, time float8 not null);

create function lorelog.append(
  this_append bigint, this_key text,
  ids text[], kinds text[], owners text[], aliases text[], expected int[], counts int[],
  times float8[], types text[], schemas int[], checksums int[], datas text[],
  receipt_streams text[], receipt_keys text[], receipt_versions int[]
) returns int language plpgsql as $body$
declare
  own_place bigint := (select pg_current_xact_id()::text::bigint + place_offset from lorelog.meta);
  head int; last_place bigint; earlier int; answer int; taken int := 0;
begin
  if cardinality(ids) > 1 then
    perform from lorelog.streams where id = any(ids) order by id for update;
  end if;
  for i in 1..cardinality(ids) loop
    if expected[i] = 0 and counts[i] > 0 then
      insert into lorelog.streams values (ids[i], kinds[i], owners[i], aliases[i], 0, 0) on conflict do nothing;
    end if;
    select version, place into head, last_place from lorelog.streams where id = ids[i] for update;
    if head is null and expected[i] = 0 and counts[i] > 0 then
      raise using errcode = '${faults.aliasTaken}', message = 'alias taken', detail = i;
    end if;
    head := coalesce(head, 0);
    if i = 1 and this_key is not null then
      select version into earlier from lorelog.receipts where stream = ids[1] and key = this_key;
      if found then return earlier; end if;
    end if;
    if head is distinct from expected[i] then
      -- This may be a second sending, after the answer to the first was lost.
      if taken = 0 and counts[i] > 0 then
        select max(version) into earlier from lorelog.events
          where stream = ids[i] and version > coalesce(expected[i], 0) and append_id = this_append;
        if earlier is not null then return coalesce(answer, earlier); end if;
      end if;
      if expected[i] is not null or head = 0 then
        raise using errcode = '${faults.versionConflict}', message = 'version conflict', detail = i || ' ' || head;
      end if;
    end if;
    if counts[i] > 0 then
      last_place := greatest(last_place, own_place);
      update lorelog.streams set version = head + counts[i], place = last_place where id = ids[i];
      insert into lorelog.events (place, append_id, stream, version, time, type, schema, checksum, data)
        select last_place, this_append, ids[i], head + number, time, type, schema, checksum, data
        from unnest(
          times[taken + 1 : taken + counts[i]], types[taken + 1 : taken + counts[i]], schemas[taken + 1 : taken + counts[i]],
          checksums[taken + 1 : taken + counts[i]], datas[taken + 1 : taken + counts[i]]
        ) with ordinality as event (time, type, schema, checksum, data, number);
      taken := taken + counts[i];
    end if;
    answer := coalesce(answer, head + counts[i]);
  end loop;
  if this_key is not null then
    insert into lorelog.receipts values (ids[1], this_key, answer);
  end if;
  if cardinality(receipt_keys) > 0 then
    insert into lorelog.receipts select * from unnest(receipt_streams, receipt_keys, receipt_versions) on conflict do nothing;
  end if;
  return coalesce(answer, 0);
end $body$;

create function lorelog.erase(ids text[], times float8[]) returns void language plpgsql as $body$
begin
  -- One erasure at a time, so that tombstones appear in the order of their numbers.
  lock lorelog.tombstones in exclusive mode;
  perform from lorelog.streams where id = any(ids) order by id for update;
  delete from lorelog.streams where id = any(ids);
  delete from lorelog.events where stream = any(ids);
  delete from lorelog.receipts where stream = any(ids);
  insert into lorelog.tombstones
    select (select coalesce(max(number), 0) from lorelog.tombstones) + row_number() over (order by given), id, time
    from unnest(ids, times) with ordinality as erased (id, time, given)
    where not exists (select from lorelog.tombstones where stream = id);
end $body$;`;

/** Each step makes the next format. A released step is never changed. */
const steps = [firstFormat];
export const schemaFormat = steps.length;

export interface Meta {
  id: string;
  secret: Buffer;
  format: number;
}

const lockKey = 0x6c6f7265;

/** Makes or upgrades the schema, and reads what names the log. Any number of nodes may do so together. */
export async function prepareSchema(database: Database): Promise<Meta> {
  const [server] = await database.query<{ version: number; encoding: string; made: boolean }>({
    text: `select current_setting('server_version_num')::int as version, current_setting('server_encoding') as encoding,
      to_regclass('lorelog.meta') is not null as made`,
  });
  if (!server || server.version < 130_000 || server.encoding !== "UTF8") {
    throw new LorelogError(
      "unsupported_format",
      `The database at ${database.where} must be PostgreSQL 13 or later, with the encoding UTF8.`,
    );
  }
  const meta = async () => (await database.query<Meta>({ text: "select * from lorelog.meta" }))[0] as Meta;
  const format = server.made ? (await meta()).format : 0;
  if (format > schemaFormat) throw newerFormat(`The database at ${database.where}`, format, schemaFormat);
  for (const [index, step] of steps.entries()) {
    if (index >= format) await database.query({ text: takingStep(step, index), slow: true });
  }
  // A dump that is loaded into another server brings places from the old one's transaction ids.
  await database.query({
    text: `update lorelog.meta set place_offset = last.place + 1 from (select max(place) as place from lorelog.events) as last
      where last.place >= pg_snapshot_xmax(pg_current_snapshot())::text::bigint + place_offset`,
  });
  return meta();
}

/** Under a lock, and only if no other node has taken it meanwhile. */
function takingStep(step: string, format: number): string {
  return `do $step$ declare present int := 0; begin
    perform pg_advisory_xact_lock(${lockKey});
    if exists (select from pg_tables where schemaname = 'lorelog' and tablename = 'meta') then
      select format into present from lorelog.meta;
    elsif not exists (select from pg_namespace where nspname = 'lorelog') then
      create schema lorelog;
    end if;
    if present = ${format} then
      ${step}
      update lorelog.meta set format = ${format + 1};
    end if;
  end $step$`;
}
