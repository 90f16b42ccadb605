import type { Explanation } from "../src/generated/messages.ts";
import { Unstorable } from "../src/value.ts";
import { unpack } from "../src/wire/unpack.ts";
import { entriesOf, type Path } from "./tree.ts";

/** `table` with `value` at `path`. Tables on the way become maps, once, and are then changed in place. */
function assign(table: unknown, [key, ...rest]: Path, value: unknown): unknown {
  if (key === undefined) return value;
  // A summary stands for all that is inside it.
  if (table instanceof Unstorable) return table;
  const map = table instanceof Map ? (table as Map<string, unknown>) : new Map(entriesOf(table));
  const assigned = assign(map.get(key), rest, value);
  if (assigned === undefined) map.delete(key);
  else map.set(key, assigned);
  return map;
}

/** Gives the state after any number of ops, by making or undoing the changes in between. */
export function replay({ ops, state: final }: Explanation): (step: number) => unknown {
  let [state, at] = [unpack(final), ops.length];
  return (step) => {
    for (; at < step; at++) for (const { path, after } of ops[at]!.changes) state = assign(state, path, unpack(after));
    for (; at > step; at--)
      for (const { path, before } of ops[at - 1]!.changes) state = assign(state, path, unpack(before));
    return state;
  };
}
