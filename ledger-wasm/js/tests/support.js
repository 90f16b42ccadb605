import { readFileSync } from "node:fs";
import { join } from "node:path";
import { luauGame } from "ledger-engine";

/** The repository. The test of the packed tarball runs a copy of these files elsewhere, and says where it is. */
export const repository = process.env.LEDGER_REPOSITORY ?? join(import.meta.dirname, "../../..");

export const read = (path) => readFileSync(join(repository, path), "utf8");

export const cases = (name) =>
  read(`vectors/${name}`)
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

const games = new Map();

export function gameAt(path) {
  if (!games.has(path)) games.set(path, luauGame(read(path), { fileName: path }));
  return games.get(path);
}

/** A value as the vectors compare it: one empty table, one zero, and buffers as they are stored. */
export function comparable(value) {
  if (value instanceof Uint8Array) return { m: null, t: "buffer", base64: value.toBase64() };
  if (typeof value !== "object" || value === null) return value === 0 ? 0 : (value ?? null);
  if (Array.isArray(value)) return value.map(comparable);
  const entries = Object.entries(value).map(([key, field]) => [key, comparable(field)]);
  return entries.length === 0 ? [] : Object.fromEntries(entries);
}

export const recordOf = (...ops) => JSON.stringify({ Ops: ops.map((op, index) => ({ Id: `a:${index}`, ...op })) });

/** A clock that moves only when `time` is set. A pause between tries ends at once, and autosaves and sweeps never come. */
export function stoppedClock(time = 1_800_000_000) {
  const clock = {
    time,
    now: () => clock.time,
    sleep: (seconds) => new Promise((resolve) => seconds < 30 && setImmediate(resolve)),
  };
  return clock;
}

/** Options for `defineGame`. */
export const bank = {
  name: "Bank",
  balance: "Gold",
  default: { Gold: 100, Items: {}, Log: [] },
  reducer(state, op) {
    if (op.Kind === "Earn") return { ...state, Gold: state.Gold + op.Amount };
    if (op.Kind === "Spend" && op.Amount <= state.Gold) return { ...state, Gold: state.Gold - op.Amount };
    if (op.Kind === "Keep") return { ...state, Items: { ...state.Items, [op.Name]: op.Value } };
  },
};
