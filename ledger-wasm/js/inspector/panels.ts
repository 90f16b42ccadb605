// What holds of the record as a whole: its summary, its size, and its unfinished work.
import { LEG_TIMEOUT, LEGS_MAX, LEGS_MIN, STATE_BYTES_MAX } from "../src/generated/limits.ts";
import type { Explanation } from "../src/generated/messages.ts";
import { words } from "../src/module.ts";
import type { Op } from "../src/value.ts";
import { unpack } from "../src/wire/unpack.ts";
import { type Child, count, data, element, fill, paged, visible } from "./dom.ts";
import { brief } from "./tree.ts";

const ROWS_AT_FIRST = 8;
const relative = new Intl.RelativeTimeFormat("en", { style: "short" });
const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
  ["second", 1],
] as const;

function time(seconds: number | undefined): HTMLElement {
  const date = new Date((seconds ?? Number.NaN) * 1000);
  if (Number.isNaN(date.getTime()))
    return element("span", "quiet", seconds === undefined ? "no time" : String(seconds));
  const ahead = (date.getTime() - Date.now()) / 1000;
  const [unit, length] = UNITS.find(([, span]) => Math.abs(ahead) >= span) ?? UNITS[3];
  const distance = element(
    "span",
    ahead < 0 ? "toned Refused" : "quiet",
    relative.format(Math.round(ahead / length), unit),
  );
  return element("span", "", `${date.toISOString().slice(0, -5).replace("T", " ")} UTC `, distance);
}

export function showSummary(store: string, explanation: Explanation): void {
  const { ops, compaction, erased, snapshotVersion } = explanation;
  const fact = (name: string, ...value: Child[]) =>
    element("div", "", element("span", "quiet", name), element("b", "", ...value));
  const verdicts = Map.groupBy(ops, (op) => op.verdict.tag.toLowerCase());
  const notes = explanation.warnings.filter(({ tag }) => tag !== "Refused" && tag !== "Parked").map(words.warning);
  if (compaction.tag === "Err") notes.push(`It cannot be compacted: ${words.obstacle(compaction.value)}`);
  else if (compaction.value) notes.push(`A compaction would stop where ${words.heldBack(compaction.value)}`);
  const facts = [
    fact("Store", visible(store)),
    fact("Snapshot", snapshotVersion === undefined ? "none" : `version ${snapshotVersion}`),
    fact("Log", `${count(ops.length, "op")}, ${count(explanation.logBytes, "byte")}`),
    ops.length > 0 && fact("Verdicts", [...verdicts].map(([verdict, some]) => `${some.length} ${verdict}`).join(", ")),
    fact("Compaction", explanation.compactionDue ? "due" : "not due"),
    erased !== undefined && fact("Erased", time(erased)),
  ];
  fill(
    "summary",
    element("div", "facts", ...facts),
    ...notes.map((note) => element("p", "toned Parked", visible(note))),
  );
}

/** A bar of `fields`, each a share of `whole` and in the colour of its rank. */
function bar(className: string, whole: number, fields: (readonly [rank: number, bytes: number])[]): HTMLElement {
  const parts = fields.map(([rank, bytes]) => {
    const part = element("div", "");
    part.style.width = `${(100 * bytes) / whole}%`;
    part.style.background = rank < ROWS_AT_FIRST ? `oklch(62% 0.14 ${260 + rank * 137})` : "gray";
    return part;
  });
  return element("div", `bar ${className}`, ...parts);
}

export function showSize({ bytes, fieldBytes }: Explanation): void {
  const fields = fieldBytes.map(([name, size], rank) => ({ name, size, rank }));
  const title = element("h2", "", "Size now");
  if (bytes.tag === "Err") {
    return fill(
      "size",
      title,
      element("p", "toned Refused", `The state cannot be stored: ${visible(words.unstorable(bytes.value))}`),
    );
  }
  // A part too thin to see would be drawn too wide, so it joins the rest.
  const drawn = fields.slice(0, ROWS_AT_FIRST).filter(({ size, rank }) => rank === 0 || size > STATE_BYTES_MAX / 200);
  const parts = drawn.map(({ rank, size }) => [rank, size] as const);
  const rest = drawn.reduce((left, { size }) => left - size, bytes.value);
  const share = ((100 * bytes.value) / STATE_BYTES_MAX).toFixed(bytes.value < STATE_BYTES_MAX / 100 ? 2 : 1);
  const row = ({ name, size, rank }: (typeof fields)[number]) =>
    tableRow("td", [data(name), bar("", fields[0]!.size, [[rank, size]]), count(size, "byte")]);
  fill(
    "size",
    title,
    element(
      "p",
      bytes.value > STATE_BYTES_MAX ? "toned Refused" : "",
      `${count(bytes.value, "byte")}, ${share}% of the 2 MB cap`,
    ),
    bar("cap", Math.max(STATE_BYTES_MAX, bytes.value), [...parts, [ROWS_AT_FIRST, rest]]),
    paged(element("table", ""), fields, row, ROWS_AT_FIRST),
  );
}

function tableRow(tag: "td" | "th", cells: Child[]): HTMLElement {
  return element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
}

function listing<T>(title: string, headings: string[], items: T[], cells: (item: T) => Child[]): Child[] {
  const heading = element("h3", "", `${title}: ${items.length.toLocaleString("en")}`);
  if (items.length === 0) return [heading];
  const table = element("table", "", tableRow("th", headings));
  return [heading, paged(table, items, (item) => tableRow("td", cells(item)), ROWS_AT_FIRST)];
}

export function showPending({ holds, bookings, ops }: Explanation): void {
  const legs = ops.filter((op) => op.verdict.tag === "Parked").map(({ op }) => unpack(op) as Op);
  const deadAt = ({ TxAt }: Op, legCount: number) =>
    time(typeof TxAt === "number" ? TxAt + LEG_TIMEOUT * legCount : undefined);
  const soonest = bookings.toSorted((a, b) => (a.lapsesAt ?? 0) - (b.lapsesAt ?? 0));
  fill(
    "pending",
    element("h2", "", "Unfinished work"),
    ...listing("Holds", ["Transfer", "Amount", "Delivered until", "Refunded after"], holds, (hold) => [
      data(hold.id),
      data(`${brief(unpack(hold.amount))} to ${hold.to}`),
      time(hold.deliveredUntil),
      time(hold.refundedAfter),
    ]),
    ...listing("Reservations", ["Id", "Units", "Can be granted until", "Lapses"], soonest, (booking) => [
      data(booking.id),
      data(`${booking.amount} ${booking.field}${booking.to === undefined ? "" : ` for ${booking.to}`}`),
      time(booking.lateAt),
      booking.handing ? "not while it is being handed over" : time(booking.lapsesAt),
    ]),
    ...listing(
      "Parked legs",
      ["Transaction", "Op", `If idle, dead with ${LEGS_MIN} legs`, `With ${LEGS_MAX} legs`],
      legs,
      (leg) => [
        data(typeof leg.Tx === "string" ? leg.Tx : brief(leg.Tx)),
        data(leg.Kind),
        deadAt(leg, LEGS_MIN),
        deadAt(leg, LEGS_MAX),
      ],
    ),
  );
}
