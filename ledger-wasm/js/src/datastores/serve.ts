// Answers the module's datastore requests from a `Datastore`.
import { LedgerError, messageOf } from "../error.ts";
import type { DatastoreError, Reply, Request } from "../generated/messages.ts";
import type { Budget, Datastore } from "./datastore.ts";

export type DatastoreRequest = Exclude<Request, { tag: "Reducer" | "Now" | "Sleep" }>;

const UNLIMITED = 2 ** 32 - 1;

function lacking(method: string): never {
  throw new LedgerError("Rejected", `this datastore has no ${method} method`);
}

function ok<T>(value: T) {
  return { tag: "Ok", value } as const;
}

function whole({ read, update, list }: Budget): Budget {
  const count = (requests: number) => Math.max(0, Math.min(Math.floor(requests), UNLIMITED));
  return { read: count(read), update: count(update), list: count(list) };
}

async function attempt(datastore: Datastore, request: DatastoreRequest): Promise<Reply> {
  const { tag } = request;
  switch (tag) {
    case "Read":
      return { tag, value: ok((await datastore.read(request.place, request.intent)) ?? undefined) };
    case "Write": {
      const stamp = await datastore.write(request.place, request.text, request.expected);
      return {
        tag,
        value: stamp === "conflict" ? ok({ tag: "Conflict" } as const) : ok({ tag: "Stored", value: stamp } as const),
      };
    }
    case "Remove":
      await datastore.remove(request.place);
      return { tag, value: ok(undefined) };
    case "ReadVersion":
      if (!datastore.readVersion) return lacking("readVersion");
      return { tag, value: ok((await datastore.readVersion(request.place, request.version)) ?? undefined) };
    case "ListVersions":
      return {
        tag,
        value: ok(await (datastore.listVersions?.(request.place, request.limit) ?? lacking("listVersions"))),
      };
    case "ListKeys": {
      const page = datastore.listKeys?.(request.datastore, request.cursor, request.limit) ?? lacking("listKeys");
      return { tag, value: ok(await page) };
    }
    case "Budget":
      return {
        tag,
        value: whole((await datastore.budget?.()) ?? { read: UNLIMITED, update: UNLIMITED, list: UNLIMITED }),
      };
  }
}

function failed({ tag }: DatastoreRequest, why: DatastoreError["tag"], message: string): Reply {
  if (tag === "Budget") return { tag, value: { read: 0, update: 0, list: 0 } };
  return { tag, value: { tag: "Err", value: { tag: why, value: message.toWellFormed() } } };
}

/** Replies once, whatever the datastore does. */
export async function serveDatastore(datastore: Datastore, request: DatastoreRequest, reply: (reply: Reply) => void) {
  const answer = await attempt(datastore, request).catch((error: unknown) =>
    failed(
      request,
      error instanceof LedgerError && error.code === "Rejected" ? "Rejected" : "Unavailable",
      messageOf(error),
    ),
  );
  try {
    reply(answer);
  } catch (error) {
    // A write that was answered badly may still have landed.
    const why = request.tag === "Write" ? "Unavailable" : "Rejected";
    reply(
      failed(
        request,
        why,
        `its answer to ${request.tag} is not what the Datastore type describes: ${messageOf(error)}`,
      ),
    );
  }
}
