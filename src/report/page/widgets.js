// The small parts that all views use, and what the user has done to them.

const FIRST_ROWS = 50;
const MORE_ROWS = 250;

const choices = {
  /** @type {Map<string, boolean>} */
  folds: new Map(),
  /** @type {Map<string, number>} */
  lengths: new Map(),
  filter: "",
  copied: "",
};

/**
 * Each state has its own shape, for those who do not see the colours. These are paths in a 16 by 16 box.
 * @type {Record<State, string>}
 */
const GLYPHS = {
  done: "M5 8.3l2.1 2.1L11 6",
  unknown: "M6.2 6.3a1.8 1.8 0 1 1 2.7 1.6c-.6.3-.9.6-.9 1.1M8 11.4v.1",
  held: "M6.3 5.5v5M9.7 5.5v5",
  rolling: "M8 4a4 4 0 1 1-4 4",
  failing: "M8 4.6v4M8 11.3v.1",
};

/** @type {Record<State, string>} */
const STATE_WORDS = {
  done: "finished",
  unknown: "unknown",
  held: "waiting",
  rolling: "in progress",
  failing: "failing",
};

const SVG = "http://www.w3.org/2000/svg";

/** @param {State} state */
function stateIcon(state) {
  const path = document.createElementNS(SVG, "path");
  path.setAttribute("d", GLYPHS[state]);
  const drawing = document.createElementNS(SVG, "svg");
  drawing.setAttribute("viewBox", "0 0 16 16");
  drawing.append(path);
  return element(`span.icon.${state}`, drawing, { attributes: { role: "img", "aria-label": STATE_WORDS[state] } });
}

/**
 * Shows the answer in the browser's tab, and to a screen reader.
 * @param {State} state
 * @param {string} answer
 */
function announce(state, answer) {
  const title = `${visible(answer)} · refit`;
  if (document.title === title) {
    return;
  }
  document.title = title;
  document.getElementById("announcement")?.replaceChildren(visible(answer));
  const color = getComputedStyle(document.documentElement).getPropertyValue(`--${state}`);
  const drawing = `<svg xmlns="${SVG}" viewBox="0 0 16 16"><circle cx="8" cy="8" r="8" fill="${color}"/>
    <path d="${GLYPHS[state]}" fill="none" stroke="white" stroke-width="1.7" stroke-linecap="round"/></svg>`;
  document.querySelector("link[rel=icon]")?.setAttribute("href", `data:image/svg+xml,${encodeURIComponent(drawing)}`);
}

/**
 * @param {string} place
 * @param {Child} status
 */
function masthead(place, status) {
  const name = element("a.brand", "refit", { attributes: { href: "#" } });
  return element("header.masthead", element("div.column", [name, element("span.place", place), status]));
}

/**
 * The answer to "is it finished?".
 * @param {State} state
 * @param {string} answer
 * @param {string} remark
 */
function hero(state, answer, remark) {
  announce(state, answer);
  const heading = element("h1", answer, { attributes: { tabindex: "-1" } });
  return element(`div.hero.${state}`, [stateIcon(state), element("div", [heading, element("p.remark", remark)])]);
}

/**
 * @param {string} title
 * @param {Child | Child[]} content
 * @param {Child} [aside]
 */
function section(title, content, aside) {
  return element("section", [element("header", [element("h2", title), aside]), ...[content].flat()], { key: title });
}

/**
 * Its content is built only while it is open.
 * @param {string} key
 * @param {Child | Child[]} summary
 * @param {() => Child | Child[]} content
 */
function fold(key, summary, content, startsOpen = false) {
  const isOpen = choices.folds.get(key) ?? startsOpen;
  /** @param {Event} event */
  const toggle = (event) => {
    event.preventDefault();
    choices.folds.set(key, !isOpen);
    redraw();
  };
  const children = [element("summary", summary, { onclick: toggle }), ...[isOpen && content()].flat()];
  return element("details.fold", children, { key, attributes: { open: isOpen && "" } });
}

/**
 * The first of many items, and a button for more. So the page is as quick with thousands as with ten.
 * @template Item
 * @param {string} key
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} view Gives an `li`.
 */
function someOf(key, items, view, first = FIRST_ROWS) {
  const length = choices.lengths.get(key) ?? first;
  const left = items.length - length;
  const lengthen = () => {
    choices.lengths.set(key, length + MORE_ROWS);
    redraw();
  };
  const label = left > MORE_ROWS ? `Show ${MORE_ROWS} of ${left.toLocaleString("en")} more` : `Show ${left} more`;
  return [
    ...items.slice(0, length).map(view),
    left > 0 && element("li.more", element("button", label, { onclick: lengthen })),
  ];
}

/** @param {string} label */
function filterBox(label) {
  /** @param {Event} event */
  const narrow = (event) => {
    choices.filter = /** @type {HTMLInputElement} */ (event.target).value;
    choices.lengths.clear();
    redraw();
  };
  const attributes = { type: "search", placeholder: `${label}  /`, "aria-label": label, value: choices.filter };
  return element("input.filter", [], { attributes, oninput: narrow });
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => string} describe
 */
function filtered(items, describe) {
  const words = choices.filter.toLowerCase().split(" ").filter(Boolean);
  /** @param {string} text */
  const matches = (text) => words.every((word) => text.includes(word));
  return words.length ? items.filter((item) => matches(describe(item).toLowerCase())) : items;
}

/** @param {Child[]} rows */
function matchesPanel(rows) {
  return element("ul.panel", rows.some(Boolean) ? rows : element("li.empty", "Nothing matches"));
}

/** @param {string} command */
function commandLine(command) {
  const copy = async () => {
    await navigator.clipboard.writeText(visible(command));
    choices.copied = command;
    redraw();
  };
  const label = choices.copied === command ? "Copied" : "Copy";
  return element("div.command", [element("code", command), element("button", label, { onclick: copy })]);
}

/** @param {{state: State, done: number, total: number}} progress */
function meter({ state, done, total }) {
  const attributes = {
    role: "progressbar",
    "aria-label": "done",
    "aria-valuenow": `${done}`,
    "aria-valuemax": `${total}`,
  };
  return element(`div.meter.${state}`, [], {
    attributes,
    style: { "--share": `${total ? (100 * done) / total : 0}%` },
  });
}

/** @param {ObjectId} object */
function objectName(object) {
  const attributes = { title: Boolean(object.namespace) && `in namespace ${object.namespace}` };
  return element("span.object", [element("span.kind", object.kind), " ", object.name], { attributes });
}
