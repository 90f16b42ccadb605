// A value as a tree, of which only the open parts are built.
import { isTable, Unstorable } from "../src/value.ts";
import { count, data, element, paged } from "./dom.ts";

export type Path = readonly string[];

/** A table's keys and values, with a list's counted from 1 as in Luau. Anything else has none. */
export function entriesOf(value: unknown): [string, unknown][] | undefined {
  if (value instanceof Map) return [...(value as Map<string, unknown>)];
  if (Array.isArray(value)) return value.map((item, index) => [String(index + 1), item]);
  return isTable(value) ? Object.entries(value) : undefined;
}

/** A value in one line, with tables cut short. */
export function brief(value: unknown, depth = 0): string {
  if (value instanceof Uint8Array) return `buffer of ${count(value.length, "byte")}`;
  if (value instanceof Unstorable) return `<${value.description}>`;
  if (typeof value === "string") return JSON.stringify(value);
  const entries = entriesOf(value);
  if (!entries) return String(value ?? "nil");
  if (depth > 1 || entries.length > 8) return `{${count(entries.length, "entry", "entries")}}`;
  return `{${entries.map(([key, item]) => (Array.isArray(value) ? "" : `${key} = `) + brief(item, depth + 1)).join(", ")}}`;
}

const collator = new Intl.Collator("en", { numeric: true });
const SORTED_ENTRIES_MAX = 2000;
const OPENED_CHANGES_MAX = 20;

/** `opened` holds the paths that the reader opened or closed, and outlives the tree. Changed paths open themselves. */
export function tree(
  value: unknown,
  opened: Map<string, boolean>,
  changed: readonly Path[] = [],
  path: Path = [],
): HTMLElement {
  const entries = entriesOf(value) ?? [];
  const touched = Map.groupBy(changed, (change) => change[path.length]);
  const isBook = (key: string) => Number(path.length === 0 && key.startsWith("_"));
  if (entries.length <= SORTED_ENTRIES_MAX) entries.sort(([a], [b]) => isBook(a) - isBook(b) || collator.compare(a, b));
  // What changed must not be hidden on a later page.
  if (entries.length > 30) entries.sort(([a], [b]) => Number(touched.has(b)) - Number(touched.has(a)));

  return paged(
    element("div", "tree", entries.length === 0 && element("span", "quiet leaf", "empty")),
    entries,
    ([key, item]) => {
      const [here, changes] = [[...path, key], touched.get(key) ?? []];
      const mark = changes.some((change) => change.length === here.length) ? "changed" : "";
      const size = entriesOf(item)?.length;
      if (!size) return element("div", `leaf ${mark}`, data(key, "key"), " ", data(brief(item)));
      const label = element(
        "summary",
        mark,
        data(key, "key"),
        " ",
        element("span", "quiet", count(size, "entry", "entries")),
      );
      const branch = element("details", "", label);
      const name = JSON.stringify(here);
      const build = () => branch.childElementCount === 1 && branch.append(tree(item, opened, changes, here));
      branch.open = (changes.length > 0 && changed.length <= OPENED_CHANGES_MAX) || (opened.get(name) ?? false);
      if (branch.open) build();
      label.addEventListener("click", () => {
        opened.set(name, !branch.open);
        build();
      });
      return branch;
    },
  );
}
