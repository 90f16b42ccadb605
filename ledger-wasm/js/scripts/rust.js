// Fills src/generated with what comes from Rust: the module and its bindings, the messages' codec, the Luau VM,
// and the list of Roblox's globals.
import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const TARGET = "wasm32-unknown-unknown";
const workspace = join(import.meta.dirname, "../../..");
const targets = join(workspace, "target");

function run(program, words, env = {}) {
  // Whatever a script prints would be mixed into the output of `npm pack`.
  execFileSync(program, words, { cwd: workspace, stdio: ["ignore", 2, 2], env: { ...process.env, ...env } });
}

/** The same build as in host-harness/build.rs, so this is the module that wasmtime runs. */
function buildModule() {
  const libraries = execFileSync("rustc", ["--print", "target-libdir", "--target", TARGET], { encoding: "utf8" });
  if (!existsSync(libraries.trim())) run("rustup", ["target", "add", TARGET]);
  run("cargo", ["module", "--profile", "module", "--target-dir", join(targets, "module")], {
    CARGO_ENCODED_RUSTFLAGS: undefined,
    RUSTFLAGS: undefined,
  });
  return join(targets, "module", TARGET, "module", "ledger_wasm.wasm");
}

/** luau-web holds its VM inside a script, which is run here only until it hands over the bytes. */
async function unpackLuau() {
  const { default: start } = await import("../node_modules/luau-web/src/lib/Luau.Web.JSPI.js");
  const { instantiate } = WebAssembly;
  const bytes = await new Promise((resolve, reject) => {
    WebAssembly.instantiate = (binary) => new Promise(() => resolve(binary));
    start().catch(reject);
  });
  WebAssembly.instantiate = instantiate;
  const path = join(targets, "tool", "luau-web.wasm");
  mkdirSync(join(targets, "tool"), { recursive: true });
  writeFileSync(path, bytes);
  return path;
}

const out = join(import.meta.dirname, "../src/generated");
const tool = ["run", "--manifest-path", "ledger-wasm/tool/Cargo.toml", "--target-dir", join(targets, "tool")];
run("cargo", [...tool, "--", buildModule(), await unpackLuau(), out]);
copyFileSync(join(workspace, "host-harness/src/luau/roblox/globals.json"), join(out, "globals.json"));
