import * as check from "../check.ts";
import { type Clock, realClock } from "../clock.ts";
import type { Datastore } from "../datastores/datastore.ts";
import { LedgerError, misuse } from "../error.ts";
import { checkGame, type Game } from "../game.ts";
import { loadModule } from "../module.ts";
import type { Outcome } from "./outcome.ts";
import { nothing, Server } from "./server.ts";
import { Store } from "./store.ts";

/** On a live datastore our copy of the game may be stale, so by default reads never write and writes only append. */
export interface LedgerOptions {
  /** The version of Ledger that the game's servers run, if the game does not say. A live write needs it. */
  readonly ledgerVersion?: string;
  /** Compacts a live key when that is due, as a game server does. */
  readonly compact?: boolean;
  /** Writes to a live key even if its log holds ops that our copy of the reducer refuses. */
  readonly allowRefusedOps?: boolean;
  /** Hears warnings from autosaves and the sweep. The default is `console.warn`. */
  readonly onNotice?: (notice: string) => void;
  /** For tests. */
  readonly clock?: Clock;
}

/**
 * One server: a datastore, its stores and their sweep. Stores that share a transaction must be of one ledger.
 *
 * ```js
 * const ledger = new Ledger(memoryDatastore());
 * const heroes = await ledger.open(game);
 * ```
 */
export class Ledger {
  readonly #start: () => Server;
  #ledgerVersion: string | undefined;
  #server: Server | undefined;

  constructor(datastore: Datastore, options: LedgerOptions = {}) {
    if (![datastore?.read, datastore?.write, datastore?.remove].every((method) => typeof method === "function")) {
      throw misuse("datastore", "an object with read, write and remove methods", datastore);
    }
    check.options("options", options, ["ledgerVersion", "compact", "allowRefusedOps", "onNotice", "clock"]);
    const { clock = realClock, onNotice = console.warn } = options;
    check.callable("onNotice", onNotice);
    check.callable("clock.now", clock.now);
    check.callable("clock.sleep", clock.sleep);
    const compact = check.flag("compact", options.compact ?? false);
    const allowRefusedOps = check.flag("allowRefusedOps", options.allowRefusedOps ?? false);
    this.#ledgerVersion = check.optional(check.text, "ledgerVersion", options.ledgerVersion);
    this.#start = () =>
      new Server(datastore, clock, { ledgerVersion: this.#ledgerVersion, compact, allowRefusedOps }, onNotice);
  }

  /** Opens a game's store, as `Ledger.New` does. */
  async open<S>(game: Game<S>): Promise<Store<S>> {
    checkGame(game);
    await loadModule();
    if (!this.#server) this.#ledgerVersion ??= game.ledgerVersion;
    const [ours, theirs] = [this.#ledgerVersion, game.ledgerVersion];
    if (ours !== undefined && theirs !== undefined && ours !== theirs) {
      throw new LedgerError(
        "Misuse",
        `the game ${game.name} runs Ledger ${theirs}, and this ledger is set for ${ours}`,
      );
    }
    const server = (this.#server ??= this.#start());
    const { id } = server.engine.define(game);
    try {
      await server.call({ tag: "Open", game: id });
    } catch (error) {
      server.engine.forget(id);
      throw error;
    }
    return new Store(server, game, id);
  }

  /** Runs one pass of the sweep, which finishes the work that calls had to leave. */
  async sweep(): Promise<void> {
    await this.#server?.call({ tag: "Sweep" });
  }

  /** Stops the sweep for good, and saves and closes every session. */
  async close(): Promise<Outcome> {
    await loadModule();
    const server = (this.#server ??= this.#start());
    return server.outcome({ tag: "CloseAll" }, nothing).finally(() => server.finishSessions());
  }
}
