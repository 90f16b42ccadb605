// tarball.test.js runs this against the installed package.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Ledger, memoryDatastore } from "ledger-engine";
import { cases, comparable, gameAt, stoppedClock } from "./support.js";

const READS = ["Peek", "DidApply", "History", "Inspect", "Total"];

/** A trace's arguments are those of the Luau API. */
function argumentsFor(call, args) {
  if (call === "Transfer") return [...args.slice(0, 3), { id: args[3] ?? undefined }];
  if (call === "Reserve") return [...args.slice(0, 4), { hold: args[4]?.Hold, to: args[4]?.To }];
  if (call !== "Tx") return args;
  return [
    args[0],
    args[1].map((leg) => ({ store: leg.Store, key: leg.UserId ?? leg.Key, kind: leg.Kind, fields: leg.Fields })),
  ];
}

async function run({ name, games, now, seed, steps, final }) {
  const clock = stoppedClock(now);
  const datastore = memoryDatastore(clock);
  for (const { store, key, value, updated } of seed) {
    clock.time = updated;
    datastore.write({ datastore: store, key }, value, undefined);
  }
  clock.time = now;
  const ledger = new Ledger(datastore, { clock, onNotice() {} });
  const stores = {};
  for (const stem of games) {
    const store = await ledger.open(await gameAt(`vectors/trace-games/${stem}.luau`));
    stores[store.name] = store;
  }

  for (const [index, { advance, store, call, args, expect }] of steps.entries()) {
    clock.time += advance ?? 0;
    if (!call) continue;
    const outcome = await stores[store][call[0].toLowerCase() + call.slice(1)](...argumentsFor(call, args));
    const found = [READS.includes(call) ? outcome.value : outcome.ok, outcome.reason];
    if (expect)
      assert.deepEqual(comparable(found), comparable(expect), `${name}, step ${index}: ${JSON.stringify(outcome)}`);
  }
  for (const { store, key, state, parked } of final) {
    const typed = store === "Guilds" ? key : Number(key);
    const ops = JSON.parse(datastore.read({ datastore: store, key })?.text ?? "{}").Ops ?? [];
    assert.equal(
      ops.some((op) => op.Tx !== undefined),
      parked,
      `${name}: whether ${key} has a parked leg`,
    );
    assert.deepEqual(comparable((await stores[store].peek(typed)).value), comparable(state), `${name}: ${key}`);
  }
  await ledger.close();
}

test("every trace has the original's answers and final states, with the games' own Luau", async (t) => {
  const traces = cases("traces.jsonl");
  const failures = [];
  for (const trace of traces) await run(trace).catch((error) => failures.push(`${trace.name}: ${error.message}`));
  assert.deepEqual(failures, []);
  assert.ok(traces.length > 0);
  t.diagnostic(`${traces.length} traces`);
});
