// Talks to the public API, and knows who is signed in.

import type { components } from "./schema";

export type Schemas = components["schemas"];
export type Job = Schemas["Job"];
export type Json = null | boolean | number | string | Json[] | Spec;
export type Spec = { [field: string]: Json | undefined };

export class Refusal extends Error {
  constructor(readonly problem: Schemas["Problem"]) {
    super(problem.detail);
  }
}

const SESSION = "cogfit session";
const RETRY_MS = 1500;

/** It sends `change` when someone signs in or out, and when the connection is lost or found. */
export const status = Object.assign(new EventTarget(), { isLost: false, ending: "" });

function announce(change: Partial<typeof status>): void {
  Object.assign(status, change).dispatchEvent(new Event("change"));
}

export function session(): Schemas["Token"] | null {
  return JSON.parse(sessionStorage.getItem(SESSION) ?? "null");
}

export async function signIn(secret: string): Promise<void> {
  if (!/^[\x21-\x7e]+$/.test(secret)) throw new Error("A key is one word, of letters, digits and a few signs.");
  sessionStorage.setItem(SESSION, JSON.stringify(await request("v1/sessions", { method: "POST", secret })));
  announce({ ending: "" });
}

export function signOut(ending = ""): void {
  sessionStorage.clear();
  announce({ ending });
}

type Options = {
  method?: string;
  body?: Spec | FormData;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  secret?: string;
  /** It makes nothing, and so needs no idempotency key. */
  isHarmless?: boolean;
};

/** The API's paths become relative, so that they hold under a proxy's prefix. */
export function relative(path: string): string {
  return path.replace(/^\//, "");
}

/** Tries until the service answers. Each POST has an idempotency key, so a second try makes nothing more. */
async function send(path: string, { body, headers, secret, isHarmless, ...options }: Options): Promise<Response> {
  const isJson = body && !(body instanceof FormData);
  const sent = {
    Authorization: `Bearer ${secret ?? session()?.token}`,
    ...(options.method === "POST" && !secret && !isHarmless && { "Idempotency-Key": uniqueKey() }),
    ...(isJson && { "Content-Type": "application/json" }),
    ...headers,
  };
  for (;;) {
    const init = { ...options, headers: sent, body: isJson ? JSON.stringify(body) : (body as FormData) };
    const response = await fetch(relative(path), init).catch(() => null);
    options.signal?.throwIfAborted();
    const isLost = !response || [502, 503, 504].includes(response.status);
    if (isLost !== status.isLost) announce({ isLost });
    if (response?.ok) return response;
    if (response && !isLost) {
      const unreadable = { status: response.status, detail: `The service answered ${response.status}.` };
      const refusal = new Refusal(await response.json().catch(() => unreadable));
      if (response.status === 401 && !secret) signOut(refusal.message);
      throw refusal;
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

/** A page that is served without TLS has no `crypto.randomUUID`. */
function uniqueKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

export async function request<T>(path: string, options: Options = {}): Promise<T> {
  const response = await send(path, options);
  return (response.status === 204 ? null : response.json()) as T;
}

export function post<T>(path: string, body: Spec = {}, options: Options = {}): Promise<T> {
  return request(path, { method: "POST", body, ...options });
}

export function withQuery(path: string, query: Record<string, string | number | boolean | null | undefined>): string {
  const given = Object.entries(query).filter(([, value]) => value);
  return `${path}?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`;
}

export async function download(path: string, name: string): Promise<void> {
  const href = URL.createObjectURL(await (await send(path, {})).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function hasEnded(job: Job): boolean {
  return ["succeeded", "failed", "cancelled"].includes(job.state);
}

/** Runs a job that another needs, and waits for it. */
export async function finish(spec: Spec): Promise<Job> {
  let job = await post<Job>("v1/jobs", spec);
  while (!hasEnded(job)) job = await request(`v1/jobs/${job.id}`, { headers: { Prefer: "wait=20" } });
  if (job.state !== "succeeded") throw job.error ? new Refusal(job.error) : new Error("The job was cancelled.");
  return job;
}
