// Freezes what is new in a state.
import { type AnyTable, isTable } from "../value.ts";

/** Freezes a value whose tables were all just unpacked, and so are a tree. */
export function freezeTree(value: unknown): void {
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length; index++) if (typeof value[index] === "object") freezeTree(value[index]);
  } else if (typeof value === "object" && !(value instanceof Uint8Array)) {
    for (const key in value) {
      const child = (value as AnyTable)[key];
      if (typeof child === "object") freezeTree(child);
    }
  } else return;
  Object.freeze(value);
}

/** Freezes what the game's code made, entering only what an earlier state does not have in the same place. */
export class Freezer {
  /** Tables to look out for. */
  watched: readonly unknown[] = [];
  /** Whether one of them turned up in a new place. */
  found = false;
  /** Whether no array so far has had gaps or named fields. Checking that is slow once an array is frozen. */
  arraysAreLists = true;
  /** The tables entered that were frozen already. Being frozen says nothing of what is inside. */
  #entered: Set<unknown> | undefined;

  freeze(value: unknown, before?: AnyTable): void {
    this.#entered = undefined;
    if (value === before || !this.#isNew(value)) return;
    if (Array.isArray(value)) this.arraysAreLists = false;
    // The top is matched by key, so that a book under another name is noticed.
    for (const key in Object.freeze(value)) {
      const child = value[key];
      if (typeof child === "object" && child !== before?.[key]) this.#visit(child, before?.[key]);
    }
  }

  #isNew(table: unknown): table is AnyTable {
    if (!isTable(table)) return false;
    if (this.watched.includes(table)) this.found = true;
    if (Object.isExtensible(table)) return true;
    if (this.#entered?.has(table)) return false;
    (this.#entered ??= new Set()).add(table);
    return true;
  }

  /** Entries are matched by position, and from the far end too, where they are after an insertion or a removal. */
  #visit(table: unknown, before: unknown): void {
    if (!this.#isNew(table)) return;
    const entries = Object.values(table);
    if (Array.isArray(table) && entries.length !== table.length) this.arraysAreLists = false;
    Object.freeze(table);
    let old: readonly unknown[] | undefined;
    for (let index = 0; index < entries.length; index++) {
      const entry = entries[index];
      if (typeof entry !== "object") continue;
      // V8 copies a frozen array much faster than it indexes one.
      old ??= this.arraysAreLists && Array.isArray(before) ? [...before] : isTable(before) ? Object.values(before) : [];
      const fromEnd = index + old.length - entries.length;
      if (entry !== old[index] && (fromEnd < 0 || entry !== old[fromEnd])) this.#visit(entry, old[index]);
    }
  }
}
