// Lets `npm pack` and `npm test` work in a fresh clone.
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";

// The flags undo those that `npm pack --dry-run` and NODE_ENV=production would pass down.
if (!existsSync("node_modules")) execSync("npm ci --include=dev --no-dry-run", { stdio: ["ignore", 2, 2] });
