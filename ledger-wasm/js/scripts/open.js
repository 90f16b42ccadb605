// Opens the inspector in the default browser.
import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";

const page = fileURLToPath(new URL("../dist/inspector.html", import.meta.url));
const opener = { darwin: "open", win32: "explorer" }[process.platform] ?? "xdg-open";
console.log(`The inspector is ${page}`);
spawn(opener, [page], { stdio: "ignore", detached: true })
  .on("error", () => console.log("Open that file in a browser."))
  .unref();
