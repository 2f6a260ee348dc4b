// The task board and the warnings at one moment. It only picks among the spans that the folds have produced.

const COLUMNS = [
  ["Waiting", ["todo", "blocked"]],
  ["At work", ["assigned", "in_progress"]],
  ["In review", ["in_review"]],
];
const ENDED_SHOWN = 20;
let boardPicture;

function drawBoard(page, { spans, titles, left_out }, at) {
  const standing = spans.filter((span) => span.from <= at && (span.until === null || at < span.until)).reverse();
  // Most events move no card, and drawing again would lose the reader's place in a column.
  const picture = JSON.stringify([left_out, standing.map((span) => [span, titles[span.text]])]);
  if (picture === boardPicture) return;
  boardPicture = picture;
  const card = (span) => {
    const made = button(
      `card.${span.open ? span.level ?? "" : "ended"}`,
      () => page.inspect({ story: span.id }),
      element("span.line", element("code", span.id), span.task && element("code", span.task)),
      element("span.title", titles[span.text]),
      element("span.line", span.agent && who(span.agent), status(span.status)),
    );
    Object.assign(made.dataset, { id: span.id, status: span.status });
    return made;
  };
  const column = (title, open, ended) => [
    element("h3", title, open.length > 0 && element("span.tally", open.length)),
    [...open, ...ended.slice(0, ENDED_SHOWN)].map(card),
    open.length + ended.length === 0 && element("p.none", "None"),
  ];
  const pick = (isWarning, open) => standing.filter((span) => Boolean(span.level) === isWarning && span.open === open);
  const within = (statuses) => pick(false, true).filter((task) => statuses.includes(task.status));
  fill(
    byId("board"),
    COLUMNS.map(([title, statuses]) => element("div.column", column(title, within(statuses), []))),
    element("div.column", column("Lately ended", [], pick(false, false))),
    left_out > 0 && note(`${count(left_out, "older open card")} left out; see daicho status.`),
  );
  fill(byId("warnings"), column("Warnings", pick(true, true), pick(true, false)));
}
