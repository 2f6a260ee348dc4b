// A task's rounds: what its worker claimed, beside what the checks and the reviewer made of it, and the diff.

/** Only the latest rounds have their diff fetched. */
const DIFFS = 8;
const diffs = new Map();

/** Each report of the task, with the events that answered it. */
function roundsOf(events, task) {
  const rounds = [];
  for (const row of events.filter(({ data }) => data?.task === task)) {
    if (row.kind === "result.reported") rounds.push({ claim: row, answers: [] });
    else rounds.at(-1)?.answers.push(row);
  }
  return rounds;
}

function diffOf(task, result) {
  const key = `${journal.edition} ${result}`;
  const forget = (failure) => {
    diffs.delete(key);
    return { failure };
  };
  if (!diffs.has(key)) diffs.set(key, source.diff(task, result).catch(forget));
  return diffs.get(key);
}

function diffLines(text) {
  let isInHunk = false;
  const line = (text) => {
    if (text.startsWith("diff --git ")) {
      isInHunk = false;
      return element("span.file", text, "\n");
    }
    isInHunk ||= text.startsWith("@@");
    if (!isInHunk && /^(index|---|\+\+\+) /.test(text)) return null;
    return element(`span.${isInHunk ? ({ "+": "added", "-": "removed", "@": "hunk" }[text[0]] ?? "") : "hunk"}`, text, "\n");
  };
  return having({ tabindex: 0 }, element("pre.diff", element("code", text.replace(/\n$/, "").split("\n").map(line))));
}

function diffFold({ failure, files, diff, left_out }, task, isOpen) {
  if (failure) return note(say("Diff"), ": ", failure.message, " ", failure.hint);
  if (files.length === 0) return note(say("It changes no file."));
  const sum = (key) => files.reduce((total, file) => total + (file[key] ?? 0), 0);
  const named = files.slice(0, 3).map(({ path }) => path).join(", ") + (files.length > 3 ? ", …" : "");
  const summary = [say("Diff"), " ", element("span.good", `+${sum("added")}`), " ", element("span.bad", `−${sum("removed")}`), " ", element("span.muted", named)];
  const cut = left_out > 0 && [note(say("{n} more bytes are left out.", { n: number(left_out) })), command(`daicho task diff ${task} --full`)];
  return fold(summary, isOpen, diffLines(diff), cut);
}

function remarks({ text, comments = [], suggestions = [], fields = [] }) {
  const suggested = suggestions.map((it) => [element("span.muted", say("Suggestion"), ": "), it]);
  return [prose(text), bullets([...comments, ...fields.map(([name, it]) => `${name}: ${it}`), ...suggested])];
}

function checksCell(answers) {
  const check = ({ content }) => ({ name, exit, timed_out, millis }) => {
    const output = content.fields?.find(([key]) => key === name)?.[1].trim();
    const ending = exit === null ? say(timed_out ? "timed out" : "killed") : exit !== 0 && `exit ${exit}`;
    const top = [chip(exit === 0 ? "passed" : "failed"), " ", element("strong", name), " ", element("span.muted", joined([ending, duration(millis / 1000)], " · "))];
    return output ? fold(top, exit !== 0, having({ tabindex: 0 }, element("pre.output", output))) : element("div", top);
  };
  const ran = answers.filter(({ kind }) => kind === "checks.ran").flatMap((row) => row.data.checks.map(check(row)));
  if (ran.length > 0) return ran;
  return answers.some(({ kind }) => kind === "change.reported") ? note(say("None have run.")) : [chip("unchecked"), note(say("This is only its worker's word."))];
}

function verdictCell(answers, isAwaited) {
  const said = {
    "verdict.given": (row) => [element("div.line", chip(row.data.verdict), who(row.actor), element("span.muted", row.data.review.split("/").at(-1))), remarks(row.content)],
    "task.reopened": (row) => [element("div.line", chip("revise", say("reopened")), who(row.actor)), remarks(row.content)],
    "change.returned": (row) => [element("div.line", chip("returned"), who(row.actor)), note(word("return", row.data.cause))],
    "change.landed": ({ data }) => data.commit && note(say("Landed as {commit}", { commit: element("code", data.commit.slice(0, 10)) })),
  };
  const given = answers.filter(({ kind }) => Object.hasOwn(said, kind)).map((row) => said[row.kind](row));
  return given.length > 0 ? given : note(say(isAwaited ? "None yet." : "None was given."));
}

async function roundsPanel({ task, events }) {
  const rounds = roundsOf(events, task.id);
  const draw = async ({ claim, answers }, index) => {
    const [fromLast, hasChange] = [rounds.length - 1 - index, answers.some(({ kind }) => kind === "change.reported")];
    const diff = hasChange && fromLast < DIFFS && diffFold(await diffOf(task.id, claim.seq), task.id, fromLast === 0);
    const cell = (shape, title, ...body) => element(`div.${shape}`, element("h4", title), body);
    const cells = [
      cell("claim", say("Claim"), element("div.line", chip(claim.data.outcome === "done" ? "claimed" : claim.data.outcome, say("says {outcome}", { outcome: word("status", claim.data.outcome) })), who(claim.actor)), prose(claim.content.text)),
      cell("checks", say("Checks"), checksCell(answers)),
      cell("verdict", say("Verdict"), verdictCell(answers, fromLast === 0 && task.status === "in_review")),
    ];
    const top = element("h3.line", say("Report {n}", { n: index + 1 }), link(toEvent(claim.seq), "age", claim.time));
    return having({ "data-key": claim.seq }, element("article.round", top, element("div.cells", cells), diff));
  };
  return rounds.length > 0 && panel("rounds", say("Rounds"), await Promise.all(rounds.map(draw)));
}
