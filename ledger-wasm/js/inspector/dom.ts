// Builds the page from nodes, never from markup, so that stored text stays text.
export type Child = Node | string | false | undefined;

const ROWS_PER_PAGE = 100;
const CHARACTERS_SHOWN = 200;

export function element<K extends keyof HTMLElementTagNameMap>(tag: K, className: string, ...children: Child[]) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child !== false && child !== undefined));
  return made;
}

export function byId<T extends HTMLElement = HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

export function fill(id: string, ...children: Child[]): void {
  byId(id).replaceChildren(...element("div", "", ...children).childNodes);
}

export function button(className: string, action: () => void, ...children: Child[]): HTMLButtonElement {
  const made = element("button", className, ...children);
  made.addEventListener("click", action);
  return made;
}

/** Spells out characters that would hide or reorder the text around them. */
export function visible(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Bidi_Control}\u200B\u2028\u2029\uFEFF]/gu,
    (hidden) => `\\u${hidden.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** Stored text, cut short until it is asked for. */
export function data(text: string, className = ""): HTMLElement {
  const shown = element("span", `data ${className}`, visible(text.slice(0, CHARACTERS_SHOWN)));
  const rest = text.length - CHARACTERS_SHOWN;
  if (rest > 0)
    shown.append(button("more", () => shown.replaceChildren(visible(text)), `… ${count(rest, "more character")}`));
  return shown;
}

/** Adds `items` to `parent` a page at a time. */
export function paged<T>(parent: HTMLElement, items: readonly T[], render: (item: T) => Node, first = ROWS_PER_PAGE) {
  parent.append(...items.slice(0, first).map(render));
  if (items.length > first) {
    const showMore = () => {
      more.remove();
      paged(parent, items.slice(first), render);
    };
    const more = button("more", showMore, `${(items.length - first).toLocaleString("en")} more…`);
    parent.append(more);
  }
  return parent;
}

export function count(amount: number, one: string, many = `${one}s`): string {
  return `${amount.toLocaleString("en")} ${amount === 1 ? one : many}`;
}
