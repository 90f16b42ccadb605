// Times `fold` on the records that `generate_shapes` writes: `node bench/shapes.js RECORD...`.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { decode, fold } from "ledger-engine";
import { comparable } from "../tests/support.js";
import { games } from "./games.js";
import { inBothLanguages } from "./load.js";
import { time } from "./time.js";

const { javascript, luau } = await inBothLanguages("games/shapes.luau");

console.log("| Record | Fold, JS | Fold, Luau | The bare reducer, JS |");
console.log("|---|---|---|---|");
for (const path of process.argv.slice(2)) {
  const record = readFileSync(path, "utf8");
  const [ours, theirs] = [await fold(javascript, record), await fold(luau, record)];
  assert.ok(ours.applied.every(Boolean));
  assert.deepEqual(comparable(ours), comparable(theirs));
  const { Snapshot, Ops } = await decode(record);
  const bare = () => Ops.reduce((state, op) => games.Shapes.reducer(state, op) ?? state, Snapshot);
  const times = [await time(() => fold(javascript, record)), await time(() => fold(luau, record)), await time(bare)];
  console.log(`| ${path} | ${times.join(" | ")} |`);
}
