/** What a state or an op can hold. A Luau buffer is a `Uint8Array`, and nil is an absent field. */
export type Value = boolean | number | string | Uint8Array | readonly Value[] | Table;

/** A table with named fields. */
export interface Table {
  readonly [key: string]: Value | undefined;
}

/** An op as a reducer sees it. */
export interface Op extends Table {
  readonly Id: string;
  readonly Kind: string;
}

/** Stands where a state holds something that only its VM can, such as a function. */
export class Unstorable {
  readonly description: string;

  constructor(description: string) {
    this.description = description;
  }
}

/** An array or a plain object, read by key. */
export type AnyTable = Record<string, unknown>;

export function isTable(value: unknown): value is AnyTable {
  if (typeof value !== "object" || value === null) return false;
  if (Array.isArray(value)) return true;
  const prototype: unknown = Object.getPrototypeOf(value);
  // The last is a plain object of another realm, as under a test runner.
  return prototype === Object.prototype || prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** A field that `table` itself holds, so never `constructor` or an array's `length`. */
export function fieldOf(table: unknown, key: string): unknown {
  return isTable(table) && Object.prototype.propertyIsEnumerable.call(table, key) ? table[key] : undefined;
}

/** Sets a field, even one named `__proto__`. */
export function setField(table: AnyTable, key: string, value: unknown): void {
  if (key !== "__proto__") table[key] = value;
  else Object.defineProperty(table, key, { value, enumerable: true, writable: true, configurable: true });
}

/** Luau has one empty table, which is read as `[]`. This makes it `{}` wherever `model` has an object. */
export function conform(value: unknown, model: unknown): unknown {
  if (!isTable(value) || !isTable(model) || Array.isArray(model)) return value;
  if (Array.isArray(value)) return Object.keys(value).length === 0 ? {} : value;
  for (const key of Object.keys(model)) {
    const field = fieldOf(value, key);
    const conformed = conform(field, model[key]);
    if (!Object.is(conformed, field)) setField(value, key, conformed);
  }
  return value;
}
