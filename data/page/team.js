// The team: what `scores`, `usage` and `replay` say.

const TERMS = ["quality", "completion", "efficiency", "growth"];
const percent = (share) => `${Math.round(share * 100)}%`;

/** Links that each choose one value for `name`. The first is the default. */
function switcher(name, values) {
  const current = values.find((value) => value === address()[name]) ?? values[0];
  const choice = (value) => having({ "aria-current": value === current && "true" }, link(changed({ [name]: value === values[0] ? null : value }), "", word("by", value)));
  return [current, element("span.switch", values.map(choice))];
}

function interval({ key, rate, low, high }) {
  const drawn = having({ "--low": low, "--high": high, "--rate": rate, ...colourOf(key) }, element("span.interval", element("span.range"), element("span.point")));
  return element("span.rate", element("strong", percent(rate)), drawn, element("span.muted", `${percent(low)}–${percent(high)}`));
}

function scoresPanel(scores) {
  const [by, choices] = switcher("by", ["agent", "model", "reviewer"]);
  const rows = scores[by];
  const name = [[word("by", by)], "lead", ({ key }) => (by === "model" ? element("strong", key) : who(key))];
  const count = (title, key) => [title, "number", (row) => number(row[key])];
  const hasCost = rows.some((row) => typeof row.cost_per_accepted === "number");
  const columns =
    by === "reviewer"
      ? [count(say("Verdicts"), "verdicts"), count(say("Approved"), "approved"), count(say("Reopened"), "reopened")]
      : [
          [say("Accepted at the first try, with its 95% interval"), "stretch", interval],
          count(say("Tasks"), "tasks"),
          count(say("Accepted"), "accepted"),
          count(say("Contradicted"), "contradicted"),
          hasCost && [say("Cost of each accepted"), "number", (row) => dollars(row.cost_per_accepted)],
        ];
  const caveat = by !== "reviewer" && rows.length > 1 && note(say("Where two intervals overlap, the two cannot be told apart yet."));
  return panel("scores", [say("Scores"), choices], rows.length > 0 ? [table(rows, ({ key }) => key, name, ...columns), caveat] : note(say("No result has been judged yet.")));
}

function costPanel(usage) {
  const [by, choices] = switcher("cost", ["agent", "model", "run", "day"]);
  const rows = usage[by];
  const size = (row) => row.input + row.output;
  const most = Math.max(1, ...rows.map(size));
  const name = ({ key }) => (by === "agent" ? who(key) : by === "run" && /^[\w.-]*\w$/.test(key) ? storyLink(key) : element("strong", key));
  const tokens = (title, key) => [title, "number", (row) => tokenCount(row[key], row)];
  const listing = table(
    rows,
    ({ key }) => key,
    [[word("by", by)], "lead", name],
    [say("Input and output"), "stretch", (row) => bar([["active", size(row)], ["blank", most - size(row)]])],
    tokens(say("Input"), "input"),
    tokens(say("Output"), "output"),
    tokens(say("Cache read"), "cache_read"),
    tokens(say("Cache write"), "cache_write"),
    [say("Cost"), "number", ({ cost }) => element("strong", dollars(cost))],
  );
  const missing = [...new Set(rows.map((row) => row.missing_price).filter(Boolean))];
  const hints = missing.map((setting) => note(say("For the cost, add {setting} to daicho.yaml.", { setting: element("code", setting) })));
  return panel("cost", [say("Cost"), choices], usage.agent.some(({ input }) => input !== null) ? [listing, hints] : note(say("No tokens are booked.")));
}

/** The sliders' positions, from the address or as recorded. */
function weightsOf({ weights }, recorded) {
  const chosen = weights?.split(",").map(Number);
  const isSound = chosen?.length === TERMS.length && chosen.every((it) => it >= 0 && it <= 100) && chosen.some(Boolean);
  return isSound ? chosen : recorded && TERMS.map((term) => Math.round(100 * recorded[term]));
}

function shares(weights) {
  const total = weights.reduce((sum, weight) => sum + weight);
  return weights.map((weight) => weight / total);
}

function whatIfControls(chosen, { weights: recorded, quality }) {
  const weights = weightsOf(chosen, recorded);
  const slider = (term, index) => {
    const input = having({ id: `weight-${term}`, type: "range", min: 0, max: 100, value: weights[index], "data-choice": "weights", disabled: !source.live }, element("input"));
    return element("label.weight", element("span", word("term", term)), element("span.number", percent(shares(weights)[index])), input);
  };
  const option = (value) => having({ value, selected: value === quality }, element("option", word("grader", value)));
  const grader = having({ id: "quality", "data-choice": "quality", "aria-label": word("term", "quality"), disabled: !source.live }, element("select", ["reviewed", "self"].map(option)));
  const reset = (chosen.weights || chosen.quality) && source.live && having({ id: "reset" }, link(changed({ weights: null, quality: null }), "", say("Back to the recorded settings")));
  const hint = note(source.live ? say("Move a weight to replay fitness. Nothing is stored.") : withCode(say("To try other weights, run `daicho serve`.").join("")));
  return panel("weights", say("What if"), TERMS.map(slider), grader, reset ? element("p", reset) : hint);
}

function ranksPanel(replay, curves) {
  const move = ({ rank, recorded_rank: before }) => rank !== before && element(`span.${rank < before ? "good" : "bad"}`, ` ${rank < before ? "▲" : "▼"}${Math.abs(rank - before)}`);
  const name = ({ persona }) => link(togglePick(persona), "plain", having(personaColour(persona, curves), element("span.who", persona)));
  const moved = replay.reduce((total, { reassigned }) => total + reassigned.length, 0);
  const listing = table(
    replay,
    ({ persona }) => persona,
    [say("Persona"), "lead", name],
    [say("Rank"), "rank", (row) => [element("strong", row.rank), move(row)]],
    [say("Recorded"), "number", ({ recorded }) => recorded?.toFixed(4) ?? "—"],
    [say("Replayed"), "number.fitness", ({ fitness }) => element("strong", fitness.toFixed(4))],
    [say("Results"), "number", ({ results }) => number(results)],
  );
  return panel("ranks", say("Ranks"), listing, moved > 0 && note(say("Past assignments that would have gone to another persona: {n}", { n: number(moved) })));
}

async function teamView(chosen) {
  const weights = weightsOf(chosen);
  const whatIf = { weights: weights && shares(weights).map((share) => share.toFixed(4)).join(","), quality: chosen.quality };
  const { replay, curves, scores, usage } = await source.team(chosen.at, whatIf);
  const width = byId("view").clientWidth - 2 * parseFloat(getComputedStyle(byId("view")).paddingLeft) - 34;
  const everyone = chosen.pick && link(changed({ pick: null }), "aside", say("Show all"));
  const hint = everyone || element("span.aside", say("Choose names to enlarge their curves"));
  const fitness = replay.length > 0 && [
    panel("curves", [say("Fitness"), hint], curvesChart(curves, chosen.at ?? journal.head.seq, width)),
    element("div.columns", element("div.wide", ranksPanel(replay, curves)), element("div.side", whatIfControls(chosen, replay[0].scoring))),
  ];
  return element("div.stack", scoresPanel(scores), costPanel(usage), fitness || panel("curves", say("Fitness"), note(say("No fitness has been recorded yet."))));
}
