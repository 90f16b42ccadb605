// Builds dist/ from src/ and inspector/.
import { createHash } from "node:crypto";
import { copyFile, readFile, rm, writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { build } from "esbuild";

const common = { bundle: true, target: "es2025", loader: { ".luau": "text" }, logLevel: "warning" };

await rm("dist", { recursive: true, force: true });
await build({
  ...common,
  entryPoints: ["src/index.ts"],
  format: "esm",
  external: ["#files"],
  tsconfigRaw: {},
  outdir: "dist",
});
await build({ entryPoints: ["src/files.node.ts", "src/files.browser.ts"], format: "esm", outdir: "dist" });
await copyFile("src/generated/ledger_bg.wasm", "dist/ledger.wasm");
await copyFile("src/generated/luau.wasm", "dist/luau.wasm");
await copyFile("node_modules/luau-web/LICENSE", "dist/luau-web.LICENSE");

const embedBinaries = {
  name: "embed binaries",
  setup: ({ onResolve }) =>
    onResolve({ filter: /\/binaries\.ts$/ }, () => ({ path: resolve("inspector/binaries.ts") })),
};
const page = await build({
  ...common,
  entryPoints: ["inspector/main.ts", "inspector/style.css"],
  loader: { ...common.loader, ".wasm": "binary" },
  plugins: [embedBinaries],
  minify: true,
  write: false,
  outdir: "unused",
});
const [script, style] = page.outputFiles.map((file) => file.text);
const hash = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
// The browser itself holds the page to sending nothing, and to running no script but this one.
const policy = `default-src 'none'; script-src ${hash(script)} 'wasm-unsafe-eval'; style-src ${hash(style)}; img-src data:`;
const html = (await readFile("inspector/index.html", "utf8"))
  .replace("{{policy}}", policy)
  .replace("<!-- style -->", () => `<style>${style}</style>`)
  .replace("<!-- script -->", () => `<script>${script}</script>`);
await writeFile("dist/inspector.html", html);
