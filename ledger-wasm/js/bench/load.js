import { defineGame } from "ledger-engine";
import { gameAt, read } from "../tests/support.js";
import { games } from "./games.js";

const { workloads } = JSON.parse(read("benches/workloads/expected.json"));

export const names = ["fresh", "small", "medium", "large", "names", "bookings"];

/** A game of the workloads, in Luau and in JavaScript. */
export async function inBothLanguages(path) {
  const luau = await gameAt(`benches/workloads/${path}`);
  return { luau, javascript: defineGame({ name: luau.name, default: luau.default, ...games[luau.name] }) };
}

/** A workload's record, its size once folded, and its game. */
export async function load(name) {
  const { game, record } = workloads[name];
  return { ...workloads[name], record: read(`benches/workloads/${record}`), ...(await inBothLanguages(game)) };
}
