// Times `fold` and `compact` on the six workloads: `node bench/workloads.js [WORKLOAD...]`.
import assert from "node:assert/strict";
import { compact, fold } from "ledger-engine";
import { comparable } from "../tests/support.js";
import { games } from "./games.js";
import { load, names } from "./load.js";

const WARM_UP_MS = 1000;
const SAMPLE_MS = 60;
const SAMPLES = 15;

async function callsWithin(milliseconds, work) {
  let calls = 0;
  for (const end = performance.now() + milliseconds; performance.now() < end; calls++) await work();
  return calls;
}

/** The median CPU milliseconds of a call, with the threads that collect garbage and compile counted in. */
async function time(work) {
  await callsWithin(WARM_UP_MS, work);
  const samples = [];
  while (samples.length < SAMPLES) {
    const before = process.cpuUsage();
    const calls = await callsWithin(SAMPLE_MS, work);
    const { user, system } = process.cpuUsage(before);
    samples.push((user + system) / 1000 / calls);
  }
  return samples.toSorted((left, right) => left - right)[SAMPLES >> 1].toPrecision(3);
}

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
