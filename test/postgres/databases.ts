import pg from "pg";
import { randomId } from "../../src/domain/random-id.js";

export async function sql<Row>(url: string, text: string): Promise<Row[]> {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

export async function makeDatabase(serverUrl: string): Promise<{ url: string; drop(): Promise<void> }> {
  const name = `lorelog_test_${randomId()}`;
  await sql(serverUrl, `create database ${name}`);
  const url = Object.assign(new URL(serverUrl), { pathname: name }).href;
  return { url, drop: async () => void (await sql(serverUrl, `drop database ${name} with (force)`)) };
}
