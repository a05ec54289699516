// The page of `refit plan -o html`.

/** @param {Plan} plan */
function planPage(plan) {
  const { name, findings, changes } = plan;
  /** @param {Finding["severity"]} severity */
  const tally = (severity) => {
    const count = findings.filter((finding) => finding.severity === severity && !finding.allowed).length;
    return count && counted(count, severity);
  };
  const isIdle = changes.every((change) => change.action === "unchanged");
  const passing = isIdle ? `No object of ${name} would change` : `The plan for ${name} passes`;
  const answer = plan.passes ? passing : `The plan for ${name} does not pass`;
  const shown = filtered(
    changes,
    ({ action, object }) => `${action} ${object.kind} ${object.namespace}/${object.name}`,
  );
  const filter = changes.length > MANY && filterBox("Filter");
  const content = [
    hero(plan.passes ? "done" : "failing", answer, dotted([tally("error"), tally("warning"), plan.counts])),
    findings.length > 0 && section("Findings", findingList("plan", findings)),
    section("Changes, in the order of writing", changeList("plan", shown, plan), filter),
    plan.passes && section("To carry it out", commandLine(plan.command)),
  ];
  return [
    masthead(dotted([plan.namespace, plan.server]), element("span.status", `Planned ${calendarTime(plan.time)}`)),
    element("main.column", content),
  ];
}
