import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { defineGame, fold, Ledger, memoryDatastore } from "ledger-engine";
import { bank, gameAt, recordOf, stoppedClock } from "./support.js";

setFlagsFromString("--expose-gc");
const collect = runInNewContext("gc");

/** The JavaScript heap, and the memories of the module and the Luau VM. */
async function bytesHeld() {
  for (let pass = 0; pass < 3; pass++) await setImmediate(collect());
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

test("memory stays flat over 100,000 calls", async (t) => {
  const record = recordOf({ Kind: "Earn", Amount: 1, Once: "a", OnceAt: 1 }, { Kind: "Unknown" });
  const calls = [];
  for (const game of [defineGame(bank), await gameAt("vectors/trace-games/hero.luau")]) {
    const store = await new Ledger(memoryDatastore(), { clock: stoppedClock() }).open(game);
    await store.edit(1, "Earn", { Amount: 1 });
    calls.push(
      () => fold(game, record),
      () => fold(game, "{").catch(() => {}),
      (n) => store.peek(n + 1),
      () => store.edit(1, "Spend", { Amount: 1e9 }),
    );
  }
  async function run(count) {
    for (let n = 0; n < count; n++) await calls[n % calls.length](n);
    return bytesHeld();
  }
  const warm = await run(10_000);
  const growth = (await run(100_000)) - warm;
  t.diagnostic(`grew by ${growth} bytes`);
  assert.ok(growth < 1_000_000, `grew by ${growth} bytes`);
});
