// Bundlers find a file only in this literal form of `new URL`.
import { readPackageFile } from "#files";

export const ledgerBinary = () => readPackageFile(new URL("./ledger.wasm", import.meta.url));
export const luauBinary = () => readPackageFile(new URL("./luau.wasm", import.meta.url));
