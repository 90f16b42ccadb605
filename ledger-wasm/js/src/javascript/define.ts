import * as check from "../check.ts";
import { LedgerError, misuse } from "../error.ts";
import { Game } from "../game.ts";
import type { Definition } from "../generated/messages.ts";
import type { Op } from "../value.ts";
import { pack } from "../wire/pack.ts";
import { JavaScriptHost } from "./host.ts";
import { isSloppy } from "./strict-mode.ts";

// oxlint-disable-next-line no-explicit-any -- an old state has whatever shape it had
type Migrate = (old: any) => object;

const NOT_STRICT =
  "the reducer is not in strict mode, so a write to its frozen state would be ignored where the game refuses the op: " +
  'start its file with "use strict", or make that an ES module';

/** The options of `Ledger.New`, for a reducer written in JavaScript. */
export interface GameOptions<S extends object, O = Op> {
  readonly name: string;
  /** Whether keys are user ids, the default, or any short text. */
  readonly keys?: "Player" | "String";
  /** The state of a new key. */
  readonly default: S;
  /** The numeric field that transfers move. */
  readonly balance?: keyof S & string;
  /** The state after `op`. To refuse the op, return nothing or throw. `state` is frozen, so this must be strict code. */
  readonly reducer: (state: Readonly<S>, op: O) => S | undefined | null;
  /** Oldest first. A build that lacks a `compatible` one may still read what has been through it. */
  readonly migrations?: readonly (Migrate | { readonly apply: Migrate; readonly compatible?: boolean })[];
  /** The version of Ledger that the game's servers run. Writing to a live datastore needs it. */
  readonly ledgerVersion?: string;
}

/**
 * A game whose rules are JavaScript functions. They must agree with the Luau that its servers run.
 *
 * ```js
 * const game = defineGame({
 *   name: "Heroes",
 *   default: { Gold: 100 },
 *   reducer: (state, op) => (op.Kind === "Earn" ? { ...state, Gold: state.Gold + op.Amount } : undefined),
 * });
 * ```
 */
export function defineGame<S extends object, O = Op>(options: GameOptions<S, O>): Game<S> {
  check.options("the game", options, ["name", "keys", "default", "balance", "reducer", "migrations", "ledgerVersion"]);
  const { keys = "Player", migrations = [] } = options;
  if (keys !== "Player" && keys !== "String") throw new LedgerError("Misuse", `keys must be "Player" or "String"`);
  if (!Array.isArray(migrations)) throw misuse("migrations", "an array", migrations);
  const steps = Array.from(options.migrations ?? [], (step, index) => {
    const name = `migration ${index + 1}`;
    const { apply, compatible = false } =
      typeof step === "function" ? { apply: step } : check.options(name, step, ["apply", "compatible"]);
    return { apply: check.callable(name, apply), compatible: check.flag(`compatible of ${name}`, compatible) };
  });
  const definition: Definition = {
    name: check.text("name", options.name),
    keys,
    default: pack(options.default),
    balance: check.optional(check.text, "balance", options.balance),
    migrations: steps.map((step) => (step.compatible ? "Compatible" : "Breaking")),
  };
  const rules = {
    reducer: check.callable("reducer", options.reducer) as (state: unknown, op: unknown) => unknown,
    migrations: steps.map((step) => step.apply),
    model: options.default,
  };
  const version = check.optional(check.text, "ledgerVersion", options.ledgerVersion);
  const game = new Game<S>(definition, rules.model, version, () => new JavaScriptHost(rules));
  if (isSloppy(rules.reducer, game.default)) throw new LedgerError("Misuse", NOT_STRICT);
  return game;
}
