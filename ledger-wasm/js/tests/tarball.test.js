import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { repository } from "./support.js";

test("the packed tarball, installed in an empty folder, passes the vectors and type-checks", (t) => {
  const [source, folder] = [join(repository, "ledger-wasm/js"), mkdtempSync(join(tmpdir(), "ledger-"))];
  t.after(() => rmSync(folder, { recursive: true }));
  const env = { ...process.env, LEDGER_REPOSITORY: repository, NODE_TEST_CONTEXT: undefined };
  const run = (cwd, program, ...words) => execFileSync(program, words, { cwd, env, encoding: "utf8" });

  // The build has just run, and other tests are reading it.
  run(source, "npm", "pack", "--ignore-scripts", "--silent", "--pack-destination", folder);
  const [tarball] = readdirSync(folder);
  writeFileSync(join(folder, "package.json"), '{"type": "module"}');
  run(folder, "npm", "install", "--offline", "--no-audit", `./${tarball}`);
  const vectors = ["fold-vectors.js", "traces.js"];
  for (const file of [...vectors, "support.js", "consumer.ts"])
    copyFileSync(join(source, "tests", file), join(folder, file));

  const report = run(folder, process.execPath, "--test", "--test-reporter=tap", ...vectors);
  assert.match(report, /# 302 records[^]*# 263 traces[^]*# fail 0/);
  const strict = ["--noEmit", "--strict", "--module", "nodenext", "--target", "es2022"];
  run(folder, join(source, "node_modules/.bin/tsc"), ...strict, "consumer.ts");
});
