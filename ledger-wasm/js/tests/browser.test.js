import assert from "node:assert/strict";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { after, test } from "node:test";
import { inspectorUrl, launch } from "./browser.js";
import { read } from "./support.js";

const browser = await launch();
after(() => browser.close());

/** The inspector, offline. The test fails if it logs an error or asks for anything but itself. */
async function inspector(t) {
  const page = await browser.newPage({ offline: true });
  const surprises = [];
  page.on("request", (request) => request.url() !== inspectorUrl && surprises.push(request.url()));
  page.on("pageerror", (error) => surprises.push(error));
  page.on("console", (message) => surprises.push(message.text()));
  t.after(() => assert.deepEqual(surprises, []));
  await page.goto(inspectorUrl);
  await page.locator("#report").waitFor();
  return page;
}

const choose = (page, kind, contents) =>
  page.setInputFiles(`#${kind}-file`, { name: `my-${kind}`, mimeType: "text/plain", buffer: Buffer.from(contents) });
const shows = (page, selector, text) => page.locator(selector).filter({ hasText: text, visible: true }).waitFor();
const hero = read("vectors/trace-games/hero.luau");

test("the inspector opens with a sample whose ops can be stepped through", async (t) => {
  const page = await inspector(t);
  await shows(page, "#tree", "Gold 455");
  await shows(page, "#op", "Gold 575 → 455");
  await shows(page, "#size", /of the 2 MB cap.*Journal/);
  await shows(page, "#pending", /gift-17.*UTC.*auction-4.*UTC.*trade-9.*UTC/);
  await page.keyboard.press("ArrowLeft");
  await shows(page, "#op", "Parked");
  await shows(page, "#tree", "Gold 575");
  await page.click("#next-problem");
  await shows(page, "#op", "Refused: its name has already applied");
  await page.getByRole("button", { name: "Start" }).click();
  await shows(page, "#tree", /Gold 340Journal 2,400 entries$/);
});

test("the inspector shows a dropped record's text as text", async (t) => {
  const page = await inspector(t);
  const markup = "<img src=x onerror=alert(1)>";
  const record = JSON.stringify({
    Snapshot: { [markup]: `${markup}\u202E` },
    Ops: [{ Id: markup, Kind: markup, Tx: markup }],
  });
  const dataTransfer = await page.evaluateHandle(
    (files) =>
      files.reduce(
        (transfer, [name, text]) => transfer.items.add(new File([text], name)) && transfer,
        new DataTransfer(),
      ),
    [
      ["record.json", record],
      ["hero.luau", hero],
    ],
  );
  await page.dispatchEvent("body", "drop", { dataTransfer });
  await shows(page, "#tree", `${markup} "${markup}\\u202e"`);
  for (const panel of ["#ops", "#op", "#size", "#pending", "#summary"]) await shows(page, panel, markup);
  assert.equal(await page.locator("img").count(), 0);
});

test("the inspector says what is missing or wrong, shows no state meanwhile, and recovers", async (t) => {
  const page = await inspector(t);
  await choose(page, "record", '{"Ops": [');
  await shows(page, "#status", "Now add the game");
  await choose(page, "game", "return {");
  await shows(page, "#status", /^my-game: .*Expected/);
  await choose(page, "game", hero);
  await shows(page, "#status", /^my-record: /);
  assert.equal(await page.locator("#report").isVisible(), false);
  await choose(page, "record", Buffer.from('\uFEFF{"Snapshot": {"Gold": 7}, "Ops": []}\r\n', "utf16le"));
  await shows(page, "#tree", "Gold 7");
});

for (const [record, game, size] of [
  ["large", "homestead", "1,910,363 bytes"],
  ["bookings", "boxoffice", "1,648,864 bytes"],
]) {
  test(`the inspector builds only what is on show of the ${record} workload`, async (t) => {
    const page = await inspector(t);
    await choose(page, "game", read(`benches/workloads/games/${game}.luau`));
    await shows(page, "#status", "Now add a record");
    const started = performance.now();
    await choose(page, "record", read(`benches/workloads/records/${record}.json`));
    await shows(page, "#size", size);
    const opened = performance.now() - started;
    const step = await page.evaluate(() => {
      const before = performance.now();
      for (let count = 0; count < 10; count++) document.getElementById("back").click();
      return (performance.now() - before) / 10;
    });
    t.diagnostic(`opened in ${opened.toFixed(0)} ms, ${step.toFixed(0)} ms a step`);
    await shows(page, "#position", "502 of 512");
    assert.ok((await page.locator("*").count()) < 3000);
  });
}

test("the package runs a store in a browser, with no bundler", async (t) => {
  const files = new Set(["/index.js", "/files.browser.js", "/ledger.wasm", "/luau.wasm"]);
  const server = createServer(async ({ url }, response) => {
    response.setHeader("content-type", url.endsWith(".js") ? "text/javascript" : "text/html");
    const home = '<script type="importmap">{"imports": {"#files": "/files.browser.js"}}</script>';
    response.end(files.has(url) ? await readFile(new URL(`../dist${url}`, import.meta.url)) : home);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const page = await browser.newPage();
  await page.goto(`http://127.0.0.1:${server.address().port}/`);
  const gold = await page.evaluate(async (source) => {
    const { Ledger, luauGame, memoryDatastore } = await import("/index.js");
    const store = await new Ledger(memoryDatastore()).open(await luauGame(source));
    await store.transfer(1, 2, 30);
    return (await store.peek(2)).value.Gold;
  }, hero);
  assert.equal(gold, 130);
});
