// What a plan or a revision changes, object by object and line by line.

/** @typedef {{sign: "-" | "+" | " " | "…", text: string}} DiffLine */

/** @typedef {{name: string, namespace: string}} Home The release that goes without saying. */

const CONTEXT_LINES = 3;
// Lines are matched up through a table of this many cells at most.
const LARGEST_TABLE = 4e6;
const LINE_CLASSES = { "-": "removed", "+": "added", " ": "same", "…": "skipped" };

/**
 * @param {DiffLine["sign"]} sign
 * @param {string[]} lines
 * @returns {DiffLine[]}
 */
function signed(sign, lines) {
  return lines.map((text) => ({ sign, text }));
}

/**
 * By their longest common subsequence.
 * @param {string[]} before
 * @param {string[]} after
 */
function alignLines(before, after) {
  const width = after.length + 1;
  if (before.length * width > LARGEST_TABLE) {
    return [...signed("-", before), ...signed("+", after)];
  }
  const common = new Uint16Array((before.length + 1) * width);
  for (let row = before.length - 1; row >= 0; row--) {
    for (let column = after.length - 1; column >= 0; column--) {
      const cell = row * width + column;
      const matches = before[row] === after[column];
      common[cell] = matches ? common[cell + width + 1] + 1 : Math.max(common[cell + width], common[cell + 1]);
    }
  }
  /** @type {DiffLine[]} */
  const lines = [];
  let row = 0;
  let column = 0;
  while (row < before.length && column < after.length) {
    const cell = row * width + column;
    if (before[row] === after[column]) {
      lines.push({ sign: " ", text: before[row++] });
      column++;
    } else if (common[cell + width] >= common[cell + 1]) {
      lines.push({ sign: "-", text: before[row++] });
    } else {
      lines.push({ sign: "+", text: after[column++] });
    }
  }
  return [...lines, ...signed("-", before.slice(row)), ...signed("+", after.slice(column))];
}

/**
 * Leaves out the unchanged lines that are far from any change.
 * @param {DiffLine[]} lines
 */
function abridge(lines) {
  /** @type {DiffLine[]} */
  const kept = [];
  lines.forEach((line, index) => {
    const near = lines.slice(Math.max(0, index - CONTEXT_LINES), index + CONTEXT_LINES + 1);
    if (near.some(({ sign }) => sign !== " ")) {
      kept.push(line);
    } else if (kept.at(-1)?.sign !== "…") {
      kept.push({ sign: "…", text: "" });
    }
  });
  return kept;
}

/**
 * @param {?string} oldText
 * @param {?string} newText
 */
function diffLines(oldText, newText) {
  const before = oldText?.split("\n") ?? [];
  const after = newText?.split("\n") ?? [];
  // The two read the same where what differs is hidden.
  if (oldText === newText) {
    return [...signed("-", before), ...signed("+", after)];
  }
  const shorter = Math.min(before.length, after.length);
  let head = 0;
  while (head < shorter && before[head] === after[head]) {
    head++;
  }
  let tail = 0;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) {
    tail++;
  }
  const middle = alignLines(before.slice(head, before.length - tail), after.slice(head, after.length - tail));
  return abridge([
    ...signed(" ", before.slice(0, head)),
    ...middle,
    ...signed(" ", before.slice(before.length - tail)),
  ]);
}

/** @type {WeakMap<object, DiffLine[]>} */
const diffs = new WeakMap();

/**
 * @param {string} key
 * @param {NonNullable<Change["fields"]>[number]} field
 */
function fieldView(key, field) {
  const lines = diffs.get(field) ?? diffLines(field.old, field.new);
  diffs.set(field, lines);
  /** @param {DiffLine} line */
  const lineView = ({ sign, text }) =>
    element(`li.line.${LINE_CLASSES[sign]}`, [element("b", sign), element("span", text)]);
  const shown = element("ol", someOf(`${key} ${field.path}`, lines, lineView));
  return element("li.field", [element("p.path", field.path), shown]);
}

/**
 * @param {string} listKey
 * @param {Change} change
 * @param {Home} home
 */
function changeView(listKey, change, home) {
  const { action, object, fields = [] } = change;
  const key = `${listKey} ${action} ${object.kind} ${object.namespace} ${object.name}`;
  const remarks = dotted([
    change.release !== home.name && `release ${change.release}`,
    object.namespace !== home.namespace && object.namespace,
    change.restarts && "its pods restart",
    change.note,
    change.deferred && `check deferred ${change.deferred}`,
  ]);
  const heading = [element(`span.action.${action}`, action), objectName(object), element("span.remark", remarks)];
  if (!fields.length) {
    return element("li.change", element("div.heading", heading), { key });
  }
  const fieldList = () => element("ul.fields", someOf(key, fields, fieldView.bind(null, key)));
  return element("li.change", fold(key, heading, fieldList, true), { key });
}

/**
 * @param {string} key
 * @param {Change[]} changes
 * @param {Home} home
 */
function changeList(key, changes, home) {
  const real = changes.filter((change) => change.action !== "unchanged");
  const unchanged = changes.length - real.length;
  return element("ul.panel.changes", [
    ...someOf(key, real, (change) => changeView(key, change, home)),
    (unchanged > 0 || !real.length) &&
      element("li.empty", unchanged ? `${counted(unchanged, "object")} unchanged` : "No objects"),
  ]);
}
