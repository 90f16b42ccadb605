import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { inspect } from "node:util";
import { openCloud } from "ledger-engine";

const apiKey = "secret/key";
const place = { datastore: "Bank", key: "a b/c" };

async function cloudAnswering(t, answer, options) {
  const requests = [];
  const server = createServer((request, response) => answer(response, requests.push(request)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  return { requests, cloud: await openCloud({ universe: 7, apiKey: ` ${apiKey}\n`, url, ...options }) };
}

test("a request carries the key, which no error shows even if the server repeats it", async (t) => {
  const body = String.raw`{"message": "bad key secret\/key"}`;
  const { cloud, requests } = await cloudAnswering(t, (response) => response.writeHead(401).end(body));
  const error = await cloud.read(place).catch((thrown) => thrown);
  assert.equal(error.code, "Rejected");
  assert.match(error.message, /bad key \[API key\]/);
  assert.doesNotMatch(inspect([error, cloud], { depth: null, showHidden: true }), /secret/);
  assert.equal(requests[0].headers["x-api-key"], apiKey);
  assert.match(requests[0].url, /^\/cloud\/v2\/universes\/7\/data-stores\/Bank\/.*a%20b%2Fc/);
});

test("a redirect is not followed", async (t) => {
  const { cloud, requests } = await cloudAnswering(t, (response) => response.writeHead(307, { location: "/on" }).end());
  await assert.rejects(cloud.read(place), { code: "Rejected", message: /redirects/ });
  assert.equal(requests.length, 1);
});

test("a reply that stalls is given up on", async (t) => {
  const { cloud } = await cloudAnswering(t, (response) => response.write("{"), { timeoutSeconds: 1 });
  await assert.rejects(cloud.read(place), { name: "Error", message: /no reply from/ });
});

test("a throttled request is sent again", async (t) => {
  const { cloud, requests } = await cloudAnswering(t, (response, count) =>
    response.writeHead(count === 1 ? 429 : 403).end(),
  );
  await assert.rejects(cloud.read(place), { code: "Rejected", message: /permission/ });
  assert.equal(requests.length, 2);
});

test("options that could not work, or would expose the key, are refused before anything is sent", async () => {
  const options = { universe: 7, apiKey, url: "http://127.0.0.1:1" };
  for (const wrong of [
    { url: "http://example.invalid" },
    { apiKey: undefined },
    { apiKey: '"a"' },
    { universe: "7" },
    { universe: 0 },
  ]) {
    await assert.rejects(openCloud({ ...options, ...wrong }), { code: "Misuse" });
  }
});
