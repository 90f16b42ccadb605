import * as check from "../check.ts";
import { expect } from "../engine.ts";
import type { Game } from "../game.ts";
import type { LogSize, SessionCall } from "../generated/messages.ts";
import type { Op } from "../value.ts";
import { pack } from "../wire/pack.ts";
import type { Outcome } from "./outcome.ts";
import { flag, nothing, type Returned, type Server, stateOf } from "./server.ts";

/** A player's live state on this server, and the queue of ops that are not saved yet. It comes from `store.load`. */
export class Session<S> {
  readonly #server: Server;
  readonly #game: Game<S>;
  readonly #id: number;

  /** @internal */
  constructor(server: Server, game: Game<S>, id: number) {
    this.#server = server;
    this.#game = game;
    this.#id = id;
    server.sessions.register(this, id);
  }

  #call<T>(call: SessionCall, read: (returned: Returned) => T): Promise<Outcome<T>> {
    return this.#server.outcome({ tag: "Session", session: this.#id, call }, read);
  }

  /** Runs an op on the live state, and queues it for the next save. */
  async apply(kind: string, fields?: object): Promise<Outcome> {
    return this.#call({ tag: "Apply", kind: check.text("kind", kind), fields: pack(fields) }, nothing);
  }

  /** Saves the queue and then this op, and answers from the stored record. */
  async commit(kind: string, fields?: object): Promise<Outcome> {
    return this.#call({ tag: "Commit", kind: check.text("kind", kind), fields: pack(fields) }, nothing);
  }

  /** As `commit`, for a whole op with its own `Id`. */
  async commitOp(op: Op): Promise<Outcome> {
    return this.#call({ tag: "CommitOp", op: pack(op) }, nothing);
  }

  /** A copy of the live state. */
  get(): Promise<Outcome<S>> {
    return this.#call({ tag: "Get", delivery: "Packed" }, stateOf(this.#game));
  }

  /** Whether the live state knows this `Once` name. */
  async didApply(name: string): Promise<Outcome<boolean>> {
    return this.#call({ tag: "DidApply", name: check.text("name", name) }, flag);
  }

  /** The number of stored ops, and the size of those and the queued ones. */
  log(): Promise<Outcome<LogSize>> {
    return this.#call({ tag: "Log" }, (returned) => expect("Log", returned).value);
  }

  /** Calls `listener` with each new live state. The value is a function that stops it. */
  async observe(listener: (state: S) => void): Promise<Outcome<() => Promise<Outcome>>> {
    check.callable("listener", listener);
    const { observers } = this.#server;
    const hear = (state: Uint8Array) => listener(this.#game.stateFrom(state));
    const listeners = (observers.get(this.#id) ?? new Set()).add(hear);
    observers.set(this.#id, listeners);
    return this.#call({ tag: "Observe", delivery: "Packed" }, () => () => {
      listeners.delete(hear);
      return this.#call({ tag: "Observe", delivery: listeners.size > 0 ? "Packed" : undefined }, nothing);
    });
  }

  /** Saves the queue, and catches up with what other servers wrote. */
  flush(): Promise<Outcome> {
    return this.#call({ tag: "Flush" }, nothing);
  }

  /** Saves the queue and compacts the key. */
  compact(): Promise<Outcome> {
    return this.#call({ tag: "Compact" }, nothing);
  }

  /** Closes the session and saves the queue. Its store lists it until `unload`. */
  release(): Promise<Outcome> {
    return this.#call({ tag: "Release" }, nothing);
  }
}
