// The side panel: one event, the story of a task, or the result of verification.

function facts(pairs) {
  const given = pairs.filter(([, value]) => value !== undefined && value !== null && value !== "");
  return element("dl", given.map(([name, value]) => [element("dt", name), element("dd", value)]));
}

const hash = (text) => text && element("code.hash", text);
const section = (title, ...body) => element("section", element("h3", title), body);

function duration(seconds) {
  const [size, unit] = [[172800, "d"], [3600, "h"], [60, "m"]].find(([least]) => seconds >= least) ?? [1, "s"];
  return Math.floor(seconds / (unit === "d" ? 86400 : size)) + unit;
}

class Inspector {
  panel = byId("inspector");
  turn = turns();

  constructor(page) {
    this.page = page;
  }

  /** Draws the page's selection: `{seq}`, `{story}`, or with neither the proof. */
  async draw() {
    const [isCurrent, { selection }] = [this.turn(), this.page];
    let parts;
    try {
      if (selection.story) parts = this.story(await source.story(selection.story));
      else if (selection.seq) parts = this.event(await eventAt(selection.seq), selection.seq);
      else parts = this.proof(this.page.overview);
    } catch (error) {
      parts = [this.heading(selection.story ?? `Event ${selection.seq}`), note(error.message)];
    }
    if (!isCurrent()) return;
    fill(this.panel, parts);
    if (selection !== this.drawn) this.panel.scrollTop = 0;
    this.drawn = selection;
    this.panel.classList.toggle("raised", Object.keys(selection).length > 0);
  }

  heading(...title) {
    const close = Object.assign(button("close", () => this.page.inspect({}), "×"), { ariaLabel: "Close" });
    return element("div.heading", element("h2", title), Object.keys(this.page.selection).length > 0 && close);
  }

  eventLink(seq, ...text) {
    return button("link", () => this.page.visit(seq), text);
  }

  /** A value of an event's data. The id of something that has a story leads to it, and so does an event's number. */
  datum(key, value) {
    if (Array.isArray(value) && value.every((item) => typeof item === "string")) {
      return value.length ? value.map((item, index) => [index > 0 && ", ", this.datum(key, item)]) : null;
    }
    if (typeof value === "object") return element("pre", JSON.stringify(value, null, 2));
    if (["cause", "delivery", "amends", "result", "proposal", "reset"].includes(key)) {
      return this.eventLink(value, `event ${value}`);
    }
    const hasStory = ["task", "run", "runs", "plan", "warning", "depends_on", "redo_of", "remediation"].includes(key);
    return hasStory ? button("link.topic", () => this.page.inspect({ story: value }), value) : String(value);
  }

  content(content) {
    if (typeof content !== "object") return element("pre.written", content);
    const { salt, fields, ...texts } = content ?? {};
    const named = [...Object.entries(texts), ...(Array.isArray(fields) ? fields.filter(Array.isArray) : [])];
    const written = (text) => element("pre.written", typeof text === "string" ? text : JSON.stringify(text));
    return named.map(([name, value]) => [name !== "text" && element("h4", name), [value].flat().map(written)]);
  }

  event(row, seq) {
    if (row?.seq !== seq) throw new Error(`This ${source.live ? "journal" : "report"} does not hold that event.`);
    const { envelope } = row;
    const data = Object.entries(envelope.data ?? {}).map(([key, value]) => [key, this.datum(key, value)]);
    const how = [envelope.host && [" as part of ", who(envelope.host)], envelope.via && `, known by ${envelope.via}`];
    const isUnproven = seq >= this.page.overview.proof?.seq;
    return [
      this.heading(`Event ${seq} `, element("code.kind", row.kind)),
      element("p.lead", who(row.actor), " ", row.deed),
      isUnproven && element("p.caution", "This event is not proven: the chain breaks at or before it."),
      "content" in envelope ? element("div.content", this.content(envelope.content)) : row.quote && note(row.quote),
      facts([
        ["time", row.time],
        ["actor", [who(row.actor), how]],
        ["read from", envelope.source && this.eventLink(envelope.source, `event ${envelope.source}`)],
        ...data,
      ]),
      section("Chain", element("div.chain", facts([
        ["hash", hash(envelope.hash)],
        ["prev", seq > 1 && envelope.prev ? this.eventLink(seq - 1, hash(envelope.prev)) : hash(envelope.prev)],
        ["content_hash", hash(envelope.content_hash)],
      ]))),
      element("p", button("travel", () => this.page.travel(envelope.end ?? seq), "Show the board as it was then")),
      element("details", element("summary", "The whole envelope"), element("pre", JSON.stringify(envelope, null, 2))),
    ];
  }

  story({ id, status: word, events, untold, waits, obstacles, owed }) {
    const longest = Math.max(1, ...waits.map((wait) => wait.seconds));
    const wait = ({ agent, subject, seconds, until }) => [
      element("span", who(agent), " ", element("span.quote", subject)),
      styled(coloured(element("span.bar"), agent), { share: seconds / longest }),
      element("span.time", duration(seconds), !until && " so far"),
    ];
    const debt = (it) => [who(it.agent), ` owes ${it.duty.replaceAll("_", " ")}: `, element("code", it.command)];
    const now = [...obstacles, ...owed.map(debt)].map((line) => element("li", line));
    const step = (row) => {
      const classes = `step.${row.tone ?? ""}`;
      const [time, words] = [element("span.time", row.time.slice(5)), element("span", sentence(row))];
      return button(classes, () => this.page.visit(row.seq), time, words);
    };
    return [
      this.heading(`${id} `, status(word)),
      now.length > 0 && section(source.live ? "Now" : "When this report was made", element("ul", now)),
      waits.length > 0 && section("Waited on", element("div.waits", waits.map(wait))),
      section("Story", untold > 0 && note(`After ${count(untold, "earlier event")}:`), events.map(step)),
    ];
  }

  proof({ proof, zone }) {
    const guide = section("Reading the page", element("ul",
      element("li", "A dot is an event in the lane of its actor. An arrow is a message, handoff, assignment, review or verdict; a dashed one is a wake-up."),
      element("li", "Choose an event for its text and hashes, or a card for its story."),
      element("li", "Drag the slider to see the board, the warnings and fitness as they were."),
      zone && element("li", `Times are in ${zone}.`),
    ));
    if (!proof) return [this.heading("Verifying…"), note("Every hash is being recomputed."), guide];
    if (!proof.ok) {
      return [
        this.heading(proof.seq ? "The chain is broken" : "The journal could not be verified"),
        element("p.caution", proof.seq && [this.eventLink(proof.seq, `Event ${proof.seq}`), ": "], proof.cause),
        proof.seq && element("p", "Only the events before it are proven. Compare the rest with a backup or an earlier export."),
        facts([["checked", proof.time]]),
        guide,
      ];
    }
    return [
      this.heading("The chain holds"),
      element("p", `No event up to ${number(proof.events)} has been edited, inserted or removed inside the journal.`),
      facts([["journal", hash(proof.journal)], ["head", hash(proof.head)], ["checked", proof.time]]),
      note("A cut-off tail or a full rewrite shows only against a checkpoint kept elsewhere: ", element("code", "daicho verify --checkpoint FILE")),
      !source.live && note("This is what daicho found when it wrote this file. The file itself is no proof."),
      guide,
    ];
  }
}
