// A finding: what is wrong, the way down to it, the evidence and the fix.

/** @type {Record<Finding["severity"], State>} */
const SEVERITY_STATES = { error: "failing", warning: "held", note: "unknown" };

// A command ends its line of a fix, and follows a colon unless it is the whole line.
const SUGGESTION = /^(|.*?:) *((?:refit|kubectl|helm) [a-z-].*)$/;

/** @param {string} fix */
function fixView(fix) {
  return fix.split("\n").flatMap((line) => {
    const [, words, command] = SUGGESTION.exec(line) ?? [line, line, ""];
    return [words && element("p", words), command && commandLine(command)];
  });
}

/**
 * @param {string} label
 * @param {Child | Child[]} content
 */
function fact(label, content) {
  return element("div.fact", [element("dt", label), element("dd", content)], { key: label });
}

/** @param {ObjectId[]} chain */
function chainView(chain) {
  const links = chain.map((object) => element("li", objectName(object)));
  return element("ol.chain", links);
}

/** @param {Finding} finding */
function findingView(finding) {
  const { source, chain, evidence, fix } = finding;
  const severity = finding.allowed ? "allowed" : finding.severity;
  const rule = element("p.rule", [element("b", severity), element("span", finding.rule)]);
  const place = source?.line ? `${source.file}:${source.line}` : source?.file;
  const facts = element("dl", [
    source && fact("Source", [element("code", place), element("span.label", finding.label)]),
    chain.length > 1 && fact("Chain", chainView(chain)),
    evidence.length > 0 && fact("Evidence", element("pre.evidence", evidence.join("\n"))),
    fix && fact("Fix", fixView(fix)),
  ]);
  const state = finding.allowed ? "held" : SEVERITY_STATES[finding.severity];
  return element(`li.finding.${state}`, [rule, element("p.message", finding.message), facts]);
}

/**
 * The most severe first.
 * @param {Finding[]} findings
 */
function bySeverity(findings) {
  const order = Object.keys(SEVERITY_STATES);
  return [...findings].sort((left, right) => order.indexOf(left.severity) - order.indexOf(right.severity));
}

/**
 * @param {string} key
 * @param {Finding[]} findings
 */
function findingList(key, findings) {
  return element("ul.findings", someOf(`findings ${key}`, bySeverity(findings), findingView, 10));
}
