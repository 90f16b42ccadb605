// Hosts a JavaScript reducer: its states are frozen objects, which stay on this side between ops.
import type { Variant } from "../engine.ts";
import { BOOK_FIELDS, type ReducerHost, worthRemembering } from "../game.ts";
import type { Batch, Form, Order, Question, ReducerReply } from "../generated/messages.ts";
import { type AnyTable, conform, fieldOf, isTable, setField } from "../value.ts";
import { pack } from "../wire/pack.ts";
import { unpack, Unpacker } from "../wire/unpack.ts";
import { Freezer, freezeTree } from "./freeze.ts";
import { failureFrom, failureOf, reduce } from "./run.ts";

export interface Rules {
  readonly reducer: (state: unknown, op: unknown) => unknown;
  readonly migrations: readonly ((state: unknown) => unknown)[];
  /** The default state, which says where an empty table is an object. */
  readonly model: unknown;
}

const DONE: ReducerReply = { tag: "Done" };
const OUTLINE: Form = { tag: "Outline" };

export class JavaScriptHost implements ReducerHost {
  readonly #rules: Rules;
  readonly #slots: unknown[] = [];
  /** The slots whose last `Load` the game's code has not seen. Only such a value, or a migration's, is ever frozen. */
  readonly #untouched = new Set<number>();
  readonly #freezer = new Freezer();
  readonly #tokens = new WeakMap<object, number>();
  /** The tables of each slot's last outline, until their tokens come. */
  readonly #outlined = new Map<number, object[]>();
  #loan: { state?: AnyTable } | undefined;

  constructor(rules: Rules) {
    this.#rules = rules;
  }

  serve({ orders, question }: Batch): ReducerReply {
    for (const order of orders) this.#obey(order);
    return this.#answer(question);
  }

  borrow(packState: () => Uint8Array): unknown {
    const loan: { state?: AnyTable } = (this.#loan = {});
    try {
      const rest = unpack(packState()) as AnyTable;
      if (!loan.state) return rest;
      const state = { ...loan.state };
      for (const field of BOOK_FIELDS) if (field in state) delete state[field];
      return Object.assign(state, rest);
    } finally {
      this.#loan = undefined;
    }
  }

  #obey(order: Order): void {
    const slots = this.#slots;
    switch (order.tag) {
      case "Load":
        slots[order.into] = conform(unpack(order.value), this.#rules.model);
        this.#untouched.add(order.into);
        return;
      case "Freeze":
        if (this.#untouched.delete(order.slot)) return freezeTree(slots[order.slot]);
        return this.#freezer.freeze(slots[order.slot]);
      case "Patch":
        slots[order.into] = this.#patch(order);
        return;
      case "Remember":
        for (const [index, token] of worthRemembering(order.tokens)) {
          const table = this.#outlined.get(order.slot)?.[index];
          if (table) this.#tokens.set(table, token);
        }
        this.#outlined.delete(order.slot);
        return;
      case "Release":
        slots[order.slot] = undefined;
    }
  }

  /** A frozen object cannot be thawed, so a book that is patched in place is copied once and left unfrozen. */
  #patch({ from, entries, links, inPlace }: Variant<Order, "Patch">): unknown {
    const source = this.#slots[from];
    if (!isTable(source)) return source;
    const table = inPlace && !Object.isFrozen(source) ? source : { ...source };
    const linked = links.map(([book, slot]) => [`_${book}`, slot === undefined ? slot : this.#slots[slot]] as const);
    const changes = new Unpacker(entries).entries();
    for (const [, value] of changes) freezeTree(value);
    for (const [key, value] of [...changes, ...linked]) {
      if (value === undefined) delete table[key];
      else setField(table, key, value);
    }
    return inPlace ? table : Object.freeze(table);
  }

  #answer(question: Question): ReducerReply {
    const slots = this.#slots;
    switch (question.tag) {
      case "Nothing":
        return DONE;
      case "Read": {
        const table = question.path.reduce(fieldOf, slots[question.slot]);
        const values = question.keys.map((key) => fieldOf(table, key));
        return { tag: "Value", value: pack(values.map((value) => (isTable(value) ? [] : value))) };
      }
      case "Fill":
        return this.#fill(question);
      case "Migrate":
        return this.#migrate(question);
      case "Reduce": {
        const { reduced, state, meddled } = reduce(
          this.#rules.reducer,
          slots[question.from] as AnyTable,
          question.ops,
          question.shortcuts.setBack,
          this.#freezer,
        );
        slots[question.into] = state;
        slots[question.meddled] = meddled;
        if (question.shortcuts.outline && !reduced.stop) reduced.outline = this.#export(question.into, OUTLINE);
        return { tag: "Reduced", value: reduced };
      }
      case "Export":
        return { tag: "Value", value: this.#export(question.slot, question.form) };
      case "Pick":
        slots[question.into] = fieldOf(slots[question.from], `_${question.field}`);
        return { tag: "Value", value: pack(slots[question.into]) };
    }
  }

  #fill({ slot, path, entries }: Variant<Question, "Fill">): ReducerReply {
    const table = path.reduce(fieldOf, this.#slots[slot]);
    if (!isTable(table) || Object.isFrozen(table)) return { tag: "Failed", value: { tag: "Frozen" } };
    if (Array.isArray(table)) this.#freezer.arraysAreLists = false;
    const model = path.reduce(fieldOf, this.#rules.model);
    for (const [key, value] of new Unpacker(entries).entries())
      setField(table, key, conform(value, fieldOf(model, key)));
    return DONE;
  }

  #migrate({ slot, step }: Variant<Question, "Migrate">): ReducerReply {
    this.#untouched.delete(slot);
    let result;
    try {
      result = this.#rules.migrations[step - 1]?.(this.#slots[slot]);
    } catch (thrown) {
      return { tag: "Failed", value: failureFrom(thrown) };
    }
    if (!isTable(result)) return { tag: "Failed", value: failureOf(result) };
    this.#slots[slot] = result;
    return DONE;
  }

  #export(slot: number, form: Form): Uint8Array {
    const state = this.#slots[slot];
    const packing = { without: BOOK_FIELDS, arraysAreLists: this.#freezer.arraysAreLists };
    if (form.tag === "Unlike") return pack(state, { ...packing, unlike: this.#slots[form.value] });
    if (form.tag === "Outline") {
      const written: object[] = [];
      this.#outlined.set(slot, written);
      return pack(state, { ...packing, outline: { tokens: this.#tokens, written } });
    }
    if (!this.#loan || Array.isArray(state)) return pack(state, packing);
    this.#loan.state = state as AnyTable;
    return pack([]);
  }
}
