// An engine that was started as a server, with its datastore, its clock and its listeners.
import { type Clock, keepAlive } from "../clock.ts";
import type { Datastore } from "../datastores/datastore.ts";
import { serveDatastore } from "../datastores/serve.ts";
import { Engine, expect } from "../engine.ts";
import type { Game } from "../game.ts";
import type { Answer, Event, LiveOptions, ReturnedHostState, ServerCall } from "../generated/messages.ts";
import { words } from "../module.ts";
import { type Outcome, outcomeOf } from "./outcome.ts";

export type Returned = ReturnedHostState;

export const nothing = () => undefined;
export const flag = (returned: Returned) => expect("Flag", returned).value;

export function stateOf<S>(game: Game<S>): (returned: Returned) => S {
  return (returned) => game.stateFrom(expect("Packed", expect("State", returned).value).value);
}

export class Server {
  readonly engine: Engine;
  /** Who hears each observed session's states. */
  readonly observers = new Map<number, Set<(state: Uint8Array) => void>>();
  /** Gives a session's number back once nothing here can use it. */
  readonly sessions = new FinalizationRegistry<number>((session) => {
    this.engine.tell({ tag: "Server", value: { tag: "LetGo", session } });
  });
  /** Whatever must not be cut short by Node running out of work: calls under way, and sessions with ops to save. */
  readonly #unfinished = new Set<unknown>();
  readonly #onNotice: (notice: string) => void;
  #letNodeExit: (() => void) | undefined;

  constructor(datastore: Datastore, clock: Clock, live: LiveOptions, onNotice: (notice: string) => void) {
    this.#onNotice = onNotice;
    this.engine = new Engine({
      hear: (event) => this.#hear(event),
      serve(request, reply) {
        if (request.tag === "Now") reply({ tag: "Now", value: clock.now() });
        else if (request.tag === "Sleep") void clock.sleep(request.seconds).then(() => reply({ tag: "Sleep" }));
        else void serveDatastore(datastore, request, reply);
      },
    });
    const node = crypto.getRandomValues(new Uint8Array(8)).toHex();
    const [seed] = crypto.getRandomValues(new Uint32Array(1));
    this.engine.callNow({ tag: "Start", options: { node, seed: seed!, live }, live: datastore.live !== false });
  }

  async call(call: ServerCall): Promise<Answer> {
    this.begin(call);
    try {
      return await this.engine.call({ tag: "Server", value: call });
    } finally {
      this.finish(call);
    }
  }

  async outcome<T>(call: ServerCall, read: (returned: Returned) => T): Promise<Outcome<T>> {
    return outcomeOf(expect("Outcome", await this.call(call)).value, read);
  }

  begin(work: unknown): void {
    this.#unfinished.add(work);
    this.#letNodeExit ??= keepAlive();
  }

  finish(work: unknown): void {
    this.#unfinished.delete(work);
    if (this.#unfinished.size > 0) return;
    this.#letNodeExit?.();
    this.#letNodeExit = undefined;
  }

  /** A store's loaded players are work in the form of a set. */
  finishSessions(): void {
    for (const work of this.#unfinished) if (work instanceof Set) this.finish(work);
  }

  /** Listeners run outside the engine's loop, so that one which throws cannot leave it half done. */
  #hear(event: Event): void {
    if (event.tag === "Ended") this.observers.delete(event.session);
    else if (event.tag === "Notice") queueMicrotask(() => this.#onNotice(words.notice(event.value)));
    else {
      const state = expect("Packed", event.state).value;
      this.observers.get(event.session)?.forEach((listener) => queueMicrotask(() => listener(state)));
    }
  }
}
