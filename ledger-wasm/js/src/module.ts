// Loads the WebAssembly module, and asks it for the words of its messages.
import { ledgerBinary } from "./binaries.ts";
import initialise, { describe } from "./generated/ledger.js";
import * as messages from "./generated/messages.ts";
import { encoded, type Writer } from "./wire/postcard.ts";

/** Runs `load` at the first call, and again only if it failed. */
export function once<T>(load: () => Promise<T>): () => Promise<T> {
  let loading: Promise<T> | undefined;
  return () =>
    (loading ??= load().catch((error: unknown) => {
      loading = undefined;
      throw error;
    }));
}

export const loadModule = once(async () => initialise({ module_or_path: await ledgerBinary() }));

function wordsFor<T>(name: string, write: (writer: Writer, value: T) => void): (value: T) => string {
  return (value) => encoded(write, value, (bytes) => describe(name, bytes) ?? name);
}

export const words = {
  error: wordsFor("CoreError", messages.writeCoreError),
  heldBack: wordsFor("HeldBack", messages.writeHeldBack),
  notice: wordsFor("Notice", messages.writeNotice),
  obstacle: wordsFor("Obstacle", messages.writeObstacle),
  refusal: wordsFor("Refusal", messages.writeRefusal),
  unstorable: wordsFor("Unstorable", messages.writeUnstorable),
  warning: wordsFor("Warning", messages.writeWarning),
};
