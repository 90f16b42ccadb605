// Writes JavaScript values in the packed format.
import { kindOf } from "../error.ts";
import { PACKED_BYTES_MAX, TEXT_NESTING_MAX } from "../generated/limits.ts";
import { type AnyTable, fieldOf, isTable, Unstorable } from "../value.ts";
import { SHORT_TEXT, withWriter, type Writer } from "./postcard.ts";
import * as tag from "./tags.ts";

/** What to leave out of a copy, or to write in another way. */
export interface Packing {
  /** Fields of the top table to leave out. */
  readonly without?: readonly string[];
  /** Leaves out the entries that are the very same in this value. */
  readonly unlike?: unknown;
  /** Writes a table below the top as its token if it has one, and otherwise adds it to `written` as it closes. */
  readonly outline?: { readonly tokens: WeakMap<object, number>; readonly written: object[] };
  /** Says that no array in the value has gaps or named fields. */
  readonly arraysAreLists?: boolean;
  /** Takes each `Uint8Array` as a value that is packed already. */
  readonly nested?: boolean;
}

class Overflow extends Error {}

class Packer {
  readonly out: Writer;
  readonly without: Packing["without"];
  readonly outline: Packing["outline"];
  readonly nested: Packing["nested"];
  readonly arraysAreLists: Packing["arraysAreLists"];

  constructor(out: Writer, packing: Packing) {
    this.out = out;
    this.without = packing.without;
    this.outline = packing.outline;
    this.nested = packing.nested;
    this.arraysAreLists = packing.arraysAreLists;
  }

  value(value: unknown, other: unknown, depth: number): void {
    const { out } = this;
    out.reserve(SHORT_TEXT + tag.TABLE_HEADER_BYTES);
    if (typeof value === "string") return this.text(tag.STRING, value);
    if (typeof value === "number") {
      out.bytes[out.at] = tag.NUMBER;
      out.view.setFloat64(out.at + 1, value, true);
      out.at += 9;
    } else if (typeof value === "boolean") out.bytes[out.at++] = value ? tag.TRUE : tag.FALSE;
    else if (isTable(value)) this.table(value, other, depth);
    else if (value === undefined || value === null) out.bytes[out.at++] = tag.NIL;
    else if (value instanceof Uint8Array) this.buffer(value);
    else this.text(tag.UNSTORABLE, value instanceof Unstorable ? value.description : kindOf(value));
  }

  buffer(contents: Uint8Array): void {
    const { out } = this;
    if (out.at + contents.length > PACKED_BYTES_MAX) throw new Overflow();
    if (!this.nested) {
      out.bytes[out.at] = tag.BUFFER;
      out.view.setUint32(out.at + 1, contents.length, true);
      out.at += 5;
    }
    out.raw(contents);
  }

  text(first: number, text: string): void {
    const { out } = this;
    const { bytes, at } = out;
    let length = text.length;
    let bits = 128;
    if (length < SHORT_TEXT) {
      bits = 0;
      for (let index = 0; index < length; index++) bits |= bytes[at + 5 + index] = text.charCodeAt(index);
    }
    bytes[at] = first;
    out.at += 5;
    if (bits < 128) out.at += length;
    else if (at + length > PACKED_BYTES_MAX) throw new Overflow();
    else {
      // An encoder would mend half of a surrogate pair. A byte that is never UTF-8 has the module refuse it instead.
      if (!text.isWellFormed()) out.u8(0xff);
      out.utf8(text);
      length = out.at - at - 5;
    }
    out.view.setUint32(at + 1, length, true);
  }

  table(table: AnyTable, other: unknown, depth: number): void {
    const { out } = this;
    const outline = depth > 0 ? this.outline : undefined;
    const token = outline?.tokens.get(table);
    const start = out.at;
    if (token !== undefined) {
      out.bytes[start] = tag.MEASURED;
      out.view.setBigUint64(start + 1, BigInt(token), true);
      out.at += 9;
      return;
    }
    if (depth > TEXT_NESTING_MAX || start > PACKED_BYTES_MAX) throw new Overflow();
    const list = Array.isArray(table) && table.length > 0 ? (table as unknown[]) : undefined;
    if (list && !this.arraysAreLists && Object.values(list).length !== list.length) {
      return this.text(tag.UNSTORABLE, "an array with gaps or named fields");
    }

    out.at += tag.TABLE_HEADER_BYTES;
    let [length, fields] = [0, 0];
    if (!list) fields = this.fields(table, other, depth);
    else if (Array.isArray(other)) fields = this.itemsUnlike(list, other, depth);
    else for (; length < list.length; length++) this.value(list[length], undefined, depth + 1);
    out.bytes[start] = tag.TABLE;
    out.view.setUint32(start + 1, out.at - start - tag.TABLE_HEADER_BYTES, true);
    out.view.setUint32(start + 5, length, true);
    out.view.setUint32(start + 9, fields, true);
    outline?.written.push(table);
  }

  fields(table: AnyTable, other: unknown, depth: number): number {
    let count = 0;
    for (const key in table) {
      if (!Object.prototype.hasOwnProperty.call(table, key)) continue;
      const value = table[key];
      const counterpart = other === undefined ? other : fieldOf(other, key);
      if (value === undefined || value === null || value === counterpart) continue;
      if (depth === 0 && this.without?.includes(key)) continue;
      this.value(key, undefined, depth);
      this.value(value, counterpart, depth + 1);
      count++;
    }
    return count;
  }

  itemsUnlike(list: unknown[], other: unknown[], depth: number): number {
    let count = 0;
    for (const [index, item] of list.entries()) {
      if (item === other[index]) continue;
      this.value(index + 1, undefined, depth);
      this.value(item, other[index], depth + 1);
      count++;
    }
    return count;
  }
}

/** A packed copy of `value`. What cannot be stored is marked in it, for the module to report. */
export function pack(value: unknown, packing: Packing = {}): Uint8Array {
  return withWriter((out) => {
    const packer = new Packer(out, packing);
    try {
      packer.value(value, packing.unlike, 0);
    } catch (error) {
      if (!(error instanceof Overflow)) throw error;
      out.at = 0;
      packer.value(new Unstorable("a table that contains itself, or is too deep or too large to copy"), undefined, 0);
    }
    return out.bytes.slice(0, out.at);
  });
}
