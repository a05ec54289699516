// The keyboard, and where it all begins.

/** @param {number} step */
function moveFocus(step) {
  const stops = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("main a.row, main summary, .more button")]);
  const place = stops.findIndex((stop) => stop === document.activeElement);
  stops[Math.max(0, Math.min(stops.length - 1, place + step))]?.focus();
}

/** @type {Record<string, () => void>} */
const KEYS = {
  j: () => moveFocus(1),
  k: () => moveFocus(-1),
  "/": () => document.querySelector("input")?.focus(),
  Escape: () => /** @type {?HTMLElement} */ (document.querySelector(".trail a:last-child"))?.click(),
};

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (event.target instanceof HTMLInputElement) {
    // The browser empties the box at the first Escape.
    if (event.key === "Escape" && !event.target.value) {
      event.target.blur();
    }
  } else if (Object.hasOwn(KEYS, event.key) && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    KEYS[event.key]();
  }
}

function start() {
  /** @type {?Plan} */
  const plan = JSON.parse(document.getElementById("plan")?.textContent ?? "null");
  currentView = plan ? () => planPage(plan) : livePage;
  addEventListener("keydown", onKey);
  redraw();
  if (!plan) {
    addEventListener("hashchange", followAddress);
    refresh();
  }
}

// By then the scripts that are joined after this one have run too.
addEventListener("DOMContentLoaded", start);
