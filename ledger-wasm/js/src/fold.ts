// What can be done with a record's text and a game, with no datastore.
import * as check from "./check.ts";
import { Engine, expect } from "./engine.ts";
import { LedgerError, misuse } from "./error.ts";
import { checkGame, type Game } from "./game.ts";
import { TEXT_BYTES_MAX } from "./generated/limits.ts";
import type { Explanation, Unstorable } from "./generated/messages.ts";
import { loadModule, once, words } from "./module.ts";
import type { Value } from "./value.ts";
import { pack } from "./wire/pack.ts";
import { unpack } from "./wire/unpack.ts";

/** A record's state, and how it came about. */
export interface Folded<S> {
  readonly state: S;
  /** The state's size as Ledger counts it, or `null` if it cannot be stored. */
  readonly bytes: number | null;
  /** Why the state cannot be stored. It is then only as near as JavaScript can show it. */
  readonly unstorable?: string;
  /** Whether each well-formed op applied, in log order. A parked leg did not. */
  readonly applied: boolean[];
  /** What a person should know, such as why an op was refused. */
  readonly warnings: string[];
}

/** A record after one compaction, or why it is left as it is. */
export type Compacted =
  | {
      readonly ok: true;
      /** The text to store. */
      readonly text: string;
      /** The size of its snapshot. */
      readonly bytes: number;
      /** How many ops went into the snapshot. */
      readonly absorbed: number;
      /** The refused op that stays in the log with all after it. */
      readonly heldBack: string | undefined;
    }
  | { readonly ok: false; readonly cause: string };

const shared = once(async () => {
  await loadModule();
  const engine = new Engine();
  const games = new WeakMap<Game<unknown>, ReturnType<Engine["define"]>>();
  return { engine, games, collected: new FinalizationRegistry<number>((id) => engine.forget(id)) };
});

/** The engine that serves every call in this file, with `game` known to it. */
export async function engineFor(game: Game<unknown>) {
  checkGame(game);
  const { engine, games, collected } = await shared();
  let defined = games.get(game);
  if (!defined) {
    games.set(game, (defined = engine.define(game)));
    collected.register(game, defined.id);
  }
  return { engine, ...defined };
}

function storedText(record: unknown): string {
  if (typeof record !== "string") throw misuse("record", "the stored JSON text, as a string", record);
  if (record.length > TEXT_BYTES_MAX) {
    throw new LedgerError("Json", `the text is over the limit of ${TEXT_BYTES_MAX} bytes`);
  }
  return check.fileText("record", record);
}

/**
 * Folds a record's stored text through the game's reducer.
 *
 * ```js
 * const { state, bytes, applied } = await fold(game, await readFile("record.json", "utf8"));
 * ```
 */
export async function fold<S>(game: Game<S>, record: string): Promise<Folded<S>> {
  const { engine, id, host } = await engineFor(game);
  const state = engine.nextId();
  const report = expect("Folded", engine.callNow({ tag: "Fold", game: id, record: storedText(record), into: state }));
  try {
    const packState = () => expect("Value", engine.callNow({ tag: "Pack", state })).value;
    // A state that has to be copied out is measured from that copy, which saves walking it twice.
    const copy = host.borrow ? undefined : packState();
    const size = expect(
      "Size",
      engine.callNow(copy ? { tag: "MeasureValue", value: copy } : { tag: "Measure", state }),
    ).value;
    return {
      state: host.borrow && size.tag === "Ok" ? (host.borrow(packState) as S) : game.stateFrom(copy ?? packState()),
      ...(size.tag === "Ok" ? { bytes: size.value } : { bytes: null, unstorable: words.unstorable(size.value) }),
      applied: report.value.applied,
      warnings: report.value.warnings.map(words.warning),
    };
  } finally {
    engine.tell({ tag: "Release", state });
  }
}

/**
 * Folds the front of a record's log into a new snapshot, whether or not that is due.
 *
 * With `guards: false` it loses whatever Ledger 4.0.6 would lose. That is for comparing, never for storing.
 */
export async function compact(
  game: Game<unknown>,
  record: string,
  options: { guards?: boolean } = {},
): Promise<Compacted> {
  const { engine, id } = await engineFor(game);
  const guards = check.flag("guards", check.options("options", options, ["guards"]).guards ?? true) ? "On" : "Off";
  const result = expect("Compacted", engine.callNow({ tag: "Compact", game: id, record: storedText(record), guards }));
  if (result.value.tag === "Err") return { ok: false, cause: words.obstacle(result.value.value) };
  const { text, snapshotBytes, absorbed, heldBack } = result.value.value;
  return { ok: true, text, bytes: snapshotBytes, absorbed, heldBack: heldBack && words.heldBack(heldBack) };
}

/** The size of a value as Ledger counts it against its caps. Throws if the value cannot be stored. */
export async function measure(value: unknown): Promise<number> {
  return sizeOf((await shared()).engine, pack(value));
}

function sizeOf(engine: Engine, value: Uint8Array): number {
  return storable(expect("Size", engine.callNow({ tag: "MeasureValue", value })).value);
}

function storable<T>(result: { tag: "Ok"; value: T } | { tag: "Err"; value: Unstorable }): T {
  if (result.tag === "Ok") return result.value;
  throw new LedgerError("Misuse", `the value cannot be stored: ${words.unstorable(result.value)}`);
}

/** Reads JSON as a datastore holds it, with its buffers as `Uint8Array`. */
export async function decode(text: string): Promise<Value | undefined> {
  const { engine } = await shared();
  return unpack(expect("Value", engine.callNow({ tag: "Decode", text: check.fileText("text", text) })).value) as Value;
}

/** Writes JSON as a datastore holds it. Throws if the value cannot be stored. */
export async function encode(value: unknown): Promise<string> {
  const { engine } = await shared();
  const packed = pack(value);
  // The module can also write what Ledger refuses to store, such as NaN, since a record that it read may hold that.
  sizeOf(engine, packed);
  return storable(expect("Json", engine.callNow({ tag: "Encode", value: packed })).value);
}

/** The fold taken one op at a time, with its values still packed. */
export async function explain(game: Game<unknown>, record: string): Promise<Explanation> {
  const { engine, id } = await engineFor(game);
  return expect("Explained", engine.callNow({ tag: "Explain", game: id, record: storedText(record) })).value;
}
