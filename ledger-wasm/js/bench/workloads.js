// Times `fold` and `compact` on the six workloads: `node bench/workloads.js [WORKLOAD...]`.
import assert from "node:assert/strict";
import { compact, fold } from "ledger-engine";
import { comparable } from "../tests/support.js";
import { games } from "./games.js";
import { load, names } from "./load.js";
import { time } from "./time.js";

/** What no host could avoid: parsing, and the reducer's own copying. It has no Ledger in it, and freezes nothing. */
function floor(game, record) {
  const { Snapshot = game.default, Ops } = JSON.parse(record);
  return Ops.reduce((state, op) => games[game.name].reducer(state, op) ?? state, Snapshot);
}

console.log("| Workload | Fold, JS | Compact, JS | Fold, Luau | Compact, Luau | Floor, JS |");
console.log("|---|---|---|---|---|---|");
for (const name of process.argv.length > 2 ? process.argv.slice(2) : names) {
  const { record, measure, luau, javascript } = await load(name);
  const [ours, theirs] = [await fold(javascript, record), await fold(luau, record)];
  assert.equal(ours.bytes, measure);
  assert.deepEqual(comparable(ours), comparable(theirs));
  const row = [name];
  for (const game of [javascript, luau])
    row.push(await time(() => fold(game, record)), await time(() => compact(game, record)));
  row.push(await time(() => floor(javascript, record)));
  console.log(`| ${row.join(" | ")} |`);
}
