// One run, task, plan, question or warning: what `why`, `run show`, `task show` and `report` say of it.

const ACTIVITY_TONES = { work: "active", checks: "good", review: "review", operator: "urgent", blocked: "bad", usage_limit: "limit", paused: "limit", lead: "quiet" };

function nowPanel({ why, now }) {
  const item = (it) => element("div.need", element("div.line", who(it.agent), element("span", owed(it)), ago(it.since, now)), it.agent === "operator" && command(it.command));
  const obstacles = why.obstacles.map((text) => element("div.need.muted", withCode(text)));
  const items = [...why.owed.map(item), ...obstacles];
  return items.length > 0 && panel("now", say(address().at === undefined ? "Now" : "At that moment"), foldedPast(UNFOLDED, items));
}

function activities({ total, activities: spent }) {
  const parts = Object.entries(spent).filter(([, seconds]) => seconds > 0).sort(([, a], [, b]) => b - a);
  const entry = ([name, seconds]) => [[element(`span.swatch.${ACTIVITY_TONES[name]}`), word("activity", name)], duration(seconds)];
  return total > 0 && [bar(parts.map(([name, seconds]) => [ACTIVITY_TONES[name], seconds])), facts(...parts.map(entry))];
}

/** Whose turn it was, on a line for each agent. */
function turnsChart(waits, now) {
  const [begin, end] = [waits.map(({ from }) => Date.parse(from)), waits.map(({ until }) => Date.parse(until ?? now))];
  const first = begin.reduce((a, b) => Math.min(a, b));
  const length = Math.max(1, end.reduce((a, b) => Math.max(a, b)) - first);
  const share = (from, until) => (100 * (until - from)) / length;
  const stretch = ({ subject, from, until, seconds }) => {
    const place = { "--start": share(first, Date.parse(from)), "--length": share(Date.parse(from), Date.parse(until ?? now)) };
    return having({ ...place, title: `${subject} · ${duration(seconds)}` }, element("span"));
  };
  const line = ([agent, own]) => {
    const total = element("span.number", duration(own.reduce((sum, { seconds }) => sum + seconds, 0)));
    return element("div.turns", who(agent), total, having(colourOf(agent), element("div.track", own.map(stretch))));
  };
  return [element("h4", say("Whose turn it was")), [...Map.groupBy(waits, ({ agent }) => agent)].map(line)];
}

function timePanel({ why, digest, now }) {
  const parts = [digest && activities(digest.time), why.waits.length > 0 && turnsChart(why.waits, now)];
  return parts.some(Boolean) && panel("time", say("Where the time went"), parts);
}

function storyPanel({ why, events, untold, task, run }) {
  const { all } = address();
  const shown = events.filter((row) => all || !row.bookkeeping);
  const folded = events.filter((row) => row.bookkeeping).length;
  const toggle = folded > 0 && link(changed({ all: all ? null : 1 }), "aside", say(all ? "Hide bookkeeping" : "Show bookkeeping ({n})", { n: number(folded) }));
  const rest = untold > 0 && note(say("{n} earlier events are left out.", { n: number(untold) }), " ", (task ?? run) && link(to("timeline", { subject: why.id }), "", say("Timeline")));
  return panel("story", [say("Story"), toggle], rest, element("div.rows", byDay(shown, (row) => eventRow(row, toEvent(row.seq)))));
}

function checksChip({ state, results }) {
  if (state === "ran") return chip(results.every(({ exit }) => exit === 0) ? "passed" : "failed");
  return state !== "none" && chip(state === "pending" ? "waiting" : state);
}

function tasksPanel({ run, digest }) {
  const queued = new Set(run.tasks.filter((task) => task.queued).map(({ id }) => id));
  const costs = new Map(digest.usage?.filter(({ cost }) => cost !== null).map(({ key, cost }) => [key, cost]));
  const has = (key) => digest.tasks.some((task) => task[key]);
  const listing = table(
    digest.tasks,
    ({ id }) => id,
    [say("Task"), "lead", ({ id, title }) => link(to("story", { id }), "plain", element("span.id", id.split("/").at(-1)), " ", title)],
    [say("Status"), "", ({ id, status }) => chip(queued.has(id) ? "in_line" : status)],
    [say("Worker"), "", ({ worker }) => who(worker)],
    [say("Checks"), "", ({ checks }) => checksChip(checks)],
    [say("Approved by"), "", ({ approved_by }) => approved_by.map(who)],
    has("commit") && [say("Commit"), "", ({ commit }) => commit && element("code", commit.slice(0, 7))],
    [say("Time"), "number", ({ id }) => id in digest.time.tasks && duration(digest.time.tasks[id])],
    costs.size > 0 && [say("Cost"), "number", ({ id }) => costs.has(id) && dollars(costs.get(id))],
  );
  return digest.tasks.length > 0 && panel("tasks", say("Tasks"), progress(digest.tally), listing);
}

function planPanel({ plan, reviews }) {
  const round = ({ id, status, reviewer, comments, suggestions, aspects }) => {
    const top = element("div.line", storyLink(id), who(reviewer), chip({ pending: "under_review" }[status] ?? status));
    return element("div.agent", top, remarks({ comments, suggestions, fields: Object.entries(aspects) }));
  };
  return plan && panel("plan", say("Plan"), element("div.prose.short", plan.text), reviews.map(round));
}

function looseEnds({ failures, suggestions, assumptions }) {
  const failure = ({ task, status, quotes }) =>
    element("div.agent", element("div.line", storyLink(task), chip(status)), quotes.map(({ by, text }) => element("div.prose.short", who(by), " ", text)));
  const suggestion = ({ review, text }) => [text, " ", storyLink(review)];
  const assumption = ({ id, question, assumed }) => [storyLink(id), " ", question, " → ", element("strong", assumed)];
  return [
    failures.length > 0 && panel("failures", say("What went wrong"), foldedPast(UNFOLDED, failures.map(failure))),
    assumptions.length > 0 && panel("assumptions", say("Assumed, for want of an answer"), bullets(assumptions.map(assumption))),
    suggestions.length > 0 && panel("suggestions", say("Suggestions not taken up"), bullets(suggestions.map(suggestion))),
  ];
}

function runParts(answer) {
  const { run, digest } = answer;
  const { branch, closing } = digest;
  const request = [run.text?.trim() !== run.title && prose(run.text), prose(digest.request_fields)];
  return {
    title: run.title,
    status: chip(run.status, word("run", run.status)),
    facts: [
      [say("Requested by"), who(run.requested_by)],
      [say("Opened"), localTime(run.requested_at)],
      [say("After"), run.after && storyLink(run.after)],
      [say("Branch"), branch && element("code", branch.name)],
    ],
    wide: [
      request.some(Boolean) && panel("request", say("Request"), request),
      tasksPanel(answer),
      dependencyPanel(run.tasks),
      looseEnds(digest),
      closing?.text && panel("closing", say("Closing words"), element("div.line", who(closing.by)), prose(closing.text)),
    ],
    side: [planPanel(run), branch?.pull_request && panel("pull", say("To open a pull request"), command(branch.pull_request))],
  };
}

async function taskParts(answer, at) {
  const { task } = answer;
  const [rounds, ofRun] = await Promise.all([roundsPanel(answer), source.subject(task.run, at)]);
  const brief = [
    task.text?.trim() !== task.title && prose(task.text),
    task.acceptance_criteria.length > 0 && [element("h4", say("Acceptance criteria")), bullets(task.acceptance_criteria)],
    task.notes && [element("h4", say("Notes")), prose(task.notes)],
  ];
  const wording = brief.some(Boolean) && panel("request", say("Task"), brief);
  const isLong = !rounds || task.text?.length > 400;
  const handoff = ({ from, to: next, memo }) => element("div.agent", element("div.line", who(from), "→", who(next)), prose(memo));
  const warning = ({ id, status, summary }) => element("div.agent", element("div.line", storyLink(id), chip(status)), prose(summary));
  return {
    title: task.title,
    status: chip(taskStatus(task)),
    above: [storyLink(task.run), " ", ofRun.run.title],
    facts: [
      [say("Assignee"), who(task.assignee)],
      [say("Assigned by"), who(task.assigner)],
      [say("Redo of"), task.redo_of && storyLink(task.redo_of)],
      [say("Outputs"), joined(task.outputs.map((path) => element("code", path)), ", ")],
      [say("Flags"), task.flags.join(", ")],
      [say("Commit"), task.landed && element("code", task.landed.slice(0, 10))],
    ],
    wide: [isLong && wording, rounds, dependencyPanel(ofRun.run.tasks, task.id)],
    side: [
      !isLong && wording,
      task.handoffs.length > 0 && panel("handoffs", say("Handoffs"), task.handoffs.map(handoff)),
      task.warnings.length > 0 && panel("warnings", say("Warnings"), task.warnings.map(warning)),
    ],
  };
}

/** A plan, a question or a warning: the whole of what was written about it. */
function otherParts({ why, events }) {
  const written = events.filter(({ content }) => content && Object.keys(content).length > 0);
  const item = (row) => element("div.agent", element("div.line", who(row.actor), element("span", deed(row))), remarks(row.content));
  return {
    title: headline(written.findLast(({ kind }) => /submitted|asked|raised/.test(kind))?.content.text),
    status: chip({ pending: "under_review" }[why.status] ?? why.status),
    facts: [],
    wide: written.length > 0 && panel("request", say("What was written"), written.map(item)),
  };
}

async function storyView({ id = "", at }) {
  if (id === "") return overviewView({ at });
  const answer = await source.subject(id, at);
  const parts = answer.run ? runParts(answer) : answer.task ? await taskParts(answer, at) : otherParts(answer);
  const doubted = answer.events.find(({ seq }) => isUnproven(seq));
  const doubt = doubted && element("p.doubt", say("The chain does not vouch for this story from event {n} on.", { n: number(doubted.seq) }));
  const title = element("h1", element("span.id", answer.why.id), " ", parts.title, " ", parts.status);
  const top = element("header.subject", parts.above && element("p.above", parts.above), title, facts(...parts.facts, [say("Cost"), spending(answer.why.usage, answer.why.id)]), doubt);
  const side = element("div.side", nowPanel(answer), timePanel(answer), parts.side);
  return [top, element("div.columns", element("div.wide", parts.wide, storyPanel(answer)), side)];
}
