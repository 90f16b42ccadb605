// The package beside the `ledger` command.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { fold, Ledger, luauGame, openCloud } from "ledger-engine";
import { comparable, read, recordOf, repository } from "./support.js";

const cwd = mkdtempSync(join(tmpdir(), "ledger-"));
after(() => rmSync(cwd, { recursive: true }));

const binary = process.env.LEDGER ?? join(repository, "target/debug/ledger");
const run = (program, ...words) => execFileSync(program, words, { cwd, encoding: "utf8", stdio: "pipe" });
const project = ["--game", join(repository, "examples/rojo-game"), "--store", "Profiles"];
const bundle = run(binary, "bundle", ...project);

/** Starts a server, and gives the first line that it prints. */
async function serve(t, program, words, env) {
  const child = spawn(program, words, { cwd, env: { ...process.env, ...env }, stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => child.kill());
  const lines = createInterface(child.stdout);
  const [line] = await Promise.race([once(lines, "line"), once(lines, "close")]);
  return line ?? assert.fail(`${words[0]} did not start`);
}

test("a bundled project folds as the project does, and knows its Ledger version", async () => {
  const record = "examples/rojo-game/records/profile.json";
  const game = await luauGame(bundle);
  assert.equal(game.ledgerVersion, "4.0.6");
  const { state } = await fold(game, read(record));
  assert.deepEqual(
    comparable(state),
    comparable(JSON.parse(run(binary, "fold", ...project, join(repository, record)))),
  );
});

test("a bundled reducer that uses what only Roblox has fails the call", async () => {
  const reducer = "function(state) pcall(function() return workspace.Shop.Price.Value + 1 end) return state end";
  writeFileSync(join(cwd, "shop.luau"), `return { Name = "Shop", Default = {}, Reducer = ${reducer} }`);
  const game = await luauGame(run(binary, "bundle", "--game", "shop.luau"));
  await assert.rejects(fold(game, recordOf({ Kind: "Buy" })), { code: "Halted", message: /Shop/ });
});

test("the grant webhook pays each order once through ledger serve, even when replies are lost", async (t) => {
  const { url, universe, key } = JSON.parse(await serve(t, binary, ["serve", "--json", "--drop-reply", "0.15"]));
  const datastore = await openCloud({ url, universe, apiKey: key, allowNewDatastore: true });
  const profiles = await new Ledger(datastore).open(await luauGame(bundle));
  assert.equal((await profiles.edit(1, "Donate", { Amount: 1 })).ok, true);

  writeFileSync(join(cwd, "profiles.luau"), bundle);
  const webhook = await serve(t, process.execPath, [join(repository, "ledger-wasm/js/examples/grant-webhook.js")], {
    LEDGER_GAME: "profiles.luau",
    ROBLOX_API_URL: url,
    ROBLOX_UNIVERSE: universe,
    ROBLOX_API_KEY: key,
    WEBHOOK_SECRET: "shared",
    PORT: 0,
  });
  async function post(order, secret = "shared") {
    const body = JSON.stringify({ userId: 42, productId: 1845001, ...order });
    const headers = { "x-signature": createHmac("sha256", secret).update(body).digest("hex") };
    const response = await fetch(webhook, { method: "POST", headers, body });
    return `${response.status} ${await response.text()}`;
  }
  assert.equal(await post({ orderId: "a" }), "200 granted");
  assert.equal(await post({ orderId: "a" }), "200 already granted");
  assert.equal(await post({ orderId: "b" }), "200 granted");
  assert.equal(await post({ orderId: "c", productId: 1 }), "422 Refused");
  assert.match(await post({ orderId: "d" }, "guessed"), /^401/);
  assert.match(await post({ orderId: "e", userId: "42" }), /^400/);
  assert.equal((await profiles.peek(42)).value.Coins, 200 + 2 * 500);
  assert.equal((await profiles.history(42)).value.length, 2);
});

test("the standalone module folds a record in Python's wasmtime", () => {
  const venv = join(repository, "target/wasmtime-venv");
  const python = join(venv, "bin/python");
  if (!existsSync(python)) run("python3", "-m", "venv", venv);
  run(python, "-m", "pip", "install", "--quiet", "wasmtime");
  const earn = { Kind: "Earn", Amount: 5, Once: "a", OnceAt: 7 };
  writeFileSync(join(cwd, "record.json"), recordOf(earn, earn, { Kind: "Other" }, { Kind: "Earn", Amount: 1 }));
  run(binary, "module", "ledger.wasm");
  const folded = run(python, join(repository, "ledger-wasm/examples/fold.py"), "ledger.wasm", "record.json");
  const state = { Gold: 106, _Received: { "o:a": 7 } };
  assert.deepEqual(JSON.parse(folded), { applied: [true, false, false, true], state });
});

test("the module is not written over a file of another kind", () => {
  writeFileSync(join(cwd, "notes.txt"), "mine");
  assert.equal(spawnSync(binary, ["module", "notes.txt"], { cwd }).status, 2);
  assert.equal(readFileSync(join(cwd, "notes.txt"), "utf8"), "mine");
});
