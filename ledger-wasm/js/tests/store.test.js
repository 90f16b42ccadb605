import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { defineGame, Ledger, LedgerError, memoryDatastore } from "ledger-engine";
import { bank, recordOf, stoppedClock } from "./support.js";

const open = (datastore, options) =>
  new Ledger(datastore, { clock: stoppedClock(), ...options }).open(defineGame(bank));
const place = { datastore: "Bank", key: "1" };

/** The caller's own datastore: only the three methods that are needed, and live since it does not say otherwise. */
function ownDatastore(text) {
  const { read, write, remove } = memoryDatastore();
  if (text) write(place, text, undefined);
  return { read: async (at) => read(at), write: async (...given) => write(...given), remove };
}

test("an outcome has a value, or a reason and a cause", async () => {
  const store = await open(memoryDatastore());
  const fields = { Name: "map", Value: new Uint8Array([1, 2]), Once: "gift" };
  assert.equal((await store.edit(1, "Keep", fields)).ok, true);
  const [again, refused] = [await store.edit(1, "Keep", fields), await store.edit(1, "Spend", { Amount: 101 })];
  assert.deepEqual(
    [again.reason, again.alreadyApplied, refused.reason, refused.alreadyApplied],
    ["Refused", true, "Refused", false],
  );
  assert.match(refused.cause, /reducer/);
  assert.equal((await store.edit(1, "Keep", { Name: "when", Value: new Date() })).reason, "Invalid");
  assert.deepEqual((await store.peek(1)).value.Items, { map: new Uint8Array([1, 2]) });
  const [version] = (await store.history(1)).value;
  assert.equal((await store.storedVersion(1, version.id)).value, (await store.stored(1)).value.text);
  assert.equal((await store.compact(1)).ok, true);
  assert.deepEqual((await store.peekVersion(1, version.id)).value, (await store.peek(1)).value);
});

test("a bad argument rejects, and changes nothing", async () => {
  const datastore = memoryDatastore();
  const store = await open(datastore);
  for (const call of [
    () => store.peek("1"),
    () => store.edit(Number("9007199254740993"), "Earn", { Amount: 1 }),
    () => store.peek(undefined),
    () => store.edit(1.5, "Earn"),
    () => store.edit(1, 7),
    () => store.transfer(1, 2, "5"),
    () => store.transfer(1, 2, 5, "order-1"),
    () => store.transfer(1, 2, 5, { Id: "order-1" }),
    () => store.tx("t", [{ userId: 1, kind: "Earn" }]),
  ]) {
    await assert.rejects(call(), { name: "LedgerError", code: "Misuse" });
  }
  assert.deepEqual(datastore.listKeys("Bank", undefined, 10).keys, []);
  assert.equal((await store.transfer(1, 2, 5, { id: "order-1" })).id, "order-1");
});

test("a leg on another ledger's store is not taken for this ledger's store of that name", async () => {
  const [ours, theirs] = [await open(memoryDatastore()), await open(memoryDatastore())];
  const legs = (store) => [
    { key: 1, kind: "Spend", fields: { Amount: 5 } },
    { store, key: 2, kind: "Earn", fields: { Amount: 5 } },
  ];
  await assert.rejects(ours.tx("trade", legs(theirs)), { code: "Misuse", message: /another Ledger/ });
  assert.equal((await ours.tx("trade", legs(ours))).ok, true);
});

test("two servers that write one key at once lose no op", async () => {
  const datastore = memoryDatastore();
  const stores = [await open(datastore), await open(datastore)];
  const outcomes = await Promise.all(
    Array.from({ length: 40 }, (_, n) => stores[n % 2].edit(1, "Earn", { Amount: 1 })),
  );
  assert.ok(outcomes.every((outcome) => outcome.ok));
  assert.equal((await stores[0].peek(1)).value.Gold, 140);
});

test("a session queues ops, tells its observers, and is saved on closing", async () => {
  const datastore = memoryDatastore();
  const ledger = new Ledger(datastore, { clock: stoppedClock() });
  const store = await ledger.open(defineGame(bank));
  const session = (await store.load(1)).value;
  const seen = [];
  const stop = (await session.observe((state) => seen.push(state.Gold))).value;
  await session.apply("Earn", { Amount: 1 });
  await stop();
  await (await store.find(1)).apply("Earn", { Amount: 2 });
  assert.deepEqual([seen, (await session.get()).value.Gold], [[101], 103]);
  assert.equal((await ledger.close()).ok, true);
  assert.equal((await (await open(datastore)).peek(1)).value.Gold, 103);
});

test("a live datastore is written only beside a known Ledger, and then only appended to", async () => {
  const datastore = ownDatastore(recordOf(...Array.from({ length: 600 }, () => ({ Kind: "Earn", Amount: 1 }))));
  const opCount = async () => JSON.parse((await datastore.read(place)).text).Ops.length;
  const unversioned = await open(datastore);
  assert.equal((await unversioned.peek(1)).value.Gold, 700);
  await assert.rejects(unversioned.edit(1, "Earn", { Amount: 1 }), { code: "Misuse", message: /version/ });
  await (await open(datastore, { ledgerVersion: "4.0.6" })).edit(1, "Earn", { Amount: 1 });
  assert.equal(await opCount(), 601);
  await (await open(datastore, { ledgerVersion: "4.0.6", compact: true })).edit(1, "Earn", { Amount: 1 });
  assert.ok((await opCount()) < 2);
});

test("a datastore that fails, turns us down or answers nonsense never hangs a call", async () => {
  const over = (methods) => open({ ...ownDatastore(), ...methods }, { ledgerVersion: "4.0.6" });
  const down = await over({ write: () => Promise.reject(new Error("down")) });
  assert.equal((await down.edit(1, "Earn", { Amount: 1 })).reason, "Unresolved");
  const denied = await over({ read: () => Promise.reject(new LedgerError("Rejected", "bad password")) });
  await assert.rejects(denied.peek(1), { code: "Rejected", message: /bad password/ });
  await assert.rejects((await over({ read: () => "{}" })).peek(1), { code: "Rejected", message: /Datastore type/ });
  await assert.rejects(down.history(1), { code: "Rejected", message: /listVersions/ });
});

test("Node waits for a call that pauses to try again, and then exits by itself", () => {
  const script = `
    import { defineGame, Ledger, memoryDatastore } from "ledger-engine";
    const datastore = memoryDatastore();
    let tries = 0;
    const read = (place) => (tries++ === 0 ? Promise.reject(new Error("down")) : datastore.read(place));
    const store = await new Ledger({ ...datastore, read }).open(defineGame({ name: "a", default: {}, reducer: (s) => s }));
    console.log((await store.edit(1, "Any")).ok, tries > 1);`;
  const options = { encoding: "utf8", timeout: 20_000, cwd: new URL(".", import.meta.url) };
  assert.equal(execFileSync(process.execPath, ["--input-type=module", "--eval", script], options), "true true\n");
});
