// A web shop's webhook that grants a product once for each order, however often the shop repeats itself.
// docs/javascript.md says how to run it.
import { createHmac, timingSafeEqual } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { Ledger, luauGame, openCloud } from "ledger-engine";

const BODY_BYTES_MAX = 4096;
/** After these, the same order may yet succeed. */
const WORTH_REPEATING = ["Unresolved", "Busy", "Closed"];

function setting(name) {
  if (!process.env[name]) throw new Error(`set ${name}`);
  return process.env[name];
}

const secret = setting("WEBHOOK_SECRET");
const game = await luauGame(await readFile(setting("LEDGER_GAME"), "utf8"));
const datastore = await openCloud({
  universe: Number(setting("ROBLOX_UNIVERSE")),
  apiKey: setting("ROBLOX_API_KEY"),
  url: setting("ROBLOX_API_URL"),
});
const profiles = await new Ledger(datastore).open(game);

function isSigned(body, signature = "") {
  const [given, expected] = [Buffer.from(signature, "hex"), createHmac("sha256", secret).update(body).digest()];
  return given.length === expected.length && timingSafeEqual(given, expected);
}

function orderIn(body) {
  try {
    const { orderId, userId, productId } = JSON.parse(body);
    const isOrder = typeof orderId === "string" && orderId && Number.isSafeInteger(userId) && userId > 0;
    return isOrder ? { orderId, userId, productId } : undefined;
  } catch {
    return undefined;
  }
}

async function grant(request) {
  if (request.method !== "POST" || request.url !== "/grant") return [404, "POST an order to /grant"];
  if (!(Number(request.headers["content-length"]) <= BODY_BYTES_MAX)) return [413, "the body must be short"];
  const body = await buffer(request);
  if (!isSigned(body, request.headers["x-signature"])) return [401, "x-signature must be the body's HMAC-SHA256"];
  const order = orderIn(body);
  if (!order) return [400, "the body must be JSON with orderId, userId and productId"];

  const fields = { ProductId: order.productId, Once: `shop/${order.orderId}` };
  const outcome = await profiles.edit(order.userId, "Receipt", fields);
  if (outcome.ok || outcome.alreadyApplied) return [200, outcome.ok ? "granted" : "already granted"];
  return [WORTH_REPEATING.includes(outcome.reason) ? 503 : 422, outcome.reason];
}

const server = createServer(async (request, response) => {
  const [status, text] = await grant(request).catch((error) => {
    console.error(error.message);
    return [500, "not granted"];
  });
  response.writeHead(status, { "content-type": "text/plain" }).end(text);
});
server.listen(Number(process.env.PORT ?? 3000), "127.0.0.1", () => {
  console.log(`http://127.0.0.1:${server.address().port}/grant`);
});
