import * as check from "../check.ts";
import { expect } from "../engine.ts";
import { LedgerError, misuse } from "../error.ts";
import type { Game } from "../game.ts";
import type * as wire from "../generated/messages.ts";
import type { Table } from "../value.ts";
import { pack } from "../wire/pack.ts";
import { unpack } from "../wire/unpack.ts";
import { type Outcome, outcomeOf } from "./outcome.ts";
import { flag, nothing, type Returned, type Server, stateOf } from "./server.ts";
import { Session } from "./session.ts";

/** A user id in a player store, or text in a string store. */
export type Key = number | string;

/** One key's part in a transaction. */
export interface Leg {
  /** Another store of the same ledger, or its name. The default is the store that is called. */
  readonly store?: Store<unknown> | string;
  readonly key: Key;
  readonly kind: string;
  readonly fields?: object;
}

/** Makes a call safe to repeat. Without one, an id is generated and given in the outcome. */
export interface Repeatable {
  readonly id?: string;
}

function keyOf(name: string, key: unknown): wire.Key {
  // Such a number may already have been rounded to another player's id.
  if (typeof key === "number" && key > Number.MAX_SAFE_INTEGER) throw misuse(name, "a user id below 2^53", key);
  if (typeof key === "number") return { tag: "Player", value: key };
  if (typeof key === "string") return { tag: "String", value: check.text(name, key) };
  throw misuse(name, "a user id or a string", key);
}

function idOf(options: Repeatable): string | undefined {
  return check.optional(check.text, "id", check.options("options", options, ["id"]).id);
}

/**
 * One game's records. A bad argument rejects with a `LedgerError`, and every other answer is an `Outcome`.
 *
 * ```js
 * const granted = await store.edit(userId, "Earn", { Amount: 50, Once: `order-${orderId}` });
 * if (!granted.ok && !granted.alreadyApplied) console.log(granted.reason, granted.cause);
 * ```
 */
export class Store<S = Table> {
  readonly name: string;
  readonly #server: Server;
  readonly #game: Game<S>;
  readonly #id: number;
  readonly #players = new Set<Key>();

  /** @internal */
  constructor(server: Server, game: Game<S>, id: number) {
    this.name = game.name;
    this.#server = server;
    this.#game = game;
    this.#id = id;
  }

  #read<T>(call: wire.StoreCall, read: (returned: Returned) => T): Promise<Outcome<T>> {
    return this.#server.outcome({ tag: "Store", game: this.#id, call }, read);
  }

  #write(call: wire.StoreCall): Promise<Outcome> {
    return this.#read(call, nothing);
  }

  #legOf(leg: Leg): wire.Leg {
    const { store, key, kind, fields } = check.options("a leg", leg, ["store", "key", "kind", "fields"]);
    // The module knows a store by its name alone, and this ledger may have another of that name.
    if (store instanceof Store && store.#server !== this.#server) {
      throw new LedgerError("Misuse", `a leg's store, ${store.name}, belongs to another Ledger`);
    }
    return {
      store: store instanceof Store ? store.name : check.optional(check.text, "a leg's store", store),
      key: keyOf("a leg's key", key),
      kind: check.text("a leg's kind", kind),
      fields: pack(fields),
    };
  }

  /** The key's state. */
  async peek(key: Key): Promise<Outcome<S>> {
    return this.#read({ tag: "Peek", key: keyOf("key", key), delivery: "Packed" }, stateOf(this.#game));
  }

  /** The state of one version from the key's `history`. */
  async peekVersion(key: Key, version: string): Promise<Outcome<S>> {
    const place = { key: keyOf("key", key), version: check.text("version", version) };
    return this.#read({ tag: "PeekVersion", ...place, delivery: "Packed" }, stateOf(this.#game));
  }

  /** Whether an op with this `Once` name has applied. */
  async didApply(key: Key, name: string): Promise<Outcome<boolean>> {
    return this.#read({ tag: "DidApply", key: keyOf("key", key), name: check.text("name", name) }, flag);
  }

  /** The record, unfolded. */
  async inspect(key: Key): Promise<Outcome<Table>> {
    return this.#read(
      { tag: "Inspect", key: keyOf("key", key) },
      (record) => unpack(expect("Record", record).value) as Table,
    );
  }

  /** The key's last versions, newest first: 25, or `limit` up to 100. */
  async history(key: Key, limit?: number): Promise<Outcome<wire.Version[]>> {
    const rows = { key: keyOf("key", key), limit: check.optional(check.number, "limit", limit) };
    return this.#read({ tag: "History", ...rows }, (versions) => expect("Versions", versions).value);
  }

  /** The key's value exactly as stored, whatever it holds. */
  async stored(key: Key): Promise<Outcome<wire.Entry | undefined>> {
    return this.#read({ tag: "Stored", key: keyOf("key", key) }, (entry) => expect("Entry", entry).value);
  }

  /** The text of one version exactly as stored, unless it is a removal. */
  async storedVersion(key: Key, version: string): Promise<Outcome<string | undefined>> {
    const place = { key: keyOf("key", key), version: check.text("version", version) };
    return this.#read({ tag: "StoredVersion", ...place }, (text) => expect("Text", text).value);
  }

  /** What the tally `name` has gained in `field`. */
  async total(name: string, field: string): Promise<Outcome<number>> {
    const tally = { name: check.text("name", name), field: check.text("field", field) };
    return this.#read({ tag: "Total", ...tally }, (total) => expect("Number", total).value);
  }

  /** Appends one of the game's ops. A `Once` name among its fields makes it safe to repeat. */
  async edit(key: Key, kind: string, fields?: object): Promise<Outcome> {
    return this.#write({ tag: "Edit", key: keyOf("key", key), kind: check.text("kind", kind), fields: pack(fields) });
  }

  /** Moves `amount` of the balance from one key to another. */
  async transfer(from: Key, to: Key, amount: number, options: Repeatable = {}): Promise<Outcome> {
    const keys = { from: keyOf("from", from), to: keyOf("to", to) };
    return this.#write({ tag: "Transfer", ...keys, amount: check.number("amount", amount), id: idOf(options) });
  }

  /** Sets `amount` of `field` aside under `id`, for `hold` seconds or 15 minutes. `grant` hands it to `to`. */
  async reserve(
    key: Key,
    field: string,
    amount: number,
    id: string,
    options: { hold?: number; to?: Key } = {},
  ): Promise<Outcome> {
    const { hold, to } = check.options("options", options, ["hold", "to"]);
    return this.#write({
      tag: "Reserve",
      key: keyOf("key", key),
      field: check.text("field", field),
      amount: check.number("amount", amount),
      id: check.text("id", id),
      options: { hold: check.optional(check.number, "hold", hold), to: check.optional(keyOf, "to", to) },
    });
  }

  /** Spends a reservation. */
  async confirm(key: Key, id: string): Promise<Outcome> {
    return this.#write({ tag: "Confirm", key: keyOf("key", key), id: check.text("id", id) });
  }

  /** Gives a reservation back. */
  async release(key: Key, id: string): Promise<Outcome> {
    return this.#write({ tag: "Release", key: keyOf("key", key), id: check.text("id", id) });
  }

  /** Hands a reservation to the key that it names. */
  async grant(key: Key, id: string): Promise<Outcome> {
    return this.#write({ tag: "Grant", key: keyOf("key", key), id: check.text("id", id) });
  }

  /** Adds `amount` to `field` of the tally `name`. */
  async bump(name: string, field: string, amount: number, options: Repeatable = {}): Promise<Outcome> {
    const tally = { name: check.text("name", name), field: check.text("field", field) };
    return this.#write({ tag: "Bump", ...tally, amount: check.number("amount", amount), opId: idOf(options) });
  }

  /** Applies all of 2 to 4 legs or none, once for each `id`. */
  async tx(id: string, legs: readonly Leg[]): Promise<Outcome> {
    if (!Array.isArray(legs)) throw misuse("legs", "an array", legs);
    return this.#write({ tag: "Tx", id: check.text("id", id), legs: Array.from(legs, (leg) => this.#legOf(leg)) });
  }

  /** Goes back to the default state, keeping applied names and held money. */
  async reset(key: Key, options: Repeatable = {}): Promise<Outcome> {
    return this.#write({ tag: "Reset", key: keyOf("key", key), opId: idOf(options) });
  }

  /** Replaces the record by a tombstone, or removes a tombstone that has stood its time. */
  async erase(key: Key): Promise<Outcome> {
    return this.#write({ tag: "Erase", key: keyOf("key", key) });
  }

  /** Finishes parked legs, lapsed reservations and stranded transfers. */
  async resettle(key: Key): Promise<Outcome> {
    return this.#write({ tag: "Resettle", key: keyOf("key", key) });
  }

  /** Finishes stranded transfers. */
  async recoverTransfers(key: Key): Promise<Outcome> {
    return this.#write({ tag: "RecoverTransfers", key: keyOf("key", key) });
  }

  /** Sweeps applied names that are over 30 days old. */
  async clearDelivered(key: Key): Promise<Outcome> {
    return this.#write({ tag: "ClearDelivered", key: keyOf("key", key) });
  }

  /** Compacts the key now, due or not, live or not. */
  async compact(key: Key): Promise<Outcome> {
    return this.#write({ tag: "Compact", key: keyOf("key", key) });
  }

  /** Loads a player's session, or joins the load under way. Node keeps running until it is unloaded or closed. */
  async load(player: Key): Promise<Outcome<Session<S>>> {
    return this.#session("Load", player);
  }

  /** Waits until someone loads the player. */
  async waitForLoaded(player: Key): Promise<Outcome<Session<S>>> {
    return this.#session("WaitForLoaded", player);
  }

  async #session(tag: "Load" | "WaitForLoaded", player: Key): Promise<Outcome<Session<S>>> {
    const answer = await this.#server.call({ tag, game: this.#id, player: keyOf("player", player) });
    return outcomeOf(expect("Session", answer).value, (session) => {
      this.#server.begin(this.#players.add(player));
      return new Session(this.#server, this.#game, session);
    });
  }

  /** The player's session, if it is loaded. */
  async find(player: Key): Promise<Session<S> | "loading" | undefined> {
    const answer = await this.#server.call({ tag: "Find", game: this.#id, player: keyOf("player", player) });
    const presence = expect("Presence", answer).value;
    if (presence.tag === "Loaded") return new Session(this.#server, this.#game, presence.value);
    return presence.tag === "Loading" ? "loading" : undefined;
  }

  /** Forgets the player's session, and saves it. */
  async unload(player: Key): Promise<Outcome> {
    const saving = this.#server.outcome({ tag: "Unload", game: this.#id, player: keyOf("player", player) }, nothing);
    this.#players.delete(player);
    if (this.#players.size === 0) this.#server.finish(this.#players);
    return saving;
  }

  /** Frees the store's name at once, and saves its sessions. */
  destroy(): Promise<Outcome> {
    this.#server.finish(this.#players);
    return this.#server.outcome({ tag: "Destroy", game: this.#id }, nothing);
  }
}
