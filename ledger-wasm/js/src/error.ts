import type { CoreError } from "./generated/messages.ts";

/** What a {@link LedgerError} is about. */
export type ErrorCode = CoreError["tag"];

/** Why a call gave no result. A call that Ledger turns down is no error: see `Outcome`. */
export class LedgerError extends Error {
  override readonly name = "LedgerError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** The message of whatever was thrown. */
export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : typeof thrown === "string" ? thrown : kindOf(thrown);
}

/** What kind of value it is, for messages. */
export function kindOf(value: unknown): string {
  if (value === undefined || value === null) return String(value);
  if (typeof value !== "object") return `a ${typeof value}`;
  const name: unknown = Object.getPrototypeOf(value)?.constructor?.name;
  return name === "Object" || typeof name !== "string" ? "an object" : `an instance of ${name}`;
}

export function misuse(name: string, wanted: string, found: unknown): LedgerError {
  return new LedgerError("Misuse", `${name} must be ${wanted}, and is ${kindOf(found)}`);
}
