// Freezes what is new in a state.
import { type AnyTable, isTable } from "../value.ts";

/** Freezes a value whose tables were all just unpacked, and so are a tree. */
export function freezeTree(value: unknown): void {
  if (typeof value !== "object" || value instanceof Uint8Array) return;
  if (Array.isArray(value)) for (const item of value) freezeTree(item);
  else for (const key in value) freezeTree((value as AnyTable)[key]);
  Object.freeze(value);
}

/** Freezes what the game's code made, entering only what an earlier state does not have in the same place. */
export class Freezer {
  /** Tables to look out for. */
  watched: readonly unknown[] = [];
  /** Whether one of them turned up in a new place. */
  found = false;
  /** The tables entered that were frozen already. Being frozen says nothing of what is inside. */
  #entered: Set<unknown> | undefined;

  freeze(value: unknown, before?: AnyTable): void {
    this.#entered = undefined;
    if (value === before || !this.#seal(value)) return;
    // The top is matched by key, so that a book under another name is noticed.
    for (const key in value) {
      const child = value[key];
      if (typeof child === "object" && child !== before?.[key]) this.#visit(child, before?.[key]);
    }
  }

  /** Freezes a table, and gives whether it has yet to be entered. */
  #seal(table: unknown): table is AnyTable {
    if (!isTable(table)) return false;
    if (this.watched.includes(table)) this.found = true;
    if (Object.isExtensible(table)) return Boolean(Object.freeze(table));
    if (this.#entered?.has(table)) return false;
    (this.#entered ??= new Set()).add(Object.freeze(table));
    return true;
  }

  /** Entries are matched by position, and from the far end too, where they are after an insertion or a removal. */
  #visit(table: unknown, before: unknown): void {
    if (!this.#seal(table)) return;
    const entries = valuesOf(table);
    let old: readonly unknown[] | undefined;
    for (let index = 0; index < entries.length; index++) {
      const entry = entries[index];
      if (typeof entry !== "object") continue;
      old ??= isTable(before) ? valuesOf(before) : [];
      const fromEnd = index + old.length - entries.length;
      if (entry !== old[index] && (fromEnd < 0 || entry !== old[fromEnd])) this.#visit(entry, old[index]);
    }
  }
}

function valuesOf(table: AnyTable): readonly unknown[] {
  return Array.isArray(table) && table.length > 0 ? table : Object.values(table);
}
