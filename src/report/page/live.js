// The page of `refit ui`: it keeps asking the program for the board, and shows what the address names.

const ASKING_PAUSE = 500;
const ANSWER_PATIENCE = 45000;

const live = {
  /** @type {?Board} */
  board: null,
  digest: "",
  now: 0, // by the cluster's clock
  outage: 0, // for how long the program has not reached the cluster
  isCutOff: false, // from the program
  round: 0,
  timer: 0,
};

/**
 * @param {string} path
 * @param {Record<string, string>} query
 */
async function ask(path, query) {
  const token = new URLSearchParams(location.search).get("token") ?? "";
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(), ANSWER_PATIENCE);
  try {
    const response = await fetch(`${path}?${new URLSearchParams({ ...query, token })}`, { signal: limit.signal });
    if (!response.ok) {
      throw new Error(await response.text());
    }
    return await response.json();
  } finally {
    clearTimeout(timer);
  }
}

function openedId() {
  try {
    return decodeURI(location.hash.slice(1));
  } catch {
    return "";
  }
}

async function refresh() {
  clearTimeout(live.timer);
  const round = ++live.round;
  /** @type {?{board?: Board, digest: string, now: number, outage: number}} */
  const answer = await ask("board", { open: openedId(), have: live.digest }).catch(() => null);
  if (round !== live.round) {
    return;
  }
  Object.assign(live, answer, { isCutOff: !answer });
  // A file does not change.
  if (!answer || live.board?.live) {
    live.timer = setTimeout(refresh, answer ? ASKING_PAUSE : 4 * ASKING_PAUSE);
  }
  redraw();
}

/** What makes the page less than the whole and present truth. */
function caveats() {
  const { board, isCutOff, outage } = live;
  const unread = board?.unread.join(", ");
  const records = board?.unread.includes("Secret") ? " Release records are Secrets." : "";
  const advice = board?.live && !board.namespace ? " If your rights end at a namespace, name it with -n." : "";
  const texts = [
    isCutOff && "refit ui does not answer. This is how things stood when it last did.",
    !isCutOff && outage > 0 && `The cluster has not answered for ${duration(outage)}. This is how things stood then.`,
    board?.failure && `A part of this is not live, and will be tried again. ${board.failure}`,
    unread && `Could not read: ${unread}.${records}${advice}`,
  ];
  return texts.map((text) => text && element("p.caveat", text, { attributes: { role: "note" } }));
}

/** @param {Board} board */
function liveStatus(board) {
  if (!board.live) {
    return element("span.status", `As of ${calendarTime(live.now)}`);
  }
  return live.isCutOff || live.outage || board.failure
    ? element("span.status.light.held", "Not live")
    : element("span.status.light.done", "Live");
}

function livePage() {
  const { board, now } = live;
  if (!board) {
    return [masthead("", null), element("main.column", caveats())];
  }
  const subject = board.subjects.find((subject) => subject.id === openedId());
  const isGone = openedId() && !subject && !board.reading;
  const content = [
    ...caveats(),
    isGone && element("p.caveat", `There is no ${openedId().split("/").at(-1)} here any more.`),
    ...(subject ? subjectPage(board, subject, now) : overviewPage(board, now)),
  ];
  return [
    masthead(dotted([board.namespace || "all namespaces", board.origin]), liveStatus(board)),
    element("main.column", content, { key: subject?.id }),
    element("footer.column", "Keys: j and k move, Enter opens, Esc goes back, / filters. This page changes nothing."),
  ];
}

function followAddress() {
  choices.filter = "";
  redraw();
  scrollTo(0, 0);
  document.querySelector("h1")?.focus();
  refresh();
}
