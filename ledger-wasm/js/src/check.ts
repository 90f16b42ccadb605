// Checks the JavaScript types of arguments. Whether their values are valid is for the module to say.
import { LedgerError, misuse } from "./error.ts";

export function text(name: string, value: unknown): string {
  if (typeof value !== "string") throw misuse(name, "a string", value);
  if (!value.isWellFormed()) throw new LedgerError("Misuse", `${name} holds half of a surrogate pair`);
  return value;
}

/** Text from a file, where `readFile` leaves a byte order mark. */
export function fileText(name: string, value: unknown): string {
  const whole = text(name, value);
  return whole.startsWith("\uFEFF") ? whole.slice(1) : whole;
}

export function number(name: string, value: unknown): number {
  if (typeof value !== "number") throw misuse(name, "a number", value);
  return value;
}

export function flag(name: string, value: unknown): boolean {
  if (typeof value !== "boolean") throw misuse(name, "true or false", value);
  return value;
}

export function callable<F>(name: string, value: F): F {
  if (typeof value !== "function") throw misuse(name, "a function", value);
  return value;
}

export function optional<T>(check: (name: string, value: unknown) => T, name: string, value: unknown): T | undefined {
  return value === undefined ? undefined : check(name, value);
}

/** Refuses an option that is not `known`, since a misspelt `id` would make a payment repeatable. */
export function options<T extends object>(name: string, value: T, known: readonly (keyof T & string)[]): T {
  if (typeof value !== "object" || value === null) throw misuse(name, `an object of ${known.join(", ")}`, value);
  const unknown = Object.keys(value).find((key) => !(known as readonly string[]).includes(key));
  if (unknown === undefined) return value;
  throw new LedgerError("Misuse", `${name} has ${JSON.stringify(unknown)}, and takes only ${known.join(", ")}`);
}
