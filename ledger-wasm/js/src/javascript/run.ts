// Runs the game's functions, and notes what they did.
import { kindOf, messageOf } from "../error.ts";
import { BOOK_FIELDS } from "../game.ts";
import type { Failure, Reduced } from "../generated/messages.ts";
import { type AnyTable, isTable } from "../value.ts";
import { pack } from "../wire/pack.ts";
import { Unpacker } from "../wire/unpack.ts";
import type { Freezer } from "./freeze.ts";

const ERROR_CHARACTERS_MAX = 500;

/** Why `result` is not a state. */
export function failureOf(result: unknown): Failure {
  if (result === undefined || result === null) return { tag: "ReturnedNil" };
  if (!(result instanceof Promise)) return { tag: "ReturnedOther", value: kindOf(result) };
  result.catch(() => {});
  throw new Error("a reducer or migration returned a promise, and must give its state at once");
}

/** A throw refuses the op, unless it says only that this is not the game's own server. */
export function failureFrom(thrown: unknown): Failure {
  // V8 and Safari run out of stack or memory with a RangeError, and Firefox with an InternalError.
  const name = thrown instanceof Error ? thrown.name : "";
  const exhausted =
    name === "RangeError" && /call stack|memory|allocation|(string|array) length/i.test(messageOf(thrown));
  if (exhausted || name === "InternalError" || name === "ReferenceError") {
    throw new Error(`the game's JavaScript could not run: ${messageOf(thrown)}`);
  }
  return { tag: "Threw", value: messageOf(thrown).slice(0, ERROR_CHARACTERS_MAX).toWellFormed() };
}

/** Writes the keys and values of `op` into `into`, and gives how many there are. */
function note(op: AnyTable, into: unknown[]): number {
  let count = 0;
  for (const key in op) {
    into[count++] = key;
    into[count++] = op[key];
  }
  return count;
}

function isAsNoted(op: AnyTable, noted: unknown[], count: number): boolean {
  let index = 0;
  for (const key in op) if (noted[index++] !== key || !Object.is(noted[index++], op[key])) return false;
  return index === count;
}

function withBooks(result: AnyTable, books: unknown[]): AnyTable {
  const copy = { ...result };
  for (const [index, field] of BOOK_FIELDS.entries()) {
    if (books[index] === undefined) delete copy[field];
    else copy[field] = books[index];
  }
  return Object.freeze(copy);
}

/** Runs `ops` until they end or one is not plain. Gives the state before that op, and the one it `meddled` with. */
export function reduce(
  reducer: (state: unknown, op: unknown) => unknown,
  state: AnyTable,
  ops: Uint8Array,
  setBack: readonly boolean[],
  freezer: Freezer,
) {
  const reduced: Reduced = { plain: 0, stop: undefined, aliased: false, outline: undefined };
  const unpacker = new Unpacker(ops);
  [freezer.watched, freezer.found] = [[], false];
  const books = BOOK_FIELDS.map((field) => state[field]);
  const bookTables = books.filter(isTable);
  const noted: unknown[] = [];
  let meddled: AnyTable | undefined;
  for (const count = unpacker.enterList(); reduced.plain < count; reduced.plain++) {
    const op = unpacker.value() as AnyTable;
    const fields = note(op, noted);
    let result, failure;
    try {
      result = reducer(state, op);
    } catch (thrown) {
      failure = failureFrom(thrown);
    }
    if (!isTable(result)) {
      reduced.stop = { tag: "Refused", failure: failure ?? failureOf(result), op: pack(op) };
      break;
    }
    if (bookTables.length > 0) freezer.watched = [...bookTables, state];
    freezer.freeze(result, state);
    const edited = !isAsNoted(op, noted, fields);
    const received = result._Received !== books[0];
    const held = result._Held !== books[1];
    const booked = result._Booked !== books[2];
    if (edited || (received && !setBack[0]) || (held && !setBack[1]) || (booked && !setBack[2])) {
      reduced.stop = { tag: "Meddled", op: edited ? pack(op) : undefined, books: [received, held, booked] };
      meddled = result;
      break;
    }
    state = received || held || booked ? withBooks(result, books) : result;
  }
  reduced.aliased = freezer.found;
  return { reduced, state, meddled };
}
