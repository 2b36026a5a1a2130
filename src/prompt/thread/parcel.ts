import { MessageChannel, type MessagePort, receiveMessageOnPort } from "node:worker_threads";
import { cached } from "../caches.js";
import { Pacer } from "../pacer.js";

/** A value on its way to another thread: a port that holds it in small batches, so that neither side blocks. */
export type Parcel = MessagePort;
export type RemoteFunction = (...args: unknown[]) => unknown;

type Kind = "array" | "map" | "object" | "function";
/** Stands in a batch for a container or function. Everything else is copied as it is. */
type Reference = [Kind, number];
/** Stands for one more piece of a long text. */
type More = ["more", string];

/** In characters, of which each member counts as `memberSize` more. */
const batchSize = 200_000;
const memberSize = 100;

function kindOf(value: unknown): Kind | undefined {
  if (typeof value === "function") return "function";
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value) || value instanceof Set)
    return undefined;
  if (Array.isArray(value)) return "array";
  return value instanceof Map ? "map" : "object";
}

function piecesOf(text: string): (string | More)[] {
  const pieces: (string | More)[] = [text.slice(0, batchSize)];
  for (let start = batchSize; start < text.length; start += batchSize)
    pieces.push(["more", text.slice(start, start + batchSize)]);
  return pieces;
}

/** An object that occurs twice arrives as one. Functions stay behind in `functions`, and travel as their positions. */
export async function pack(value: unknown, functions: RemoteFunction[] = []): Promise<Parcel> {
  const { port1, port2 } = new MessageChannel();
  const pacer = new Pacer();
  const ids = new Map<object, number>([[[value], 0]]);
  const encode = (member: unknown, holder: object): unknown => {
    const kind = kindOf(member);
    if (kind === "function") return [kind, functions.push((member as RemoteFunction).bind(holder)) - 1];
    return kind ? [kind, cached(ids, member as object, () => ids.size)] : member;
  };
  let batch: unknown[] = [];
  let size = 0;
  // The loop also visits the containers that `encode` adds.
  for (const [container, id] of ids) {
    const members =
      Array.isArray(container) || container instanceof Map ? container.entries() : Object.entries(container);
    for (const [key, member] of members) {
      for (const piece of typeof member === "string" ? piecesOf(member) : [encode(member, container)]) {
        batch.push(id, key, piece);
        size += memberSize + (typeof member === "string" ? Math.min(member.length, batchSize) : 0);
        if (size < batchSize) continue;
        port1.postMessage(batch);
        [batch, size] = [[], 0];
        await pacer.pause();
      }
    }
  }
  port1.postMessage(batch);
  port1.close();
  return port2;
}

/** `remote` gives the stand-in for the function at a position. */
export async function unpack(parcel: Parcel, remote?: (position: number) => RemoteFunction): Promise<unknown> {
  const pacer = new Pacer();
  const root: unknown[] = [];
  const containers: object[] = [root];
  let value: unknown;
  const decode = ([kind, id]: Reference | More) => {
    if (kind === "more") return value + id;
    if (kind === "function") return remote?.(id);
    containers[id] ??= kind === "array" ? [] : kind === "map" ? new Map() : {};
    return containers[id];
  };
  for (let next = receiveMessageOnPort(parcel); next; next = receiveMessageOnPort(parcel)) {
    const batch = next.message;
    for (let index = 0; index < batch.length; index += 3) {
      const [container, key, member] = [containers[batch[index]] as object, batch[index + 1], batch[index + 2]];
      value = Array.isArray(member) ? decode(member as Reference | More) : member;
      if (container instanceof Map) container.set(key, value);
      // Users' JSON may have a key "__proto__", which an assignment would take for the prototype.
      else if (key in container) Object.defineProperty(container, key, { value, ...ordinaryProperty });
      else Reflect.set(container, key, value);
    }
    await pacer.pause();
  }
  parcel.close();
  return root[0];
}

const ordinaryProperty = { enumerable: true, writable: true, configurable: true };
