// The small parts that every view is made of.

const HUES = [262, 150, 45, 325, 200, 95, 20, 295, 175, 70, 235, 355];

/** The colour of the nth of several things. Past a round of hues, they come again in another shade. */
const colourAt = (index) => ({ "--hue": HUES[index % HUES.length], "--chroma": 0.15, "--shade": Math.floor(index / HUES.length) % 2 });

/** The human and daicho itself have none. */
const colouredAgents = () => journal.agents.filter((agent) => agent !== "operator" && agent !== "daicho");

function colourOf(name) {
  const index = colouredAgents().indexOf(name);
  return index < 0 ? { "--hue": 260, "--chroma": 0.01, "--shade": 0 } : colourAt(index);
}

const TONES = {
  good: ["done", "ok", "passed", "resolved", "answered"],
  bad: ["failed", "error", "stalled"],
  urgent: ["blocked", "revise", "paused", "limited", "held", "warning", "open", "unchecked", "assumed", "returned"],
  active: ["in_progress", "assigned", "turn"],
  review: ["in_review", "triaged", "under_review", "awaits"],
};
const toneOf = (status) => Object.keys(TONES).find((tone) => TONES[tone].includes(status)) ?? "quiet";

const chip = (status, ...text) => element(`span.chip.${toneOf(status)}`, text.length ? text : word("status", status));
const taskStatus = ({ status, queued }) => (queued ? "in_line" : status);
const who = (name) => name && having(colourOf(name), element("span.who", name));
const storyLink = (id, text = id) => link(to("story", { id }), "id", text);
const note = (...text) => element("p.note", text);
const prose = (text) => text && element("div.prose", text.trim());
const joined = (items, between) => items.filter(Boolean).flatMap((item, index) => (index ? [between, item] : [item]));
const bullets = (items) => items.length > 0 && element("ul.bullets", items.map((item) => element("li", item)));
const headline = (text) => text?.trim().split("\n")[0];

/** daicho's own texts put commands between backquotes. */
const withCode = (text) => text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? element("code", part) : part));

function panel(id, title, ...children) {
  return having({ id }, element("section.panel", element("h2", title), children));
}

function fold(summary, isOpen, ...children) {
  return having({ open: isOpen }, element("details", element("summary", summary), children));
}

/** Pairs of a name and a value. Those with no value are left out. */
function facts(...pairs) {
  const given = pairs.filter((pair) => pair && nodes([pair[1]]).length > 0);
  return element("dl.facts", given.map(([name, value]) => element("div", element("dt", name), element("dd", value))));
}

/** Each column is a heading, the class of its cells, and what a row has in it. A narrow screen labels each cell. */
function table(rows, keyOf, ...columns) {
  const shown = columns.filter(Boolean);
  const head = element("tr", shown.map(([title, shape]) => element(`th.${shape}`, title)));
  const cell = (row) => ([title, shape, fill]) => having({ "data-label": title.join("") }, element(`td.${shape}`, fill(row)));
  const body = rows.map((row) => having({ "data-key": keyOf(row) }, element("tr", shown.map(cell(row)))));
  return element("table", element("thead", head), element("tbody", body));
}

function command(line) {
  const copy = having({ type: "button", "data-action": "copy" }, element("button", say("Copy")));
  return element("div.command", element("code", line), copy);
}

function failurePanel({ message, hint, code }) {
  const { at } = address();
  const latest = at !== undefined && code !== "stopped" && element("p", link(changed({ at: null }), "", say("See it as it is now")));
  const title = at !== undefined && code === "unknown_id" ? say("It did not exist yet at this moment.") : message;
  return having({ id: "failure" }, element("section.panel", element("h2", title), hint && note(withCode(hint)), latest));
}

/** A bar in parts, each a tone, an amount and a name. */
function bar(parts) {
  const shown = parts.filter(([, amount]) => amount > 0);
  const part = ([tone, amount, name]) => having({ "--amount": amount, title: name }, element(`span.${tone}`));
  return having({ "aria-hidden": "true" }, element("div.bar", shown.map(part)));
}

const secondsBetween = (from, until) => Math.max(0, (Date.parse(until) - Date.parse(from)) / 1000);
const ago = (since, now) => having({ title: localTime(since) }, element("span.age", duration(secondsBetween(since, now))));

/** What somebody owes, as "review plan_001.r1". */
function owed({ duty, subject }) {
  const hasStory = duty !== "read" && duty !== "approve";
  return filled(word("duty", duty), { subject: hasStory ? storyLink(subject) : subject });
}

const isUnproven = (seq) => seq >= (journal.proof?.broken_at ?? Infinity);

/** One event: when, who, and what. It is a link to `href`. */
function eventRow(row, href, lanes) {
  const { seq, kind, tone } = row;
  const classes = [tone, row.bookkeeping && "routine", isUnproven(seq) && "unproven"].filter(Boolean).join(".");
  const mark = isUnproven(seq) && chip("error", say("not verified"));
  return having(
    { "data-seq": seq, "data-kind": kind },
    link(
      href,
      `row.${classes}`,
      element("span.seq", seq),
      element("span.time", row.time.slice(11)),
      lanes,
      element("span.actor", who(row.actor)),
      element("span.what", mark, element("span.deed", deed(row)), row.quote && element("span.quote", row.quote)),
    ),
  );
}

/** Puts each day's date above its rows. */
function byDay(rows, draw) {
  const day = (row) => row?.time.slice(0, 10);
  const heading = (row) => having({ "data-key": day(row) }, element("h3.day", day(row)));
  return rows.map((row, index) => [day(row) && day(row) !== day(rows[index - 1]) && heading(row), draw(row)]);
}

const toEvent = (seq) => to("timeline", { event: seq, from: seq + 3, all: 1 });

/** What is unknown is never shown as nothing, and a count that is known to be too low has a plus. */
const tokenCount = (count, { complete }) => (count === null ? say("unknown") : compact(count) + (complete ? "" : "+"));

/** What was spent on `key`: its cost if that is known, and its tokens. */
function spending(rows, key) {
  const usage = rows?.find((row) => row.key === key);
  if (!usage || usage.input === null) return usage && say("unknown");
  const tokens = say("{n} tokens", { n: tokenCount(usage.input + usage.output, usage) });
  return usage.cost === null ? tokens : [dollars(usage.cost), element("span.muted", " · ", tokens)];
}
