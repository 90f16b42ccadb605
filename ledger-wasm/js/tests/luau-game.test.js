import assert from "node:assert/strict";
import { test } from "node:test";
import { fold, Ledger, luauGame, memoryDatastore } from "ledger-engine";
import { recordOf, stoppedClock } from "./support.js";

/** A game whose op `Try` runs `body` under pcall, and whose every op counts. */
const source = (body) => `return { Name = "Trial", Default = { Count = 0 }, Reducer = function(state, op)
  local new = table.clone(state)
  new.Count += 1
  if op.Kind == "Try" then pcall(function() ${body} end) end
  return new
end }`;
const [trial, plain] = [recordOf({ Kind: "Try" }), recordOf({ Kind: "Plain" })];

for (const [what, body, message] of [
  ["an endless loop", "while true do end", /time limit/],
  ["an endless pattern match", 'string.find(string.rep("a", 5000), "a*a*a*a*a*b")', /time limit/],
  ["a huge allocation", "buffer.create(2 ^ 29)", /memory limit/],
  ["a protected metatable", "new.Bag = setmetatable({}, { __metatable = false })", /protected metatable/],
  ["a global that only Roblox has", "return Vector3.new(1, 2, 3)", /game\.luau:4: the game uses Vector3/],
  ["one of Roblox's rarer globals", "return Stats()", /the game uses Stats/],
  ["a function that only Roblox has", 'return utf8.graphemes("a")', /the game uses utf8\.graphemes/],
]) {
  test(`${what} fails the call even under pcall, and the game works afterwards`, async () => {
    const game = await luauGame(source(body), { timeLimitSeconds: 0.5, memoryLimitMegabytes: 128 });
    await assert.rejects(fold(game, trial), { code: "Halted", message });
    assert.deepEqual((await fold(game, plain)).state, { Count: 1 });
  });
}

test("a store outlives a VM that had to be stopped, and so do the ops that a session had queued", async () => {
  const game = await luauGame(source("buffer.create(2 ^ 29)"), { memoryLimitMegabytes: 128 });
  const ledger = new Ledger(memoryDatastore(), { clock: stoppedClock() });
  const store = await ledger.open(game);
  await store.edit(1, "Plain");
  const session = (await store.load(2)).value;
  await session.apply("Plain");
  await assert.rejects(store.edit(1, "Try"), { code: "Halted" });
  assert.equal((await store.edit(1, "Plain")).ok, true);
  assert.deepEqual((await store.peek(1)).value, { Count: 2 });
  await assert.rejects(session.apply("Plain"), { code: "Halted", message: /lost/ });
  assert.equal((await store.unload(2)).ok, true);
  assert.deepEqual((await store.peek(2)).value, { Count: 1 });
  await ledger.close();
});

test("a reducer sees each delivery between its ops, also once the balance is no number", async () => {
  const game = await luauGame(`return { Name = "Bank", Balance = "Gold", Default = { Gold = 0.1, Saw = "" },
    Reducer = function(state, op)
      assert(table.isfrozen(state))
      local saw = state.Saw .. " " .. state.Gold .. "/" .. tostring(state._Received["t:b"])
      return { Gold = op.Gold or state.Gold, Saw = saw }
    end }`);
  const deliver = (Tid, Amount) => ({ Kind: "__TransferDeliver", Tid, Amount, At: 5 });
  const look = { Kind: "Look" };
  const ops = [look, deliver("a", 0.2), deliver("b", 0.3), { ...look, Gold: "7" }, deliver("c", 1), look];
  const record = { ...JSON.parse(recordOf(...ops)), Snapshot: { _Received: { "o:old": true } } };
  const { state } = await fold(game, JSON.stringify(record));
  assert.equal(state.Saw, " 0.1/nil 0.6000000000000001/5 8/5");
  assert.deepEqual(Object.keys(state._Received).toSorted(), ["o:old", "t:a", "t:b", "t:c"]);
});

test("a reducer may use the profiler, print, and write to its own globals", async () => {
  const game = await luauGame(source('debug.profilebegin("op") warn("a") _G.Rate = 2 new.Rate = _G.Rate'));
  assert.equal((await fold(game, trial)).state.Rate, 2);
});

test("dates are in UTC, as on a Roblox server", async () => {
  const game = await luauGame(source('new.Day = os.date("%Y-%m-%d %H:%M %j %a", 1800000000)'));
  assert.equal((await fold(game, trial)).state.Day, "2027-01-15 08:00 015 Fri");
});

test("strings of several megabytes go in and come out", async () => {
  const Text = "é\0".repeat(600_000);
  const { state } = await fold(await luauGame(source("")), JSON.stringify({ Snapshot: { Text }, Ops: [] }));
  assert.ok(state.Text === Text);
});

test("a source that is not a game gets an error that says why", async () => {
  for (const [text, message] of [
    ["", /must be the table that Ledger\.New takes/],
    ["return {", /mine\.luau:\d: Expected/],
    ['error("broken")', /mine\.luau:1: broken/],
    ['return { Name = "a", Default = {} }', /Reducer must be a function/],
    ['return { Name = "a", Default = { _x = 1 }, Reducer = print }', /"_x"/],
    ["local Items = require(script.Items)", /ledger bundle/],
    ["r\0e\0t\0", /UTF-8/],
  ]) {
    await assert.rejects(luauGame(text, { fileName: "mine.luau" }), { code: "Misuse", message });
  }
  await assert.rejects(luauGame("while true do end", { timeLimitSeconds: 0.1 }), { code: "Halted" });
});

test("a source loads with a byte order mark and Windows line endings, and gives its Ledger version", async () => {
  const game = await luauGame(
    `\uFEFF${source("").replace("Name", 'LedgerVersion = "4.0.6", Name').replaceAll("\n", "\r\n")}`,
  );
  assert.deepEqual([game.name, game.ledgerVersion, game.default], ["Trial", "4.0.6", { Count: 0 }]);
});

const named = (Once, Kind = "Plain") => ({ Kind, Once, OnceAt: 1 });
const keeping = recordOf(named("a"), named("b"), named("c", "Try"), named("d"), named("e"));

for (const [keep, kept] of [
  ["new.Kept = state._Received", (state) => state.Kept],
  ["new.Kept = table.freeze({ Deep = { state._Received } })", (state) => state.Kept.Deep[0]],
  ["new.Kept = state", (state) => state.Kept._Received],
  ["new.Kept = table.clone(state)", (state) => state.Kept._Received],
  ["new.Kept = state._Received new._Received = nil", (state) => state.Kept],
  ["op.Kept = state._Received new.Kept = op", (state) => state.Kept.Kept],
]) {
  test(`after ${keep}, the book that was kept never changes`, async () => {
    const { state } = await fold(await luauGame(source(keep)), keeping);
    assert.deepEqual([kept(state), Object.keys(state._Received).length], [{ "o:a": 1, "o:b": 1 }, 5]);
  });
}

test("a book that is returned as the state keeps what it held then", async () => {
  const game = await luauGame(source("op.Edited = true new = state._Received"));
  const { state } = await fold(game, recordOf(named("a"), named("b"), named("c", "Try")));
  assert.deepEqual(state, { "o:a": 1, "o:b": 1, _Received: { "o:a": 1, "o:b": 1, "o:c": 1 } });
});

test("a reducer finds each earlier name in a book that is frozen", async () => {
  const look = "new[op.Once] = { state._Received['o:' .. op.After] or false, table.isfrozen(state._Received) }";
  const ops = [..."bcd"].map((name, index) => ({ ...named(name, "Try"), After: "abc"[index] }));
  const { state } = await fold(await luauGame(source(look)), recordOf(named("a"), ...ops));
  for (const name of "bcd") assert.deepEqual(state[name], [1, true]);
});

test("the books outlast a reducer that drops them", async () => {
  const game = await luauGame(source("new = { Count = new.Count }"));
  const { state } = await fold(game, recordOf(named("a"), named("b", "Try"), { Kind: "Try" }, named("a")));
  assert.deepEqual(state, { Count: 3, _Received: { "o:a": 1, "o:b": 1 } });
});

test("a reducer that yielded cannot be resumed by a later op", async () => {
  const body = `if _G.Waiting then new.Resumed = coroutine.resume(_G.Waiting) return end
    _G.Waiting = coroutine.running() coroutine.yield()`;
  const { state, applied } = await fold(await luauGame(source(body)), recordOf({ Kind: "Try" }, { Kind: "Try" }));
  assert.deepEqual([applied, state.Resumed], [[false, true], false]);
});

test("a game that replaces the standard globals does not disturb its host", async () => {
  const names = "assert buffer coroutine error getmetatable math next rawequal rawget rawset string tostring type";
  const body = `local globals = getfenv() for name in ("${names}"):gmatch("%a+") do globals[name] = false end`;
  const { state } = await fold(await luauGame(source(`${body} new.Text = ("x"):rep(9999)`)), keeping);
  assert.deepEqual([state.Count, state.Text.length, Object.keys(state._Received).length], [5, 9999, 5]);
});

test("a table that says it equals the one before it is still frozen, and a book in it still kept", async () => {
  const body = `_G.Alike = _G.Alike or { __eq = function() return true end }
    if op.Once == "e" then new.Kept, new.Frozen, new.Box = state.Box[1], table.isfrozen(state.Box), nil
    else new.Box = setmetatable({ op.Once == "c" and state._Received }, _G.Alike) end`;
  const ops = recordOf(named("a"), named("b", "Try"), named("c", "Try"), named("d"), named("e", "Try"));
  const { state } = await fold(await luauGame(source(body)), ops);
  assert.deepEqual([state.Kept, state.Frozen], [{ "o:a": 1, "o:b": 1 }, true]);
});
