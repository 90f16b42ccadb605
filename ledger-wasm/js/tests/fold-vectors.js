// tarball.test.js runs this against the installed package.
import assert from "node:assert/strict";
import { test } from "node:test";
import { compact, decode, fold, measure } from "ledger-engine";
import { cases, comparable, gameAt } from "./support.js";

async function outcome(game, record) {
  let folded;
  try {
    folded = await fold(game, record);
  } catch (error) {
    return { Behind: { reason: "Behind" }, Migration: { error: "migration" } }[error.code] ?? error.stack;
  }
  const { state, bytes, applied } = folded;
  const { text } = await compact(game, record, { guards: false });
  return {
    ...(bytes === null ? { unstorable: true } : { state, bytes }),
    applied,
    compacted: JSON.parse(text ?? "null"),
  };
}

test("every record folds and compacts as in the original, with the game's own Luau", async (t) => {
  const all = cases("fold.jsonl");
  for (const { name, game, record, expect } of all) {
    const found = await outcome(await gameAt(`vectors/games/${game}.luau`), record);
    assert.deepEqual({ name, outcome: comparable(found) }, { name, outcome: comparable(expect) });
  }
  assert.ok(all.length > 0);
  t.diagnostic(`${all.length} records`);
});

test("every value has the size that the original gives it", async () => {
  for (const { value, bytes } of cases("measure.jsonl")) assert.equal(await measure(await decode(value)), bytes, value);
});
