// A release's revisions, each with its diagnosis and what it changed.

/**
 * Each is undefined while it is being fetched, and a text where it cannot be had.
 * @type {Map<string, Change[] | string | undefined>}
 */
const revisionChanges = new Map();

/**
 * @param {string} key
 * @param {Record<string, string>} query
 */
async function fetchChanges(key, query) {
  revisionChanges.set(key, undefined);
  try {
    revisionChanges.set(key, await ask("changes", query));
  } catch (error) {
    revisionChanges.set(key, `They cannot be shown: ${error instanceof Error ? error.message : error}`);
  }
  redraw();
}

/**
 * @param {string} key
 * @param {Subject} subject
 * @param {Revision} revision
 */
function revisionChangesView(key, subject, revision) {
  // A platform's changes grow as its run reaches each release.
  const stage = `${key} ${revision.status} ${subject.members && revisionState(revision.status) === "rolling" ? subject.done : ""}`;
  if (!revisionChanges.has(stage)) {
    fetchChanges(stage, { of: subject.id, revision: revision.revision });
  }
  const changes = revisionChanges.get(stage) ?? "Reading…";
  return typeof changes === "string" ? element("p.remark", changes) : changeList(key, changes, subject);
}

/**
 * @param {string} status
 * @returns {State}
 */
function revisionState(status) {
  if (status.startsWith("pending-") || status === "uninstalling") {
    return "rolling";
  }
  return status === "failed" ? "failing" : "done";
}

/**
 * @param {Board} board
 * @param {Subject} subject
 * @param {Revision} revision
 */
function revisionView(board, subject, revision) {
  const key = `${subject.id} ${revision.revision} ${revision.began}`;
  const { began, ended, findings } = revision;
  const took = ended && `took ${duration(ended - began)}`;
  const facts = dotted([revision.status, revision.chart, began && calendarTime(began), took]);

  const isInterrupted = subject.verdict === "Interrupted" && revision.revision === subject.revision;
  const content = element("div", [
    element("p", [element("b", `Revision ${revision.revision}`), " ", element("span.remark", facts)]),
    element("p.description", revision.description),
    findings.length > 0 &&
      fold(`findings ${key}`, counted(findings.length, "finding"), () => findingList(key, findings)),
    board.live && fold(`changes ${key}`, "Changes", () => revisionChangesView(key, subject, revision)),
  ]);
  const icon = stateIcon(isInterrupted ? "failing" : revisionState(revision.status));
  return element(revision.status === "superseded" ? "li.revision.past" : "li.revision", [icon, content], { key });
}
