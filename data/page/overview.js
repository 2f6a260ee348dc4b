// The first screen: what `status`, `report` and `verify` say.

/** Items past this many are folded away. */
const UNFOLDED = 6;

function foldedPast(most, items) {
  const rest = items.slice(most);
  return [items.slice(0, most), rest.length > 0 && fold(say("{n} more", { n: number(rest.length) }), false, rest)];
}

function questionText({ text, options, default: assumed, deadline }) {
  const fallback = assumed && deadline && note(say("At {time} it goes on with: {default}", { time: localTime(deadline).slice(0, 16), default: assumed }));
  return [element("div.prose.short", text), options.length > 0 && facts([say("Options"), options.join(" / ")]), fallback];
}

function needItem(need, { now, status }) {
  const { reason, subject, from } = need;
  const repeated = `: \`${need.command}\``;
  const trimmed = need.text.endsWith(repeated) ? need.text.slice(0, -repeated.length) : need.text;
  const text = trimmed.startsWith(`${subject}: `) ? trimmed.slice(subject.length + 2) : trimmed;
  const question = status.questions?.find(({ id }) => id === subject);
  const isHold = Object.hasOwn(WORDS.held, reason) && !Object.hasOwn(WORDS.need, reason);
  const title = isHold ? say("held: {reason}", { reason: word("held", reason) }) : word("need", reason);
  const top = element("div.line", element("strong", title), who(from ?? question?.from), subject && storyLink(subject), ago(need.since, now));
  const body = question ? questionText(question) : element("div.prose.short", from ? text : withCode(text));
  return having({ "data-key": `${reason} ${need.seq}`, "data-reason": reason }, element("div.need", top, body, command(need.command)));
}

function needsPanel(answer) {
  const { needs, alarms } = answer;
  const total = needs.length + alarms.length;
  const isPaused = answer.status.agents.some(({ paused, owes }) => paused && owes.length > 0);
  if (total === 0 && isPaused) return panel("needs", say("Work is paused"), command("daicho resume"));
  if (total === 0) return having({ id: "needs" }, element("section.panel.clear", element("h2", "✓ ", say("Nothing needs you"))));
  // What holds the team up comes before what is only to be read.
  const isMail = (need) => Number(need.command.startsWith("daicho inbox"));
  const items = needs.toSorted((a, b) => isMail(a) - isMail(b)).map((need) => needItem(need, answer));
  const alarmItems = alarms.map(({ text, command: line }) => element("div.need", element("div.prose", withCode(text)), line && command(line)));
  return panel("needs", [say("Needs you"), element("span.count", number(total))], foldedPast(UNFOLDED, [...alarmItems, ...items]));
}

/** The first that applies, as a status and its words. */
function agentState({ paused, limited, stalled, held, awaits, owes }, task) {
  if (paused) return ["paused"];
  if (limited) return ["limited", say(limited.until ? "limited until {time}" : "limited, next try at {time}", { time: localTime(limited.until ?? limited.retry).slice(5, 16) })];
  if (stalled) return ["stalled"];
  if (held && held !== "awaiting_answer") return ["held", say("held: {reason}", { reason: word("held", held) })];
  if (awaits?.length || held) return ["awaits"];
  if (owes.some(({ duty }) => duty !== "read")) return ["turn"];
  return [task ? "waiting" : "idle"];
}

function agentItem(agent, { status, now }) {
  const task = status.tasks.find(({ id }) => id === agent.task);
  const name = link(to("timeline", { agent: agent.name }), "plain", who(agent.name));
  const unread = agent.unread > 0 && element("span.muted", say("{n} unread", { n: agent.unread }));
  const top = element("div.line", name, agent.role !== agent.name && element("span.muted", word("role", agent.role)), unread, chip(...agentState(agent, task)));
  const duties = agent.owes.filter(({ duty }) => duty !== "read");
  const duty = (it) => element("div.line.duty", element("span", it.agent !== agent.name && [who(it.agent), " "], owed(it)), ago(it.since, now));
  const held = task && !duties.some(({ subject }) => subject === task.id) && element("div.line.duty", storyLink(task.id), element("span.muted", word("status", taskStatus(task))));
  const awaited = agent.awaits?.map((id) => element("div.duty", say("waits for the answer to {id}", { id: storyLink(id) })));
  const details = [held, foldedPast(3, duties.map(duty)), task && element("div.duty.title", task.title), awaited];
  return having({ "data-key": agent.name }, element("div.agent", top, details));
}

function progress({ tasks, done, failed, cancelled, open, unchecked }) {
  if (tasks === 0) return null;
  const parts = [
    say("{done} of {tasks} done", { done, tasks }),
    failed > 0 && element("span.bad", say("{n} failed", { n: failed })),
    cancelled > 0 && say("{n} cancelled", { n: cancelled }),
    unchecked > 0 && say("{n} unchecked", { n: unchecked }),
  ];
  return element("div.progress", bar([["good", done], ["bad", failed], ["quiet", cancelled], ["empty", open]]), element("span", joined(parts, " · ")));
}

function planSummary(run, digest) {
  const plan = run?.plan;
  if (!plan) return digest?.plan?.approved_by && say("approved by {name}", { name: digest.plan.approved_by });
  const status = { pending: "under_review", waiting: "in_line" }[plan.status] ?? plan.status;
  return [storyLink(plan.id), " ", chip(status)];
}

function taskItem(task) {
  const name = element("span.id", task.name);
  const made = link(to("story", { id: task.id }), "task", chip(taskStatus(task)), name, element("span.title", task.title), who(task.assignee));
  return having({ "data-key": task.id, "data-status": taskStatus(task) }, made);
}

/** A run may have no request, and so be in `status` only by its tasks. Past a limit, it has no digest. */
function runCard(id, run, digest, tasks) {
  const { title, status } = run ?? digest ?? {};
  const state = status && chip(status, status === "queued" && run?.after ? say("queued behind {id}", { id: run.after }) : word("run", status));
  const top = element("h3.line", link(to("story", { id }), "plain", element("span.id", id), " ", title), state);
  const details = facts(
    [say("Plan"), planSummary(run, digest)],
    [say("Branch"), digest?.branch && element("code", digest.branch.name)],
    [say("Time"), digest?.time.total > 0 && duration(digest.time.total)],
    [say("Cost"), spending(digest?.usage, id)],
  );
  return having({ "data-key": id }, element("article.run", top, digest && progress(digest.tally), details, foldedPast(12, tasks.map(taskItem))));
}

function runsPanels({ status, runs }) {
  const tasksOf = Map.groupBy(status.tasks, (task) => task.run);
  const open = new Set([...status.runs.map(({ id }) => id), ...tasksOf.keys()]);
  const card = (id) => runCard(id, status.runs.find((run) => run.id === id), runs.find((run) => run.id === id), tasksOf.get(id) ?? []);
  const ended = runs.filter(({ id }) => !open.has(id));
  const none = [note(say("No run is open. To start one:")), command('daicho run new "REQUEST"')];
  const steps = status.code_steps.map(({ step, held }) => [step, held && element("span.bad", ` — ${held}`)]);
  return [
    panel("runs", say("Open runs"), open.size > 0 ? [...open].map(card) : none),
    steps.length > 0 && panel("steps", say("daicho has yet to"), bullets(steps)),
    ended.length > 0 && panel("ended", say("Ended lately"), ended.map(({ id }) => card(id))),
  ];
}

/** Those for the operator are among what needs them. */
function questionsPanel(status, now) {
  const questions = status.questions?.filter((question) => question.to !== "operator") ?? [];
  const item = ({ id, from, to: addressee, text, asked_at }) =>
    element("div.agent", element("div.line", storyLink(id), who(from), "→", who(addressee), ago(asked_at, now)), element("div.duty.title", text));
  return questions.length > 0 && panel("questions", say("Open questions"), foldedPast(UNFOLDED, questions.map(item)));
}

function hostsPanel({ hosts }) {
  const state = ({ seen, quiet }) => (quiet ? chip("stalled", say("quiet")) : seen ? chip("ok", say("live")) : chip("idle", say("no notifier")));
  const item = (host) => element("div.agent", element("div.line", element("strong", host.name), state(host)), element("div.duty.title", host.agents.join(", ")));
  return hosts.length > 0 && panel("hosts", say("Hosts"), hosts.map(item));
}

/** It is always of the journal as it is now. */
function chainPanel() {
  const { proof } = journal;
  if (!proof) return panel("chain", say("Journal"), note(say("Verifying…")));
  const { error, events, head, anchored } = proof.verify;
  if (error) return panel("chain", say("Journal"), element("p.bad", error.message), note(withCode(error.hint)), command("daicho verify"));
  const reach = (seq) => (seq ? say("to event {n}", { n: number(seq) }) : element("span.muted", say("none")));
  return panel(
    "chain",
    say("Journal"),
    facts(
      [say("Chain verified"), reach(events)],
      [say("Anchored by your state folder"), reach(anchored.state_folder)],
      [say("Anchored by landed commits"), reach(anchored.commits)],
      [say("Head"), having({ title: head }, element("code.hash", head))],
    ),
  );
}

async function overviewView({ at }) {
  const answer = await source.overview(at);
  const { status, now } = answer;
  const today = spending(status.usage, localTime(now).slice(0, 10));
  const agents = panel("agents", [say("Agents"), today && element("span.aside", say("Today"), " ", today)], status.agents.map((agent) => agentItem(agent, answer)));
  const side = [agents, questionsPanel(status, now), hostsPanel(status), chainPanel()];
  return element("div.columns.overview", element("div.wide", needsPanel(answer), runsPanels(answer)), element("div.side", side));
}
