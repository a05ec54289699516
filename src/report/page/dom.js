// A view is a function that builds elements. The page is then patched to match them, so that focus, selection and
// scrolling outlast every update. Text only ever becomes a text node.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * An element with a `key` keeps its identity when its siblings come and go.
 * @typedef {object} Options
 * @property {string} [key]
 * @property {Record<string, string | false>} [attributes]
 * @property {Record<string, string>} [style] Set through the object model, which the page's policy allows.
 * @property {(event: Event) => void} [onclick]
 * @property {(event: Event) => void} [oninput]
 */

// These could make a suggested command read otherwise than it runs.
const MISLEADING = /[\u0000-\u0008\u000b-\u001f\u007f-\u009f\u200e\u200f\u202a-\u202e\u2066-\u2069]/g;

/** @param {string} text */
function visible(text) {
  return text.replace(MISLEADING, "\ufffd");
}

/**
 * @param {string} selector A tag and its classes, as in "li.row.failing".
 * @param {Child | Child[]} [children]
 * @param {Options} [options]
 */
function element(selector, children = [], options = {}) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  const attributes = { class: classes.join(" ") || false, "data-key": options.key ?? false, ...options.attributes };
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "string") {
      node.setAttribute(name, value);
    }
  }
  for (const [name, value] of Object.entries(options.style ?? {})) {
    node.style.setProperty(name, value);
  }
  node.onclick = options.onclick ?? null;
  node.oninput = options.oninput ?? null;
  for (const child of [children].flat()) {
    if (child) {
      node.append(typeof child === "string" ? visible(child) : child);
    }
  }
  return node;
}

/**
 * @param {Element} shown
 * @param {Element} wanted
 */
function patchAttributes(shown, wanted) {
  for (const name of shown.getAttributeNames().filter((name) => !wanted.hasAttribute(name))) {
    shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) === value) {
      continue;
    }
    if (name === "style" && shown instanceof HTMLElement) {
      shown.style.cssText = value;
    } else {
      shown.setAttribute(name, value);
    }
  }
  if (shown instanceof HTMLElement && wanted instanceof HTMLElement) {
    shown.onclick = wanted.onclick;
    shown.oninput = wanted.oninput;
  }
}

/** @param {Node} node */
function identity(node) {
  return node instanceof Element ? `${node.nodeName} ${node.getAttribute("data-key") ?? node.classList[0]}` : "";
}

/**
 * Makes the children of `shown` like those of `wanted`, which is used up.
 * @param {Node} shown
 * @param {Node} wanted
 */
function patchChildren(shown, wanted) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const child of [...shown.childNodes].reverse()) {
    const alike = spare.get(identity(child)) ?? [];
    alike.push(child);
    spare.set(identity(child), alike);
  }
  const children = [...wanted.childNodes].map((child) => {
    const kept = spare.get(identity(child))?.pop();
    if (kept instanceof Element && child instanceof Element) {
      patchAttributes(kept, child);
      patchChildren(kept, child);
    } else if (kept && kept.nodeValue !== child.nodeValue) {
      kept.nodeValue = child.nodeValue;
    }
    return kept ?? child;
  });
  for (const child of [...spare.values()].flat()) {
    child.remove();
  }
  let next = shown.firstChild;
  for (const child of children) {
    if (child === next) {
      next = child.nextSibling;
    } else {
      shown.insertBefore(child, next);
    }
  }
}

/** @type {() => Child[]} */
let currentView = () => [];

/** Brings the page up to date, after anything that a view reads has changed. */
function redraw() {
  const focused = document.activeElement;
  patchChildren(/** @type {HTMLElement} */ (document.getElementById("page")), element("div", currentView()));
  // An element that is moved loses the focus.
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
}
