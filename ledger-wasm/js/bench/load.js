import { defineGame } from "ledger-engine";
import { gameAt, read } from "../tests/support.js";
import { games } from "./games.js";

const { workloads } = JSON.parse(read("benches/workloads/expected.json"));

export const names = ["fresh", "small", "medium", "large", "names", "bookings"];

/** A workload's record, its size once folded, and its game in both languages. */
export async function load(name) {
  const luau = await gameAt(`benches/workloads/${workloads[name].game}`);
  const javascript = defineGame({ name: luau.name, default: luau.default, ...games[luau.name] });
  return { ...workloads[name], record: read(`benches/workloads/${workloads[name].record}`), luau, javascript };
}
