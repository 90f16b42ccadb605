// Opens the inspector in the default browser.
import { spawn } from "node:child_process";
import { join } from "node:path";

const page = join(import.meta.dirname, "../dist/inspector.html");
const opener = { darwin: "open", win32: "explorer" }[process.platform] ?? "xdg-open";
console.log(`The inspector is ${page}`);
spawn(opener, [page], { stdio: "ignore", detached: true })
  .on("error", () => console.log("Open that file in a browser."))
  .unref();
