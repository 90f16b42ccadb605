// Takes docs/inspector.png.
import { fileURLToPath } from "node:url";
import { inspectorUrl, launch } from "../tests/browser.js";

const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1360, height: 900 } });
await page.goto(inspectorUrl);
await page.locator("#report").waitFor();
await page.screenshot({ path: fileURLToPath(new URL("../../../docs/inspector.png", import.meta.url)), fullPage: true });
await browser.close();
