// The scalars of postcard's wire format. The codec of each message is generated, and built on these.
import { misuse } from "../error.ts";

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** Below this length a loop is quicker than a call to the encoder or the decoder. */
export const SHORT_TEXT = 48;

/** A run of bytes that grows. */
export class Writer {
  bytes = new Uint8Array(4096);
  view = new DataView(this.bytes.buffer);
  at = 0;

  reserve(count: number): void {
    if (this.at + count <= this.bytes.length) return;
    const grown = new Uint8Array(Math.max(this.at + count, this.bytes.length * 2));
    grown.set(this.bytes.subarray(0, this.at));
    this.bytes = grown;
    this.view = new DataView(grown.buffer);
  }

  u8(byte: number): void {
    this.reserve(1);
    this.bytes[this.at++] = byte;
  }

  bool(flag: boolean): void {
    if (typeof flag !== "boolean") throw misuse("a flag", "true or false", flag);
    this.u8(Number(flag));
  }

  varint(count: number): void {
    if (!Number.isSafeInteger(count) || count < 0) throw misuse("a count", "a whole number", count);
    for (; count > 127; count = Math.floor(count / 128)) this.u8(128 + (count % 128));
    this.u8(count);
  }

  f64(number: number): void {
    if (typeof number !== "number") throw misuse("a value", "a number", number);
    this.reserve(8);
    this.view.setFloat64(this.at, number, true);
    this.at += 8;
  }

  raw(bytes: Uint8Array): void {
    this.reserve(bytes.length);
    this.bytes.set(bytes, this.at);
    this.at += bytes.length;
  }

  blob(bytes: Uint8Array): void {
    this.varint(bytes.length);
    this.raw(bytes);
  }

  /** Writes well-formed `text` with no length, and gives its bytes. */
  utf8(text: string): number {
    this.reserve(text.length * 3);
    const { written } = encoder.encodeInto(text, this.bytes.subarray(this.at));
    this.at += written;
    return written;
  }

  string(text: string): void {
    if (typeof text !== "string" || !text.isWellFormed()) throw misuse("a text", "a well-formed string", text);
    // Text is nearly always ASCII, so its length is tried first.
    const start = this.at;
    this.varint(text.length);
    const length = this.utf8(text);
    if (length === text.length) return;
    const contents = this.bytes.slice(this.at - length, this.at);
    this.at = start;
    this.blob(contents);
  }

  list<T>(items: readonly T[], write: (item: T) => void): void {
    this.varint(items.length);
    for (const item of items) write(item);
  }
}

let spare: Writer | undefined;

/** Lends `work` an empty writer, whose bytes are good until `work` returns. */
export function withWriter<T>(work: (writer: Writer) => T): T {
  const writer = spare ?? new Writer();
  spare = undefined;
  try {
    return work(writer);
  } finally {
    writer.at = 0;
    if (writer.bytes.length <= 16 << 20) spare = writer;
  }
}

/** Encodes `message`, and lends its bytes to `use`. */
export function encoded<M, T>(
  write: (writer: Writer, message: M) => void,
  message: M,
  use: (bytes: Uint8Array) => T,
): T {
  return withWriter((writer) => {
    write(writer, message);
    return use(writer.bytes.subarray(0, writer.at));
  });
}

export function decodeText(bytes: Uint8Array): string {
  return decoder.decode(bytes);
}

const float = new DataView(new ArrayBuffer(8));

/** Reads what the module wrote. */
export class Reader {
  readonly #bytes: Uint8Array;
  #at = 0;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
  }

  u8(): number {
    const byte = this.#bytes[this.#at++];
    if (byte === undefined) throw new RangeError("the module did not take the message");
    return byte;
  }

  bool(): boolean {
    return this.u8() !== 0;
  }

  varint(): number {
    for (let count = 0, scale = 1; ; scale *= 128) {
      const byte = this.u8();
      count += (byte & 127) * scale;
      if (byte < 128) return count;
    }
  }

  f64(): number {
    for (let index = 0; index < 8; index++) float.setUint8(index, this.u8());
    return float.getFloat64(0, true);
  }

  blob(): Uint8Array {
    const length = this.varint();
    return this.#bytes.subarray(this.#at, (this.#at += length));
  }

  string(): string {
    return decodeText(this.blob());
  }

  list<T>(read: () => T): T[] {
    const items = [];
    for (let left = this.varint(); left > 0; left--) items.push(read());
    return items;
  }
}
