// Builds dist/ from src/ and inspector/.
import { copyFile, readFile, writeFile } from "node:fs/promises";
import { build } from "esbuild";

const common = { bundle: true, target: "es2023", loader: { ".luau": "text" }, logLevel: "warning" };

await build({ ...common, entryPoints: ["src/index.ts"], format: "esm", external: ["#files"], tsconfigRaw: {}, outdir: "dist" });
await build({ entryPoints: ["src/files.node.ts", "src/files.browser.ts"], format: "esm", outdir: "dist" });
await copyFile("src/generated/ledger_bg.wasm", "dist/ledger.wasm");
await copyFile("src/generated/luau.wasm", "dist/luau.wasm");
await copyFile("node_modules/luau-web/LICENSE", "dist/luau-web.LICENSE");
