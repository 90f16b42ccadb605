// Takes docs/inspector.png.
import { join } from "node:path";
import { inspectorUrl, launch } from "../tests/browser.js";

const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1360, height: 900 } });
await page.goto(inspectorUrl);
await page.locator("#report").waitFor();
await page.screenshot({ path: join(import.meta.dirname, "../../../docs/inspector.png"), fullPage: true });
await browser.close();
