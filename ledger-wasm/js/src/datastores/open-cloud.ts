// Roblox's Open Cloud. The module builds every request and reads every reply, and this side only carries them.
import * as check from "../check.ts";
import { realClock } from "../clock.ts";
import { expect } from "../engine.ts";
import { LedgerError, messageOf } from "../error.ts";
import { Cloud } from "../generated/ledger.js";
import { RESPONSE_BYTES_MAX } from "../generated/limits.ts";
import { readCloudOutput, writeCloudInput } from "../generated/messages.ts";
import type {
  CloudInput,
  CloudOutput,
  DatastoreError,
  HttpRequest,
  HttpResponse,
  Reply,
} from "../generated/messages.ts";
import { loadModule } from "../module.ts";
import { encoded, Reader } from "../wire/postcard.ts";
import type { Datastore } from "./datastore.ts";
import type { DatastoreRequest } from "./serve.ts";

/** Which experience to reach, and how carefully. */
export interface OpenCloudOptions {
  /** The experience's universe id, which is not a place id. */
  readonly universe: number;
  readonly apiKey: string;
  /** Roblox's by default. It must be https, or http to this machine. */
  readonly url?: string;
  /** The most HTTP requests in any minute, 100 by default. They spend the live game's budget. */
  readonly requestsPerMinute?: number;
  /** Takes a datastore that does not exist as empty. Off by default, since a mistyped name would read as a new player. */
  readonly allowNewDatastore?: boolean;
  /** For each request, from connecting to the end of the reply. The default is 30. */
  readonly timeoutSeconds?: number;
}

function count(name: string, value: unknown, most = 2 ** 32 - 1): number {
  const number = check.number(name, value);
  if (Number.isInteger(number) && number >= 1 && number <= most) return number;
  throw new LedgerError("Misuse", `${name} must be a whole number from 1 to ${most}`);
}

async function readBody(response: Response): Promise<string> {
  // A value is never mended, but an error page may be in any encoding.
  const decoder = new TextDecoder("utf-8", { fatal: response.ok });
  const reader = response.body?.getReader();
  let [text, bytes] = ["", 0];
  for (let chunk; (chunk = (await reader?.read())?.value);) {
    if ((bytes += chunk.length) > RESPONSE_BYTES_MAX) {
      await reader?.cancel();
      throw new Error(`the reply is over ${RESPONSE_BYTES_MAX} bytes`);
    }
    text += decoder.decode(chunk, { stream: true });
  }
  return text + decoder.decode();
}

/** Sends each request once, follows no redirect, and keeps the key out of all that it gives back. */
function transport(url: string, key: string, seconds: number): (request: HttpRequest) => Promise<HttpResponse> {
  const hide = (text: string) => text.replaceAll(key, "[API key]");
  // A server may repeat the key in an error, where JSON can spell it in many ways.
  function hideInBody(body: string): string {
    try {
      return JSON.stringify(JSON.parse(body, (_, value: unknown) => (typeof value === "string" ? hide(value) : value)));
    } catch {
      return hide(body);
    }
  }
  return async ({ method, target, body }) => {
    try {
      const response = await fetch(url + target, {
        method: method.toUpperCase(),
        headers: { "x-api-key": key, ...(body !== undefined && { "content-type": "application/json" }) },
        body: body ?? null,
        redirect: "manual",
        cache: "no-store",
        signal: AbortSignal.timeout(seconds * 1000),
      });
      const text = await readBody(response);
      const [date, retryAfter] = ["date", "retry-after"].map((name) => response.headers.get(name) ?? undefined);
      return { status: response.status, date, retryAfter, body: response.ok ? text : hideInBody(text) };
    } catch (error) {
      // oxlint-disable-next-line preserve-caught-error -- the cause could hold the key
      throw new Error(hide(`no reply from ${url}: ${messageOf((error as Error).cause ?? error)}`));
    }
  };
}

/** Gives a function that has the module serve one request. */
function connect(options: OpenCloudOptions): (request: DatastoreRequest) => Promise<Reply> {
  const key = check.text("apiKey", options.apiKey).trim();
  if (!/^[!#-&(-~]+$/.test(key)) {
    throw new LedgerError("Misuse", "the API key is empty, or holds a space, a quote or a character outside ASCII");
  }
  const cloud = new Cloud();
  function step(input: CloudInput): CloudOutput[] {
    const reader = new Reader(encoded(writeCloudInput, input, (bytes) => cloud.step(realClock.now(), bytes)));
    return reader.list(() => readCloudOutput(reader));
  }
  const [connected] = step({
    tag: "Connect",
    url: check.optional(check.text, "url", options.url),
    universe: count("universe", options.universe, Number.MAX_SAFE_INTEGER),
    requestsPerMinute: check.optional(count, "requestsPerMinute", options.requestsPerMinute),
    allowNewDatastore: check.flag("allowNewDatastore", options.allowNewDatastore ?? false),
  });
  const url = expect("Connected", connected!).value;
  if (url.tag === "Err") throw new LedgerError("Misuse", url.value);
  const send = transport(url.value, key, count("timeoutSeconds", options.timeoutSeconds ?? 30, 3600));

  const waiting = new Map<number, (reply: Reply) => void>();
  function run(input: CloudInput): void {
    for (const output of step(input)) {
      if (output.tag === "Connected") continue;
      const { id } = output;
      if (output.tag === "Sleep") setTimeout(() => run({ tag: "Slept", id }), output.seconds * 1000);
      else if (output.tag === "Send") {
        send(output.request).then(
          (value) => run({ tag: "Received", id, response: { tag: "Ok", value } }),
          (error: unknown) => run({ tag: "Received", id, response: { tag: "Err", value: messageOf(error) } }),
        );
      } else {
        waiting.get(id)?.(output.reply!);
        waiting.delete(id);
      }
    }
  }
  let lastId = 0;
  return (request) =>
    new Promise((resolve) => {
      waiting.set((lastId = (lastId + 1) >>> 0), resolve);
      run({ tag: "Serve", id: lastId, request });
    });
}

function unwrap<T>({ value: result }: { value: { tag: "Ok"; value: T } | { tag: "Err"; value: DatastoreError } }): T {
  if (result.tag === "Ok") return result.value;
  const { tag, value: message } = result.value;
  throw tag === "Rejected" ? new LedgerError(tag, message) : new Error(message);
}

/**
 * A live experience's datastores. Nothing is sent until a store needs it.
 *
 * ```js
 * const datastore = await openCloud({ universe: 1234, apiKey: process.env.ROBLOX_API_KEY });
 * ```
 */
export async function openCloud(options: OpenCloudOptions): Promise<Required<Datastore>> {
  check.options("options", options, [
    "universe",
    "apiKey",
    "url",
    "requestsPerMinute",
    "allowNewDatastore",
    "timeoutSeconds",
  ]);
  await loadModule();
  const ask = connect(options);
  return {
    live: true,
    read: async (place, intent = "Read") => unwrap(expect("Read", await ask({ tag: "Read", place, intent }))),
    async write(place, text, expected) {
      const written = unwrap(expect("Write", await ask({ tag: "Write", place, text, expected })));
      return written.tag === "Stored" ? written.value : "conflict";
    },
    remove: async (place) => unwrap(expect("Remove", await ask({ tag: "Remove", place }))),
    readVersion: async (place, version) =>
      unwrap(expect("ReadVersion", await ask({ tag: "ReadVersion", place, version }))),
    listVersions: async (place, limit) =>
      unwrap(expect("ListVersions", await ask({ tag: "ListVersions", place, limit }))),
    listKeys: async (datastore, cursor, limit) =>
      unwrap(expect("ListKeys", await ask({ tag: "ListKeys", datastore, cursor, limit }))),
    budget: async () => expect("Budget", await ask({ tag: "Budget" })).value,
  };
}
