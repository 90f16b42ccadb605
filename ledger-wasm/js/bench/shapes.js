// Times `fold` on the records that `generate_shapes` writes: `node bench/shapes.js RECORD...`.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { fold } from "ledger-engine";
import { comparable } from "../tests/support.js";
import { inBothLanguages } from "./load.js";
import { time } from "./time.js";

const { javascript, luau } = await inBothLanguages("games/shapes.luau");

console.log("| Record | Fold, JS | Fold, Luau |");
console.log("|---|---|---|");
for (const path of process.argv.slice(2)) {
  const record = readFileSync(path, "utf8");
  const [ours, theirs] = [await fold(javascript, record), await fold(luau, record)];
  assert.ok(ours.applied.every(Boolean));
  assert.deepEqual(comparable(ours), comparable(theirs));
  console.log(`| ${path} | ${await time(() => fold(javascript, record))} | ${await time(() => fold(luau, record))} |`);
}
