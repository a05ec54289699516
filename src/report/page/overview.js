// The first view: is it finished, and if not, why?

/**
 * @param {Board} board
 * @param {Subject[]} subjects The worst first.
 */
function overviewHero(board, subjects) {
  const [worst] = subjects;
  if (board.reading && (!worst || worst.state === "done" || worst.state === "unknown")) {
    return hero("unknown", "Reading the cluster…", "");
  }
  if (!worst) {
    const advice =
      board.live && board.namespace ? "Start refit ui with -n for another namespace, or with -A for all." : "";
    return hero(
      "unknown",
      board.unread.length || board.failure ? "Nothing could be read" : "Nothing is installed here",
      advice,
    );
  }
  /** @param {State} state */
  const count = (state) => subjects.filter((subject) => subject.state === state).length;
  const counts = dotted(WORST_FIRST.map((state) => count(state) && `${count(state)} ${STATE_WORDS[state]}`));
  if (worst.state === "done") {
    return hero("done", "Everything has finished", counts);
  }
  const alike = count(worst.state);
  const news = alike > 1 ? `${alike} are ${STATE_WORDS[worst.state]}` : statement(worst);
  return hero(worst.state, worst.state === "unknown" ? news : `Not finished: ${news}`, counts);
}

/**
 * @param {Board} board
 * @param {number} now
 */
function overviewPage(board, now) {
  const subjects = worstFirst(
    board.subjects.filter((subject) => !subject.head),
    (subject) => subject.state,
  );
  const unfinished = subjects.filter((subject) => subject.state !== "done" && subject.verdict !== "Reading");
  const finished = subjects.filter((subject) => subject.state === "done");
  const shown = filtered(finished, (subject) => `${subject.name} ${description(board, subject)}`);
  const list = matchesPanel(someOf("finished", shown, (subject) => subjectRow(board, subject, now)));
  const cards = someOf("unfinished", unfinished, (subject) => subjectCard(board, subject, now), 20);
  return [
    overviewHero(board, subjects),
    unfinished.length > 0 && element("ul.cards", cards),
    finished.length > 0 && section("Finished", list, finished.length > MANY && filterBox("Filter")),
  ];
}
