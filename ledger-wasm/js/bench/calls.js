// Times a store's calls on a datastore in memory: `node bench/calls.js`.
import assert from "node:assert/strict";
import { Ledger, memoryDatastore } from "ledger-engine";
import { load } from "./load.js";

const ROUNDS = 7;
/** When the workloads' records end. No time passes, so nothing is saved or swept while a call is timed. */
const clock = { now: () => 1_800_000_000, sleep: () => new Promise(() => {}) };

const ONE = { Amount: 1 };
const PAINT = { Plot: "Plot1", Index: 9, Colour: "00ff00" };
const LEGS = [1, 2].map((key) => ({ key, kind: "Earn", fields: ONE }));

/** Each call, its workload, and how many of it make a round. */
const CASES = [
  ["apply", "small", 2000, ({ session }) => session.apply("Earn", ONE)],
  ["peek", "small", 128, ({ store }) => store.peek(1)],
  ["edit", "small", 128, ({ store }) => store.edit(1, "Earn", ONE)],
  ["transfer", "small", 128, ({ store }) => store.transfer(1, 2, 1)],
  ["tx", "small", 128, ({ store }, count) => store.tx(`bench-${count}`, LEGS)],
  ["apply", "large", 200, ({ session }) => session.apply("Paint", PAINT)],
  ["edit", "large", 1, ({ store }) => store.edit(1, "Paint", PAINT)],
];

/** The milliseconds of one call, in a round that starts from the stored records. */
async function timeRound(game, record, length, call) {
  const datastore = memoryDatastore(clock);
  for (const key of ["1", "2"]) datastore.write({ datastore: game.name, key }, record, undefined);
  const ledger = new Ledger(datastore, { clock });
  const store = await ledger.open(game);
  const { value: session } = await store.load(1);
  const start = performance.now();
  for (let count = 0; count < length; count++) assert.ok((await call({ store, session }, count)).ok);
  const time = performance.now() - start;
  await ledger.close();
  return time / length;
}

console.log("| Call | JS | Luau |");
console.log("|---|---|---|");
for (const [name, workload, length, call] of CASES) {
  const { record, javascript, luau } = await load(workload);
  const row = [`\`${name}\`, ${workload}`];
  for (const game of [javascript, luau]) {
    const times = [];
    while (times.length < ROUNDS) times.push(await timeRound(game, record, length, call));
    row.push(times.toSorted((left, right) => left - right)[ROUNDS >> 1].toPrecision(3));
  }
  console.log(`| ${row.join(" | ")} |`);
}
