// Builds JavaScript values from packed ones.
import { type AnyTable, setField, Unstorable } from "../value.ts";
import { decodeText, SHORT_TEXT } from "./postcard.ts";
import * as tag from "./tags.ts";

/** Recent short strings, by a hash of their bytes. Using one again saves making it, and V8 looking it up as a key. */
const recent = Array.from({ length: 4096 }, () => "");
const codes: number[][] = Array.from({ length: SHORT_TEXT }, (_, length) => Array.from({ length }, () => 0));

/** Reads packed values one after another. */
export class Unpacker {
  readonly bytes: Uint8Array;
  readonly view: DataView;
  at = 0;

  constructor(bytes: Uint8Array) {
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /** Steps into a table, and gives the length of its list. */
  enterList(): number {
    this.at += tag.TABLE_HEADER_BYTES;
    return this.view.getUint32(this.at - 8, true);
  }

  /** Steps into a table that has no list, and reads its fields. Absent values are among them. */
  entries(): [key: string, value: unknown][] {
    this.enterList();
    return Array.from({ length: this.view.getUint32(this.at - 4, true) }, () => [String(this.value()), this.value()]);
  }

  value(): unknown {
    const first = this.bytes[this.at++];
    if (first === tag.STRING) return this.text();
    if (first === tag.NUMBER) return this.view.getFloat64((this.at += 8) - 8, true);
    if (first === tag.TABLE) return this.table();
    if (first === tag.TRUE || first === tag.FALSE) return first === tag.TRUE;
    if (first === tag.UNSTORABLE) return new Unstorable(this.text());
    if (first !== tag.BUFFER) return undefined;
    const length = this.view.getUint32(this.at, true);
    return this.bytes.slice(this.at + 4, (this.at += 4 + length));
  }

  private table(): unknown {
    const length = this.view.getUint32(this.at + 4, true);
    let fields = this.view.getUint32(this.at + 8, true);
    this.at += 12;
    if (fields === 0) return this.list(length);
    const table: AnyTable = {};
    for (let position = 1; position <= length; position++) table[position] = this.value();
    for (; fields > 0; fields--) {
      const key = this.value();
      setField(table, typeof key === "string" ? key : String(key), this.value());
    }
    return table;
  }

  /** A literal has no spare room, where the first `push` makes room for 17. States are full of short lists. */
  private list(length: number): unknown[] {
    if (length === 1) return [this.value()];
    if (length === 2) return [this.value(), this.value()];
    if (length === 3) return [this.value(), this.value(), this.value()];
    const list = [];
    for (let index = 0; index < length; index++) list.push(this.value());
    return list;
  }

  private text(): string {
    const { bytes } = this;
    const length = this.view.getUint32(this.at, true);
    const start = this.at + 4;
    const end = (this.at = start + length);
    if (length >= SHORT_TEXT) return decodeText(bytes.subarray(start, end));

    const hash = length * 131 + bytes[start]! * 961 + bytes[start + (length >> 1)]! * 31 + bytes[end - 1]! * 7;
    const known = recent[hash & 4095]!;
    if (known.length === length) {
      let same = 0;
      while (same < length && known.charCodeAt(same) === bytes[start + same]) same++;
      if (same === length) return known;
    }
    const characters = codes[length]!;
    let bits = 0;
    for (let index = 0; index < length; index++) bits |= characters[index] = bytes[start + index]!;
    if (bits > 127) return decodeText(bytes.subarray(start, end));
    return (recent[hash & 4095] = String.fromCharCode.apply(undefined, characters));
  }
}

/** A new, writable copy of a packed value. */
export function unpack(bytes: Uint8Array): unknown {
  return new Unpacker(bytes).value();
}
