import { useEffect, useRef, useState } from "preact/hooks";
import { amend, parseHash, type Route } from "./route.js";

export interface Failure {
  code: string;
  message: string;
}

const tokenKey = "lorelog-token";

export function setToken(token: string | undefined): void {
  if (token) sessionStorage.setItem(tokenKey, token);
  else sessionStorage.removeItem(tokenKey);
}

/** A link may carry a token behind its `#`, which no server sees. It does not stay in the address. */
export function takeTokenFromAddress(): boolean {
  const token = parseHash().query.get("token");
  if (token === null) return false;
  setToken(token);
  amend({});
  return true;
}

type Query = Record<string, string | number | undefined>;

/** Relative, so that the page also works under a proxy's prefix. */
export function apiUrl(path: string, query: Query = {}): string {
  const given = Object.entries(query).flatMap(([key, value]) => (value === undefined ? [] : [[key, String(value)]]));
  return `v1/${path}?${new URLSearchParams(given)}`;
}

/** Under the chat or stack on show. Its owner rides behind a `#`, and goes out as a header. */
export function subjectUrl({ section, id = "", owner = "" }: Route, path: string, query: Query = {}): string {
  return `${apiUrl(`${section}/${encodeURIComponent(id)}/${path}`, query)}#${encodeURIComponent(owner)}`;
}

export function replayUrl(route: Route, path: string, query: Query = {}): string {
  return subjectUrl(route, `replay/${path}`, query);
}

export function request(url: string, accept = "application/json", signal?: AbortSignal): Promise<Response> {
  const token = sessionStorage.getItem(tokenKey);
  const [, owner] = url.split("#");
  const headers = {
    accept,
    ...(token && { authorization: `Bearer ${token}` }),
    ...(owner && { "lorelog-owner": owner }),
  };
  return fetch(url, { signal, headers, cache: "no-store" });
}

export interface Loaded<T> {
  value?: T;
  failure?: Failure;
}

export async function load<T>(url: string): Promise<Loaded<T>> {
  try {
    const response = await request(url);
    const body = await response.json();
    if (response.ok) return { value: body };
    if (response.status === 401) dispatchEvent(new Event("unauthorized"));
    return {
      failure: { code: body.code ?? "unknown", message: body.detail ?? `The service answered ${response.status}.` },
    };
  } catch {
    const message = "The service did not answer. Check that lorelog serve is running, then try again.";
    return { failure: { code: "unreachable", message } };
  }
}

export interface Resource<T> extends Loaded<T> {
  /** What is on show belongs to an earlier address. */
  stale: boolean;
  retry(): void;
}

/** Loads again when the URL or `revision` changes. One request runs at a time, and the old answer shows meanwhile. */
export function useResource<T>(url: string, revision = 0): Resource<T> {
  const [state, setState] = useState<Loaded<T> & { url?: string }>({});
  const [attempt, setAttempt] = useState(0);
  const running = useRef<Promise<unknown>>(Promise.resolve());
  useEffect(() => {
    let wanted = true;
    running.current = running.current.then(async () => wanted && setState({ ...(await load<T>(url)), url }));
    return () => {
      wanted = false;
    };
  }, [url, revision, attempt]);
  return { ...state, stale: state.url !== url, retry: () => setAttempt(attempt + 1) };
}

export interface Page<Item> {
  items: Item[];
  next?: string;
}
