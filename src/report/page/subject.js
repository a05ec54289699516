// One release, platform, operator or cluster: as a row, as a card, and as a page of its own.

const KIND_NAMES = { release: "Release", platform: "Platform", operator: "Operator", cluster: "Nodes", others: "" };

/** @type {State[]} */
const WORST_FIRST = ["failing", "rolling", "held", "unknown", "done"];

// A list this long gets a filter.
const MANY = 12;

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => State} stateOf
 */
function worstFirst(items, stateOf) {
  return WORST_FIRST.flatMap((state) => items.filter((item) => stateOf(item) === state));
}

/**
 * @param {Subject} subject
 * @param {string} selector
 * @param {Child | Child[]} content
 */
function linkTo(subject, selector, content) {
  return element(selector, content, { attributes: { href: `#${encodeURI(subject.id)}` } });
}

/**
 * "checkout is stuck".
 * @param {Subject} subject
 */
function statement({ kind, name, namespace, verdict }) {
  /** @type {Record<string, string>} */
  const phrases = {
    Finished: "has finished",
    Failed: "has failed",
    Interrupted: "was interrupted",
    "Rolled back": "was rolled back",
    "Not reached": "was not reached",
    Reading: "is being read",
    Unknown: "cannot be judged",
  };
  const verb = kind === "others" && namespace ? "are" : "is";
  return `${name} ${phrases[verdict] ?? `${verb} ${verdict.toLowerCase()}`}`;
}

/**
 * @param {Board} board
 * @param {Subject} subject
 */
function description(board, subject) {
  return dotted([
    !subject.head && KIND_NAMES[subject.kind],
    subject.namespace !== board.namespace && subject.namespace,
    subject.version,
    subject.channel && `channel ${subject.channel}`,
    subject.revision && `revision ${subject.revision}`,
  ]);
}

/**
 * @param {Subject} subject
 * @param {number} now
 */
function timing({ state, began, ended, secondsLeft }, now) {
  if (secondsLeft) {
    return `about ${duration(secondsLeft * 1000)} left`;
  }
  if (!began || state === "held") {
    return "";
  }
  return ended || state === "done" ? ago(ended || began, now) : `started ${duration(now - began)} ago`;
}

/**
 * @param {Subject} subject
 * @param {number} now
 */
function progressView(subject, now) {
  const { done, total, unit } = subject;
  const share = `${done.toLocaleString("en")} of ${counted(total, unit)} ${unit === "machine" ? "up to date" : "ready"}`;
  const figures = element("p.figures", [element("span", share), element("span", timing(subject, now))]);
  return total > 0 && element("div.progress", [meter(subject), figures]);
}

/**
 * @param {Board} board
 * @param {Subject} subject
 * @param {number} now
 */
function subjectRow(board, subject, now) {
  const { warnings } = subject;
  const isPlain = ["Finished", "Healthy"].includes(subject.verdict);
  const remark = subject.state === "done" ? description(board, subject) : subject.reason || description(board, subject);
  const ending = dotted([
    !isPlain && subject.verdict,
    warnings && counted(warnings, "warning"),
    subject.state === "done" && timing(subject, now),
  ]);
  const cells = [
    stateIcon(subject.state),
    element("b.object", subject.name),
    element("span.remark", remark),
    element("span.time", ending),
  ];
  return element("li", linkTo(subject, "a.row", cells), { key: subject.id });
}

/**
 * @param {Board} board
 * @param {Subject} subject
 * @param {number} now
 */
function subjectCard(board, subject, now) {
  const { cause } = subject;
  const others = subject.errors + subject.warnings - 1;
  const showsCause = cause?.severity === "error";
  const heading = linkTo(subject, "a.row", [
    stateIcon(subject.state),
    element("h3.object", subject.name),
    element("span.remark", description(board, subject)),
    element("span.verdict", subject.verdict),
  ]);
  const children = [
    heading,
    progressView(subject, now),
    showsCause ? element("ul.findings", findingView(cause)) : subject.reason && element("p.reason", subject.reason),
    showsCause && others > 0 && linkTo(subject, "a.further", counted(others, "more finding")),
  ];
  return element(`li.card.${subject.state}`, children, { key: subject.id });
}

/**
 * @param {Subject} subject
 * @param {Detail["objects"]} objects
 */
function objectsSection(subject, objects) {
  const shown = filtered(objects, (object) => `${object.kind} ${object.namespace}/${object.name} ${object.detail}`);
  /** @param {Detail["objects"][number]} object */
  const row = (object) => {
    const remark = dotted([object.namespace !== subject.namespace && object.namespace, object.detail]);
    const cells = [stateIcon(object.state), objectName(object), element("span.remark", remark)];
    return element("li.row", cells, { key: `${object.kind} ${object.namespace} ${object.name}` });
  };
  const list = matchesPanel(someOf(`objects ${subject.id}`, shown, row, MANY));
  return section("Objects", list, objects.length > MANY && filterBox("Filter objects"));
}

/**
 * @param {Board} board
 * @param {Subject} subject
 * @param {Detail} detail
 * @param {number} now
 */
function detailSections(board, subject, { findings, objects, timeline, pools = [], revisions = [] }, now) {
  const hasManyMachines = pools.some((pool) => pool.machines.length > MANY);
  const poolViews = pools.map((pool) => poolView(pool, findings));
  const history = revisions.map((revision) => revisionView(board, subject, revision));
  return [
    pools.length > 0 && section("Machines", poolViews, hasManyMachines && filterBox("Filter machines")),
    timeline.length > 0 && section("Timeline", timelineView(subject, timeline, now)),
    objects.length > 0 && objectsSection(subject, objects),
    revisions.length > 0 && section("History", element("ol.history", history)),
  ];
}

/**
 * @param {Board} board
 * @param {Subject} subject
 * @param {number} now
 */
function subjectPage(board, subject, now) {
  const head = board.subjects.find((other) => other.id === subject.head);
  const members = (subject.members ?? []).flatMap((id) => board.subjects.filter((other) => other.id === id));
  const rows = members.map((member) => subjectRow(board, member, now));
  const { cause } = subject;
  const findings = subject.detail?.findings ?? (cause ? [cause] : []);
  const isExplained = cause && subject.reason.endsWith(cause.message);
  const trail = [element("a", "Overview", { attributes: { href: "#" } }), head && linkTo(head, "a", head.name)];
  return [
    element("nav.trail", trail, { attributes: { "aria-label": "Back to" } }),
    hero(subject.state, statement(subject), description(board, subject)),
    progressView(subject, now),
    !isExplained && subject.reason && element("p.reason", subject.reason),
    findings.length > 0 && section(subject.state === "failing" ? "Why" : "Findings", findingList(subject.id, findings)),
    members.length > 0 && section("Releases", element("ul.panel", rows)),
    ...(subject.detail ? detailSections(board, subject, subject.detail, now) : []),
  ];
}
