import { misuse } from "./error.ts";
import type { Batch, Definition, ReducerReply } from "./generated/messages.ts";
import { conform, type Table } from "./value.ts";
import { unpack } from "./wire/unpack.ts";

/** Keeps one game's states for one engine, and runs its code. */
export interface ReducerHost {
  /** Throws if the game's code had to be stopped, which fails the call and refuses no op. */
  serve(batch: Batch): ReducerReply;
  /** Gives the state that `pack` asks the module for, without copying the fields that are here already. */
  borrow?(pack: () => Uint8Array): unknown;
}

export const BOOK_FIELDS = ["_Received", "_Held", "_Booked"] as const;

/**
 * The tokens of a `Remember` order that are worth keeping, each after its index. A token is a table's size above one
 * byte, and writing a small table out again costs less than remembering it.
 */
export function worthRemembering(tokens: readonly number[]): [index: number, token: number][] {
  const kept: [number, number][] = [];
  tokens.forEach((token, index) => token >= 256 * 256 && Number.isSafeInteger(token) && kept.push([index, token]));
  return kept;
}

/** What a game gives `Ledger.New`, with states of type `S`. It comes from `luauGame` or `defineGame`. */
export class Game<S = Table> {
  /** The name of its store. */
  readonly name: string;
  /** The version of Ledger that the game's servers run, if it is known. */
  readonly ledgerVersion: string | undefined;
  /** @internal */
  readonly definition: Definition;
  /** @internal */
  readonly createHost: () => ReducerHost;
  readonly #model: unknown;

  /** @internal */
  constructor(
    definition: Definition,
    model: unknown,
    ledgerVersion: string | undefined,
    createHost: () => ReducerHost,
  ) {
    this.name = definition.name;
    this.ledgerVersion = ledgerVersion;
    this.definition = definition;
    this.createHost = createHost;
    this.#model = model;
  }

  /** The state of a new key. */
  get default(): S {
    return this.stateFrom(this.definition.default);
  }

  /** @internal */
  stateFrom(packed: Uint8Array): S {
    return conform(unpack(packed), this.#model) as S;
  }
}

export function checkGame(game: unknown): void {
  if (!(game instanceof Game)) throw misuse("game", "what defineGame or await luauGame gives", game);
}
