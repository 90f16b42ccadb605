// Takes a record and a game from the reader, and shows what the module makes of them.
import { messageOf } from "../src/error.ts";
import { explain } from "../src/fold.ts";
import type { Game } from "../src/game.ts";
import { TEXT_BYTES_MAX } from "../src/generated/limits.ts";
import { luauGame } from "../src/luau/game.ts";
import { byId, count, fill, visible } from "./dom.ts";
import { showPending, showSize, showSummary } from "./panels.ts";
import { sampleGame, sampleRecord } from "./sample.ts";
import { showTimeline } from "./timeline.ts";

type Kind = "record" | "game";

const sample = {
  record: new File([sampleRecord()], "Sample"),
  game: new File([sampleGame], "Sample"),
};
const chosen: Partial<Record<Kind, File>> = {};
const games = new WeakMap<File, Game>();
let latest = 0;

async function textOf(file: File): Promise<string> {
  if (file.size > TEXT_BYTES_MAX) throw new Error(`it is over the limit of ${count(TEXT_BYTES_MAX, "byte")}`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  // PowerShell's `>` saves UTF-16.
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.subarray(0, 2).join()] ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new Error("it is not UTF-8 text");
  }
}

/** Nothing of an earlier record stays on show beside a message. */
function say(message: string, className = ""): void {
  Object.assign(byId("status"), { textContent: visible(message), className, hidden: message === "" });
  byId("report").hidden = message !== "";
}

async function refresh(): Promise<void> {
  const turn = ++latest;
  // A real record folded through the sample's reducer would show a wrong state.
  const { record, game }: typeof chosen = (chosen.record ?? chosen.game) ? chosen : sample;
  fill("record-name", visible(record?.name ?? "Choose a file"));
  fill("game-name", visible(game?.name ?? "Choose a file"));
  if (!game)
    return say("Now add the game: a .luau file that returns the table Ledger.New takes, as ledger bundle writes.");
  let reading = game;
  try {
    say("Folding…");
    const loaded = games.get(game) ?? (await luauGame(await textOf(game), { fileName: game.name }));
    games.set(game, loaded);
    const explanation = record && (await explain(loaded, await textOf((reading = record))));
    if (turn !== latest) return;
    if (!explanation) return say(`Now add a record of ${loaded.name}: the JSON that its datastore holds for one key.`);
    say("");
    showSummary(loaded.name, explanation);
    showTimeline(explanation);
    showSize(explanation);
    showPending(explanation);
  } catch (error) {
    if (turn === latest) say(`${reading.name}: ${messageOf(error)}`, "Refused");
  }
}

function choose(files: Iterable<File>, kind?: Kind): void {
  for (const file of files) chosen[kind ?? (/\.luau?$/i.test(file.name) ? "game" : "record")] = file;
  void refresh();
}

for (const kind of ["record", "game"] as const) {
  const input = byId<HTMLInputElement>(`${kind}-file`);
  input.addEventListener("change", () => {
    choose(input.files ?? [], kind);
    // Choosing the same file again, once it is edited, must count as a change.
    input.value = "";
  });
}
for (const name of ["dragover", "dragleave", "drop"] as const) {
  document.addEventListener(name, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", name === "dragover");
    if (name === "drop" && event.dataTransfer?.files.length) choose(event.dataTransfer.files);
  });
}
document.addEventListener("paste", (event) => {
  const text = event.clipboardData?.getData("text");
  if (text) choose([new File([text], "Pasted text")], "record");
});
void refresh();
