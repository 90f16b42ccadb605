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

  freeze(value: unknown, before?: unknown): void {
    this.#entered = undefined;
    this.#visit(value, before);
  }

  #visit(table: unknown, before: unknown): void {
    if (table === before || !isTable(table)) return;
    if (this.watched.includes(table)) {
      this.found = true;
    } else if (Object.isFrozen(table)) {
      if (this.#entered?.has(table)) return;
      (this.#entered ??= new Set()).add(table);
    }
    Object.freeze(table);
    if (Array.isArray(table)) return this.#items(table, Array.isArray(before) ? before : []);
    const old = typeof before === "object" && before !== null ? (before as AnyTable) : undefined;
    for (const key in table) {
      const child = table[key];
      if (typeof child === "object") this.#visit(child, old?.[key]);
    }
  }

  /** Items that moved because others were added or removed are found from the far end. */
  #items(list: readonly unknown[], old: readonly unknown[]): void {
    const shift = old.length - list.length;
    for (let index = 0; index < list.length; index++) {
      const item = list[index];
      if (typeof item !== "object" || item === old[index]) continue;
      if (index + shift < 0 || item !== old[index + shift]) this.#visit(item, old[index]);
    }
  }
}
