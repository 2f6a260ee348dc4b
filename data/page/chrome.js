// What surrounds every view: the top bar, the notices under it, and the bar that travels in time.

function proofChip() {
  const { proof, head } = journal;
  const made = (status, text) => having({ id: "proof" }, link(to("overview"), `chip.${toneOf(status)}`, text));
  if (!proof) return made("waiting", say("Verifying…"));
  if (proof.verify.error) return made("error", ["✗ ", say("Not verified")]);
  const { events } = proof.verify;
  return made("ok", ["✓ ", events < head.seq ? say("Verified to event {n}", { n: number(events) }) : say("Chain verified")]);
}

function drawTop() {
  const { view, id } = address();
  const tabs = { overview: say("Overview"), timeline: say("Timeline"), team: say("Team") };
  const tab = ([name, title]) => having({ "aria-current": name === view && "page" }, link(to(name), "", title));
  const [finds, theme] = [say("Find an id, an event or a text").join(""), say("Switch between light and dark").join("")];
  const box = having({ id: "find", type: "search", placeholder: finds, "aria-label": finds, "aria-keyshortcuts": "/", autocomplete: "off" }, element("input"));
  const seal = having({ lang: "ja", "aria-hidden": "true" }, element("span.seal", "台帳"));
  document.documentElement.lang = journal.language;
  document.title = [id ?? tabs[view]?.join(""), journal.name, "daicho"].filter(Boolean).join(" · ");
  update(
    byId("top"),
    having({ id: "skip", "data-action": "skip" }, element("button", say("Skip to the content"))),
    link(to("overview"), "brand.plain", seal, element("span", journal.name ?? "daicho")),
    element("nav", Object.entries(tabs).map(tab)),
    box,
    !journal.failure && proofChip(),
    having({ id: "theme", "data-action": "theme", title: theme, "aria-label": theme }, element("button", "◐")),
  );
}

/** `then` is the event that the page is as of, if that is in the past. */
function drawNotices(then, progress) {
  const { failure, proof } = journal;
  const notice = (id, role, tone, ...children) => having({ id, role }, element(`div.notice.${tone}`, children));
  const restart = failure?.code === "stopped" && say("What you see may be out of date. Run `daicho serve` again, and open the address that it prints.");
  const error = proof?.verify.error;
  const finding = proof?.broken_at ? say("The chain is broken at event {n}.", { n: number(proof.broken_at) }) : say("The journal does not verify.");
  update(
    byId("notices"),
    failure && notice("lost", "alert", "bad", element("strong", failure.message), " ", withCode(restart ? restart.join("") : (failure.hint ?? ""))),
    error && notice("alarm", "alert", "bad", element("strong", finding), " ", error.message),
    then && notice("past", "status", "urgent", element("strong", say("As it was at event {n}, {time}", { n: number(then.seq), time: then.time })), " ", link(changed({ at: null, from: null }), "", say("Back to now"))),
    progress && notice("progress", "status", "quiet", progress),
  );
}

/** The event that the state is shown at. A report knows only some. */
function shownMoment() {
  const { at } = address();
  if (at === undefined || source.live) return at;
  return source.stops.findLast((seq) => seq <= at) ?? source.stops[0];
}

function drawTravel(then) {
  const [at, head] = [shownMoment(), journal.head.seq];
  const labelled = (text, attributes, made) => having({ ...attributes, "aria-label": text.join(""), title: text.join("") }, made);
  const range = source.live ? { min: journal.first, max: head, value: at ?? head } : { min: 0, max: source.stops.length - 1, value: source.stops.indexOf(at ?? head) };
  const valueText = say("event {n}", { n: number(at ?? head) }).join("");
  const held = source.floor > 0 ? say("the latest {n} of {all} events", { n: number(head - source.floor), all: number(head) }) : say("{n} events", { n: number(head) });
  const mode = source.live ? say(journal.failure ? "Stopped" : "Live") : say("Report of {time}", { time: localTime(journal.proof.time).slice(0, 16) });
  const position = at === undefined ? [element("strong", mode), element("span", " · ", held)] : [element("strong", `#${number(at)}`), element("span", ` / ${number(head)}`)];
  byId("travel").classList.toggle("past", at !== undefined);
  update(
    byId("travel"),
    having({ id: "mode" }, element(`span.${source.live && !journal.failure && at === undefined ? "live" : ""}`, position)),
    labelled(say("One step back"), { id: "back", "data-action": "back" }, element("button", "‹")),
    labelled(say("Moment"), { id: "moment", type: "range", ...range, "aria-valuetext": valueText }, element("input")),
    labelled(say("One step on"), { id: "forward", "data-action": "forward" }, element("button", "›")),
    labelled(say("Go to a time"), { id: "clock", type: "datetime-local", step: 1, value: then?.time.replace(" ", "T") ?? "" }, element("input")),
    having({ id: "latest", "aria-disabled": at === undefined && "true" }, link(changed({ at: null, from: null }), "button", say("Now"))),
  );
}

/** The moment before or after this one at which something other than bookkeeping happened. */
async function neighbouringMoment(back) {
  const at = shownMoment() ?? journal.head.seq;
  if (!source.live) return source.stops[source.stops.indexOf(at) + (back ? -1 : 1)] ?? at;
  const rows = await gather({ brief: true }, { from: at, back, limit: PAGE });
  const ends = [...new Set(rows.map(({ end }) => end))].filter((end) => !back || end <= at);
  return back ? (ends[1] ?? journal.first) : (ends[0] ?? journal.head.seq);
}
