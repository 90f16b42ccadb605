// The ops in order, and the state, verdict and changes at the one that is chosen.
import type { Change, Explanation, OpStory, Verdict } from "../src/generated/messages.ts";
import { words } from "../src/module.ts";
import type { Op } from "../src/value.ts";
import { unpack } from "../src/wire/unpack.ts";
import { button, byId, type Child, data, element, fill, paged, visible } from "./dom.ts";
import { replay } from "./replay.ts";
import { brief, tree } from "./tree.ts";

const ROWS_AROUND = 100;
const STRIP_CELLS_MAX = 128;

function sentence(verdict: Verdict): string {
  if (verdict.tag === "Refused") return `Refused: ${visible(words.refusal(verdict.value))}`;
  return verdict.tag === "Parked" ? "Parked: a transaction leg that is left out until it is decided" : "Applied";
}

function changeRow({ path, before, after }: Change): HTMLElement {
  const [was, is] = [data(brief(unpack(before)), "toned Refused"), data(brief(unpack(after)), "toned Applied")];
  return element("div", "change", data(path.join(".") || "the state", "key"), " ", was, " → ", is);
}

function details(story: OpStory | undefined, step: number): Child[] {
  if (!story) {
    const about = "The snapshot, migrated and with its defaults filled in, or the default state if there is none.";
    return [element("h2", "", "Before any op"), element("p", "quiet", about)];
  }
  const op = unpack(story.op) as Op;
  return [
    element("h2", "", `Op ${step}: `, data(op.Kind)),
    element("p", `verdict ${story.verdict.tag}`, sentence(story.verdict)),
    element("h3", "", "Changes"),
    paged(element("div", "", story.changes.length === 0 && "None"), story.changes, changeRow),
    element("h3", "", "As stored"),
    tree(op, new Map()),
  ];
}

/** One cell for each op, or for each run of them, in the colour of its worst verdict. */
function strip(ops: readonly OpStory[]): HTMLElement[] {
  const each = Math.ceil(ops.length / STRIP_CELLS_MAX) || 1;
  return Array.from({ length: Math.ceil(ops.length / each) }, (_, cell) => {
    const run = ops.slice(cell * each, (cell + 1) * each);
    return element("div", run.find((op) => op.verdict.tag !== "Applied")?.verdict.tag ?? "Applied");
  });
}

/** Shows the timeline at its end. */
export function showTimeline(explanation: Explanation): void {
  const { ops } = explanation;
  const [stateAfter, opened] = [replay(explanation), new Map<string, boolean>()];
  const kinds = ops.map(({ op }) => visible((unpack(op) as Op).Kind.slice(0, 60)));
  const problems = ops.flatMap((op, index) => (op.verdict.tag === "Applied" ? [] : [index + 1]));
  const slider = byId<HTMLInputElement>("step");
  let step = ops.length;

  function row(position: number): HTMLElement {
    const verdict = ops[position - 1]?.verdict.tag;
    const kind = verdict ? element("span", "data", kinds[position - 1]) : "Start";
    const cells = [element("span", "quiet", String(position)), kind, element("span", `toned ${verdict}`, verdict)];
    const made = button("row", () => go(position), ...cells);
    made.ariaCurrent = String(position === step);
    return made;
  }

  function showRows(): void {
    const list = byId("ops");
    const [hadFocus, scrolled] = [list.contains(document.activeElement), list.scrollTop];
    const [first, last] = [Math.max(0, step - ROWS_AROUND), Math.min(ops.length, step + ROWS_AROUND)];
    const rows = Array.from({ length: last - first + 1 }, (_, index) => row(first + index));
    const earlier = first > 0 && button("more", () => go(first), "Earlier…");
    fill("ops", earlier, ...rows, last < ops.length && button("more", () => go(last), "Later…"));
    const current = rows[step - first]!;
    list.scrollTop = Math.min(
      current.offsetTop,
      Math.max(scrolled, current.offsetTop + current.offsetHeight - list.clientHeight),
    );
    if (hadFocus) current.focus({ preventScroll: true });
  }

  function go(to: number): void {
    step = Math.max(0, Math.min(ops.length, to));
    slider.value = String(step);
    byId<HTMLButtonElement>("back").disabled = step === 0;
    byId<HTMLButtonElement>("forward").disabled = step === ops.length;
    fill("position", `${step} of ${ops.length}`);
    showRows();
    fill("op", ...details(ops[step - 1], step));
    fill(
      "state-title",
      step === ops.length ? "State now" : step === 0 ? "State at the start" : `State after op ${step}`,
    );
    fill(
      "tree",
      tree(
        stateAfter(step),
        opened,
        ops[step - 1]?.changes.map((change) => change.path),
      ),
    );
  }

  // These replace the handlers of the last record.
  /* oxlint-disable prefer-add-event-listener */
  slider.oninput = () => go(slider.valueAsNumber);
  byId("back").onclick = () => go(step - 1);
  byId("forward").onclick = () => go(step + 1);
  byId("next-problem").onclick = () => go(problems.find((position) => position > step) ?? problems[0] ?? step);
  document.onkeydown = ({ key, target, altKey }) => {
    if (target !== slider && !altKey && (key === "ArrowLeft" || key === "ArrowRight"))
      go(step + (key === "ArrowLeft" ? -1 : 1));
  };
  byId<HTMLButtonElement>("next-problem").disabled = problems.length === 0;
  slider.max = String(ops.length);
  fill("strip", ...strip(ops));
  go(step);
}
