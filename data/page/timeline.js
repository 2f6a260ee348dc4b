// The timeline: a page of events, the newest first, as `log` gives them.

const PAGE = 100;
/** How many of the events after the chosen moment are shown above it. */
const LATER = 3;
/** With more agents or longer names, lanes would crowd out the words. */
const LANES = { most: 10, longestName: 11 };

/** The last page that was found. While the journal only grows, just the new events have to be searched. */
let lastPage = null;

/** Up to `limit` matches, from the nearest to `from`. A request looks only so far, so rare ones take several. */
async function gather(filters, { from, back, limit, end = back ? source.floor : journal.head.seq }, turn) {
  const rows = [];
  while (rows.length < limit && (back ? from > end : from < end) && (turn?.isCurrent() ?? true)) {
    const { events, edge } = await source.events({ ...filters, from, back, limit: limit - rows.length });
    rows.push(...events);
    if (edge === from) break;
    from = edge;
    if (rows.length < limit) turn?.tell(say("Searching, at event {n}…", { n: number(from) }));
  }
  return rows.filter(({ seq }) => (back ? seq > end : seq <= end));
}

async function pageOfEvents(filters, top, turn) {
  const key = JSON.stringify([filters, journal.edition]);
  const known = lastPage?.key === key && lastPage.top <= top ? lastPage : { top: source.floor, rows: [] };
  const fresh = await gather(filters, { from: top, back: true, limit: PAGE, end: known.top }, turn);
  const rows = [...fresh, ...known.rows].slice(0, PAGE);
  if (turn.isCurrent()) lastPage = { key, top, rows };
  return rows;
}

function filterBar({ agent = "", kind = "", subject, text = "", all }) {
  const select = (name, label, chosen, values, title) => {
    const option = (value, words) => having({ value, selected: value === chosen }, element("option", words));
    const options = [...new Set([...values, chosen])].filter(Boolean).map((value) => option(value, title(value)));
    return having({ id: name, "data-choice": name, "aria-label": label.join("") }, element("select", option("", label), options));
  };
  const kinds = journal.kinds.toSorted().flatMap((it) => [it.split(".")[0], it]);
  const search = { id: "text", type: "search", "data-choice": "text", value: text, placeholder: say("Filter by text").join(""), "aria-label": say("Filter by text").join("") };
  const box = having({ id: "all", type: "checkbox", "data-choice": "all", checked: Boolean(all) }, element("input"));
  return having(
    { role: "search" },
    element(
      "div.filters",
      select("agent", say("All agents"), agent, ["operator", ...journal.agents], (name) => name),
      select("kind", say("All kinds"), kind, kinds, (it) => (it.includes(".") ? `\u2003${it}` : `${it}.*`)),
      having(search, element("input")),
      element("label", box, say("Bookkeeping")),
      subject && link(changed({ subject: null, from: null }), "chip.active", subject, " ✕"),
      (agent || kind || subject || text) && having({ id: "clear" }, link(to("timeline", { all }), "", say("Clear"))),
    ),
  );
}

function eventDetail(row) {
  const { content, data, hash, prev, content_hash, via, host, at } = row.envelope;
  const named = [data?.task, data?.run, data?.runs, data?.plan, data?.review, data?.warning, data?.question, data?.playbook].flat();
  const ids = [...new Set(named.filter((id) => typeof id === "string"))];
  const { title, text, document: saved, comments, suggestions, fields } = content ?? {};
  const listed = [comments, suggestions, fields?.map?.((field) => [field].flat().join(": "))].flat();
  const texts = [typeof content === "string" && content, title, text, saved, ...listed].filter((it) => typeof it === "string");
  const hashes = Object.entries({ hash, prev, content_hash }).map(([name, value]) => [name, value && element("code.hash", value)]);
  return having(
    { id: "detail", "data-key": row.seq },
    element(
      "div.detail",
      texts.map((it) => element("div.prose.written", it)),
      element("p.line", ids.map((id) => storyLink(id)), link(spelled({ view: "overview", at: row.end }), "", say("The team at this moment"))),
      facts([say("Kind"), element("code", row.kind)], [say("Recorded"), at], [say("Known by"), joined([via, host], ", ")], ...hashes),
      fold("data", false, having({ tabindex: 0 }, element("pre.output", JSON.stringify(data ?? null, null, 2)))),
    ),
  );
}

/** A dot in the actor's lane, and an arrow to whom the event was addressed. */
function laneMark(lanes, row) {
  const [from, until] = [lanes.indexOf(row.actor), lanes.indexOf(row.to)];
  const place = { "--start": Math.min(from, until), "--length": Math.abs(until - from) };
  const arrow = until >= 0 && until !== from && having(place, element(`span.arrow.${until < from ? "left" : "right"}`));
  return having({ ...colourOf(row.actor), "aria-hidden": "true" }, element("span.lanes", arrow, having({ "--start": from }, element("span.dot"))));
}

async function timelineView(chosen, turn) {
  const { agent, kind, subject, text, all, at, from, event } = chosen;
  // Whoever asks for a kind or a text wants it, whatever it is.
  const filters = { agent, kind, subject, text, brief: !(all || kind || text) };
  const head = journal.head.seq;
  const top = Math.min(from ?? at ?? head, head);
  let rows, newer;
  try {
    rows = await pageOfEvents(filters, top, turn);
    newer = await gather(filters, { from: top, back: false, limit: PAGE }, turn);
  } catch (failure) {
    return [filterBar(chosen), failurePanel(failure)];
  }
  const shown = [...(at !== undefined && from === undefined ? newer.slice(0, LATER).reverse() : []), ...rows];
  const nearest = event !== undefined && (await eventAt(event));
  const selected = nearest?.seq === Number(event) && nearest;
  const missing = event !== undefined && !selected && note(say("There is no event {n} here.", { n: event }));
  const present = new Set(shown.flatMap((row) => [row.actor, row.to]));
  const lanes = [...new Set(["operator", ...journal.agents.filter((name) => name !== "daicho"), ...present])].filter((name) => name && present.has(name));
  const hasLanes = lanes.length <= LANES.most && lanes.every((name) => name.length <= LANES.longestName);
  const isLater = (row) => row?.end > (at ?? Infinity);
  const draw = (row) => {
    const isOpen = row.seq === selected?.seq;
    const made = eventRow(row, changed({ event: isOpen ? null : row.seq }), hasLanes && laneMark(lanes, row));
    made.classList.toggle("later", isLater(row));
    const marker = isLater(row) && !isLater(shown[shown.indexOf(row) + 1]) && element("div.moment", say("↑ after the chosen moment"));
    return [having({ "data-key": row.seq, "aria-expanded": String(isOpen) }, made), isOpen && eventDetail(selected), marker];
  };
  const apart = selected && !shown.some(({ seq }) => seq === selected.seq) && element("div.rows.apart", eventRow(selected, changed({ event: null })), eventDetail(selected));
  const labels = hasLanes && having({ "aria-hidden": "true" }, element("div.lane-names", lanes.map((name) => element("span", element("span", name)))));
  const longest = Math.max(0, ...shown.map(({ actor }) => actor.length));
  const list = having({ id: "rows", "--lanes": hasLanes ? lanes.length : 0, "--name": Math.min(longest, 42), "--digits": String(head).length }, element("div.rows", labels, byDay(shown, draw)));
  const later = newer.length > 0 && having({ id: "newer" }, link(changed({ from: newer.length < PAGE && at === undefined ? null : newer.at(-1).seq, event: null }), "button", say("↑ Newer")));
  const earlier = rows.length === PAGE && rows.at(-1).seq > source.floor + 1 && having({ id: "older" }, link(changed({ from: rows.at(-1).seq - 1, event: null }), "button", say("↓ Older")));
  const start = !earlier && source.floor > 0 && note(say("This report starts at event {n}.", { n: number(source.floor + 1) }));
  const body = shown.length > 0 ? list : note(say("No event matches."));
  return [filterBar(chosen), having({ id: "timeline-panel" }, element("section.panel", missing, apart, later && element("p.pager", later), body, element("div.pager", earlier, start)))];
}
