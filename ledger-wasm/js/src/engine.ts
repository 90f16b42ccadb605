// Drives one instance of the core: hands it calls, and serves its requests until they are answered.
import { LedgerError, messageOf } from "./error.ts";
import type { Game, ReducerHost } from "./game.ts";
import { Core } from "./generated/ledger.js";
import { readOutput, writeInput } from "./generated/messages.ts";
import type {
  Answer,
  Call,
  Event,
  Input,
  Output,
  Reply,
  Request,
  ResultAnswerCoreError,
} from "./generated/messages.ts";
import { words } from "./module.ts";
import { encoded, Reader } from "./wire/postcard.ts";

/** What a server has besides its games. */
export interface World {
  /** Calls `reply` once, now or later. That throws, having sent nothing, if the reply cannot be encoded. */
  serve(request: Exclude<Request, { tag: "Reducer" }>, reply: (reply: Reply) => void): void;
  hear(event: Event): void;
}

/** The variant of `U` that is tagged `T`. */
export type Variant<U, T> = Extract<U, { tag: T }>;

export function expect<U extends { tag: string }, T extends U["tag"]>(tag: T, found: U): Variant<U, T> {
  if (found.tag !== tag) throw new LedgerError("Engine", `the module answered ${found.tag}, not ${tag}`);
  return found as Variant<U, T>;
}

function unwrap(result: ResultAnswerCoreError | undefined): Answer {
  if (result?.tag === "Ok") return result.value;
  if (!result) throw new LedgerError("Engine", "the module did not answer at once");
  const { tag } = result.value;
  throw new LedgerError(tag, (tag === "Json" ? "the text cannot be read as JSON: " : "") + words.error(result.value));
}

/** The module must be loaded before one is made. */
export class Engine {
  readonly #core = new Core();
  readonly #world: World | undefined;
  readonly #hosts = new Map<number, ReducerHost>();
  readonly #waiting = new Map<number, (result: ResultAnswerCoreError) => void>();
  readonly #outputs: Output[] = [];
  #serving = false;
  #lastId = 0;

  constructor(world?: World) {
    this.#world = world;
  }

  /** A number for a call, a game or a state. */
  nextId(): number {
    do this.#lastId = (this.#lastId + 1) >>> 0;
    while (this.#hosts.has(this.#lastId) || this.#waiting.has(this.#lastId));
    return this.#lastId;
  }

  async call(call: Call): Promise<Answer> {
    return unwrap(await new Promise((resolve) => this.#start(call, resolve)));
  }

  /** For a call that waits only for a reducer, made from outside any reducer. */
  callNow(call: Call): Answer {
    let answered: ResultAnswerCoreError | undefined;
    this.#start(call, (result) => (answered = result));
    return unwrap(answered);
  }

  /** For a call that only lets go of something. */
  tell(call: Call): void {
    this.#start(call, () => {});
  }

  /** Makes `game` known, and gives its number and the host that serves it here. */
  define(game: Game<unknown>): { id: number; host: ReducerHost } {
    const id = this.nextId();
    this.callNow({ tag: "Define", game: id, definition: game.definition });
    const host = game.createHost();
    this.#hosts.set(id, host);
    return { id, host };
  }

  forget(game: number): void {
    this.tell({ tag: "Forget", game });
    this.#hosts.delete(game);
  }

  #start(call: Call, answer: (result: ResultAnswerCoreError) => void): void {
    const id = this.nextId();
    this.#step({ tag: "Call", id, call });
    this.#waiting.set(id, answer);
    this.#serveAll();
  }

  #step(input: Input): void {
    const reader = new Reader(encoded(writeInput, input, (bytes) => this.#core.step(bytes)));
    for (let left = reader.varint(); left > 0; left--) this.#outputs.push(readOutput(reader));
  }

  /** Outputs are served in order, even if serving one makes another call. */
  #serveAll(): void {
    if (this.#serving) return;
    this.#serving = true;
    try {
      for (let output; (output = this.#outputs.shift());) this.#serve(output);
    } finally {
      this.#serving = false;
    }
  }

  #serve(output: Output): void {
    if (output.tag === "Event") return this.#world?.hear(output.value);
    const { id } = output;
    if (output.tag === "Answer") {
      this.#waiting.get(id)?.(output.answer);
      this.#waiting.delete(id);
    } else if (output.request.tag === "Reducer") {
      this.#step({ tag: "Reply", id, reply: this.#reduce(output.request) });
    } else {
      this.#world?.serve(output.request, (reply) => {
        this.#step({ tag: "Reply", id, reply });
        this.#serveAll();
      });
    }
  }

  #reduce({ game, batch }: Variant<Request, "Reducer">): Reply {
    try {
      const host = this.#hosts.get(game);
      if (!host) throw new Error("the game is closed");
      return { tag: "Reducer", value: { tag: "Ok", value: host.serve(batch) } };
    } catch (error) {
      return { tag: "Reducer", value: { tag: "Err", value: messageOf(error).toWellFormed() } };
    }
  }
}
