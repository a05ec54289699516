// The latest upgrade as bars on one axis of time, so that what takes long stands out.

/**
 * @param {Span} span
 * @param {{start: number, end: number}} axis
 */
function spanView(span, axis) {
  const end = Math.min(span.end || axis.end, axis.end);
  /** @param {number} time */
  const share = (time) => `${((100 * time) / (axis.end - axis.start)).toFixed(1)}%`;
  const style = { left: share(span.start - axis.start), width: share(Math.max(0, end - span.start)) };
  const bar = element(`div.bar.${span.state}`, [], {
    style,
    attributes: { title: `from ${calendarTime(span.start)}` },
  });
  const outcome = span.state === "done" ? "" : `, ${STATE_WORDS[span.state]}`;
  const time = element("span.time", [duration(end - span.start), element("span.unseen", outcome)]);
  const label = objectName(span);
  return element("li.span", [label, element("div.track", bar), time], {
    key: `${span.kind} ${span.namespace} ${span.name}`,
  });
}

/**
 * @param {Subject} subject
 * @param {Span[]} spans
 * @param {number} now
 */
function timelineView(subject, spans, now) {
  const start = Math.min(subject.began || Infinity, spans[0].start);
  // A run that has failed is shown up to then, though its objects go on trying.
  const present = subject.state === "failing" && subject.ended > spans[spans.length - 1].start ? subject.ended : now;
  const axis = { start, end: Math.max(start + 1000, ...spans.map((span) => span.end || present)) };
  const ends = [element("span", calendarTime(axis.start)), element("span", `+${duration(axis.end - axis.start)}`)];
  const rows = someOf(`timeline ${subject.id}`, spans, (span) => spanView(span, axis), 20);
  return element("ol.panel.timeline", [element("li.axis", ends), ...rows]);
}
