import assert from "node:assert/strict";
import { test } from "node:test";
import { runInThisContext } from "node:vm";
import { compact, decode, defineGame, encode, fold, measure } from "ledger-engine";
import { load, names } from "../bench/load.js";
import { bank, comparable, recordOf } from "./support.js";

const gameWith = (reducer, more) => defineGame({ ...bank, reducer, ...more });
const earn = { Kind: "Earn", Amount: 5 };

test("a JavaScript reducer folds and compacts each workload as its Luau does", async () => {
  for (const name of names) {
    const { record, measure: bytes, luau, javascript } = await load(name);
    const folded = await fold(javascript, record);
    assert.equal(folded.bytes, bytes);
    assert.deepEqual(comparable(folded), comparable(await fold(luau, record)));
    const [ours, theirs] = [await compact(javascript, record), await compact(luau, record)];
    assert.deepEqual(JSON.parse(ours.text), JSON.parse(theirs.text));
  }
});

test("an op is refused when the reducer throws, gives nothing or writes to its state at any depth", async () => {
  const game = gameWith((state, op) => {
    if (op.Kind === "Throw") throw new Error("no");
    if (op.Kind === "Top") state.Gold = 0;
    if (op.Kind === "Deep") state.Items.box.inner.push(1);
    if (op.Kind === "Box") return { ...state, Items: Object.freeze({ box: Object.freeze({ inner: [] }) }) };
    return ["Top", "Deep"].includes(op.Kind) ? state : bank.reducer(state, op);
  });
  const ops = ["Throw", "Unknown", "Top", "Box", "Deep"].map((Kind) => ({ Kind }));
  const { state, applied, warnings } = await fold(game, recordOf(...ops, earn));
  assert.deepEqual(applied, [false, false, false, true, false, true]);
  assert.deepEqual(state, { Gold: 105, Items: { box: { inner: [] } }, Log: [] });
  assert.match(warnings[0], /threw: no/);
});

test("a reducer outside strict mode, whose writes would be ignored, is turned down in every form", async () => {
  for (const source of [
    "function (state, op) { state.Gold += op.Amount; return state; }",
    "(state, { Amount }) => { state.Gold += Amount; return state; }",
    "{ reducer(state, op) { const { Amount } = { ...op }; state.Gold += Amount; return state; } }.reducer",
  ]) {
    assert.throws(() => gameWith(runInThisContext(`(${source})`)), { code: "Misuse", message: /"use strict"/ });
    const strict = gameWith(runInThisContext(`"use strict"; (${source})`));
    assert.deepEqual((await fold(strict, recordOf(earn))).applied, [false]);
  }
  assert.equal(typeof new Error("traces are text again").stack, "string");
});

test("a reducer that cannot run here fails the call, and refuses nothing", async () => {
  const endless = () => 1 + endless();
  for (const reducer of [async (state) => state, endless, () => Vector3.zero]) {
    await assert.rejects(fold(gameWith(reducer), recordOf(earn)), { code: "Halted" });
  }
});

test("stored keys such as __proto__ stay data", async () => {
  const hostile = '{"__proto__":{"polluted":1},"constructor":2,"length":3}';
  const record = `{"Snapshot":{"__proto__":{"Gold":7},"Items":${hostile}},"Ops":[{"Id":"a","Kind":"Keep","Name":"x","Value":${hostile}}]}`;
  const game = defineGame(bank);
  const { state } = await fold(game, record);
  assert.equal(state.Gold, 100);
  assert.deepEqual(Object.keys(state.Items.x), ["__proto__", "constructor", "length"]);
  assert.equal(state.Items.polluted ?? {}.polluted, undefined);
  assert.deepEqual(JSON.parse((await compact(game, record)).text).Snapshot, JSON.parse(JSON.stringify(state)));
});

test("an empty table is an object where the default has one", async () => {
  const { state } = await fold(defineGame(bank), '{"Snapshot":{"Gold":1,"Items":[],"Log":{}},"Ops":[]}');
  assert.deepEqual(state, { Gold: 1, Items: {}, Log: [] });
});

test("a reducer sees the books, and a copy that it keeps of one never changes", async () => {
  const game = gameWith((state, op) => (op.Kind === "Copy" ? { ...state, Items: state._Received } : { ...state }));
  const named = (Once) => ({ Kind: "Same", Once, OnceAt: 1 });
  const { state } = await fold(game, recordOf(named("a"), named("b"), { Kind: "Copy" }, named("c"), named("d")));
  assert.deepEqual(Object.keys(state.Items), ["o:a", "o:b"]);
  assert.deepEqual(Object.keys(state._Received).toSorted(), ["o:a", "o:b", "o:c", "o:d"]);
});

test("a reducer may copy its whole state with structuredClone", async () => {
  const game = gameWith((state, op) => Object.assign(structuredClone(state), { Gold: state.Gold + op.Amount }));
  const ops = ["a", "b", "a", "c"].map((Once) => ({ ...earn, Once, OnceAt: 1 }));
  const { state, applied } = await fold(game, recordOf(...ops));
  assert.deepEqual([state.Gold, applied], [115, [true, true, false, true]]);
});

test("migrations bring a snapshot up to date, and a failed one gives no state", async () => {
  const record = '{"Version":0,"Snapshot":{"Coins":3},"Ops":[]}';
  const migrated = await fold(gameWith(bank.reducer, { migrations: [(old) => ({ Gold: old.Coins * 2 })] }), record);
  assert.deepEqual(migrated.state, { Gold: 6, Items: {}, Log: [] });
  await assert.rejects(fold(gameWith(bank.reducer, { migrations: [() => {}] }), record), { code: "Migration" });
});

test("what a datastore cannot hold is reported, never dropped or mended", async () => {
  const loop = {};
  loop.self = loop;
  const named = Object.assign([1], { name: 2 });
  for (const value of [
    new Date(),
    new Map(),
    () => {},
    1n,
    Number.NaN,
    "\ud800",
    Array(3),
    [1, null, 2],
    named,
    loop,
  ]) {
    for (const call of [measure, encode]) {
      await assert.rejects(call({ value }), { code: "Misuse", message: /cannot be stored/ });
    }
    const folded = await fold(
      gameWith((state) => ({ ...state, value })),
      recordOf(earn),
    );
    assert.deepEqual([folded.bytes, typeof folded.unstorable], [null, "string"]);
  }
});

test("buffers and all text survive being stored", async () => {
  const value = { blob: new Uint8Array([0, 255, 7]), texts: ["", "\uFEFFé😀\0", "x".repeat(47), "é".repeat(5000)] };
  assert.deepEqual(await decode(await encode(value)), value);
});

test("bad input gets a clear error, and leaves the module usable", async () => {
  const game = defineGame(bank);
  await assert.rejects(fold(game, '{"Ops": ['), { code: "Json" });
  await assert.rejects(fold(game, "[".repeat(100_000)), { code: "Json" });
  await assert.rejects(fold(game, '"text"'), { code: "NotARecord" });
  await assert.rejects(fold(game, { Ops: [] }), { code: "Misuse", message: /record must be the stored JSON text/ });
  await assert.rejects(fold(bank, "{}"), { code: "Misuse", message: /game must be/ });
  await assert.rejects(fold(defineGame({ ...bank, balance: "Gems" }), "{}"), { code: "Misuse", message: /Gems/ });
  assert.throws(() => defineGame({ ...bank, Balance: "Gold" }), { code: "Misuse", message: /"Balance"/ });
  assert.equal((await fold(game, `\uFEFF${recordOf(earn)}\r\n`)).state.Gold, 105);
});

test("the books outlast a reducer that drops them", async () => {
  const game = gameWith((state) => ({ Gold: state.Gold + ("_Received" in state ? 1 : 0) }));
  const { state } = await fold(game, recordOf({ Kind: "Go", Once: "a", OnceAt: 1 }, { Kind: "Go" }, { Kind: "Go" }));
  assert.deepEqual(state, { Gold: 102, _Received: { "o:a": 1 } });
});
