// Takes the place of src/binaries.ts, since a page opened from a file can fetch nothing.
import ledger from "../src/generated/ledger_bg.wasm?bytes";
import luau from "../src/generated/luau.wasm?bytes";

export const ledgerBinary = () => Promise.resolve(ledger);
export const luauBinary = () => Promise.resolve(luau);
