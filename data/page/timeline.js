// The timeline: a row per event, a lane per agent. It holds one stretch of the journal, which slides as one pages.

const PAGE = 150;
const MOST_ROWS = 600;

class Timeline {
  /** The matching events after `low`, up to and including `high`. */
  rows = [];
  low = 0;
  high = 0;
  filters = {};
  lanes = [];
  nodes = new Map();
  busy = false;
  turn = turns();
  scroller = byId("scroller");
  date = element("span.time");

  constructor(page) {
    this.page = page;
    this.scroller.addEventListener("scroll", () => this.drawDate());
    byId("rows").addEventListener("keydown", (event) => {
      const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
      const next = step && this.rows[this.rows.findIndex((row) => this.nodes.get(row.seq) === event.target) + step];
      if (!next) return;
      event.preventDefault();
      this.nodes.get(next.seq).focus();
      page.inspect({ seq: next.seq });
    });
  }

  /** Starts afresh around an event. */
  async open(seq) {
    this.rows = [];
    this.low = this.high = seq;
    this.nodes.clear();
    if ((await this.extend(true)) && (await this.extend(false))) this.reveal(seq);
  }

  hasMore(back) {
    return back ? this.low > source.floor : this.high < this.page.overview.head;
  }

  /** Adds a page at one end. A request looks only so far, so rare matches take several. False if it did not finish. */
  async extend(back) {
    const isCurrent = this.turn();
    Object.assign(this, { busy: true, failure: null });
    try {
      for (let limit = PAGE; limit > 0 && this.hasMore(back); ) {
        const from = back ? this.low : this.high;
        const { events, edge } = await source.events({ ...this.filters, from, back, limit });
        if (!isCurrent()) return false;
        this.add(events, edge, back);
        limit = (back ? edge < from : edge > from) ? limit - events.length : 0;
        this.draw(back && limit > 0);
      }
    } catch (error) {
      if (!isCurrent()) return false;
      this.failure = error.message;
    }
    this.busy = false;
    this.draw(false);
    return !this.failure;
  }

  add(events, edge, back) {
    const rows = back ? [...events, ...this.rows] : [...this.rows, ...events];
    this.rows = back ? rows.slice(0, MOST_ROWS) : rows.slice(-MOST_ROWS);
    this[back ? "low" : "high"] = edge;
    if (rows.length > MOST_ROWS && back) this.high = this.rows.at(-1).seq;
    if (rows.length > MOST_ROWS && !back) this.low = this.rows[0].seq - 1;
  }

  /** Takes in new events, unless the reader has gone back to look at something. */
  async follow() {
    const { scrollTop, scrollHeight, clientHeight } = this.scroller;
    const isAtEnd = scrollHeight - scrollTop - clientHeight < 40 && this.page.moment === null;
    if (this.busy || !this.hasMore(false)) return;
    if (!isAtEnd) return this.drawEdges(false);
    if (this.page.overview.head - this.high > PAGE) return this.open(this.page.overview.head);
    if (await this.extend(false)) this.scroller.scrollTop = this.scroller.scrollHeight;
  }

  /** Brings an event into view, from wherever in the journal. */
  async show(seq) {
    if (this.low < seq && seq <= this.high) this.reveal(seq);
    else await this.open(seq);
  }

  reveal(seq) {
    const node = this.nodes.get((this.rows.findLast((row) => row.seq <= seq) ?? this.rows[0])?.seq);
    if (node) this.scroller.scrollTop = node.offsetTop - this.scroller.clientHeight * 0.6;
  }

  drawLanes() {
    const roles = new Map(this.page.overview.agents.map((agent) => [agent.name, agent.role]));
    const seen = this.rows.flatMap((row) => [row.actor, row.to]).filter((name) => name && name !== "daicho");
    const lanes = [...new Set(["operator", ...roles.keys(), ...seen.sort(), "daicho"])];
    if (String(lanes) === String(this.lanes)) return;
    this.lanes = lanes;
    this.nodes.clear();
    const label = (name) => element("span.lane", Object.assign(who(name), { title: roles.get(name) ?? name }));
    fill(byId("lanes"), element("span.seq", "#"), this.date, element("span.track", lanes.map(label)));
    styled(this.scroller, { lanes: lanes.length });
    this.scroller.classList.toggle("crowded", lanes.length > 7 || lanes.some((name) => name.length > 8));
  }

  node(row) {
    const [from, to] = [this.lanes.indexOf(row.actor), this.lanes.indexOf(row.to)];
    const arrow = to >= 0 && to !== from && element(`span.arrow.${to < from ? "left" : "right"}`);
    if (arrow) styled(arrow, { start: Math.min(from, to), length: Math.abs(to - from) });
    const node = button(
      `row.${row.tone ?? ""}`,
      () => this.page.inspect({ seq: row.seq }),
      element("span.seq", row.seq),
      element("span.time", row.time.slice(11)),
      coloured(element("span.track", arrow, styled(element("span.dot"), { start: from })), row.actor),
      element("span.words", sentence(row)),
    );
    Object.assign(node.dataset, { seq: row.seq, kind: row.kind });
    return node;
  }

  draw(isSearching) {
    const [focused, { scrollTop }] = [document.activeElement, this.scroller];
    const anchor = [...this.nodes.values()].find((node) => node.offsetTop >= scrollTop);
    const offset = anchor?.offsetTop - scrollTop;
    this.drawLanes();
    this.nodes = new Map(this.rows.map((row) => [row.seq, this.nodes.get(row.seq) ?? this.node(row)]));
    const day = (row) => row?.time.slice(0, 10);
    const heading = (row, index) => day(row) && day(row) !== day(this.rows[index - 1]) && element("div.day", day(row));
    fill(byId("rows"), this.rows.map((row, index) => [heading(row, index), this.nodes.get(row.seq)]));
    this.drawEdges(isSearching);
    this.mark();
    const kept = this.nodes.get(Number(anchor?.dataset.seq));
    if (kept) this.scroller.scrollTop = kept.offsetTop - offset;
    this.drawDate();
    if (focused?.matches(".row")) focused.focus({ preventScroll: true });
  }

  /** Heads the times with the day of the topmost row. */
  drawDate() {
    const top = this.scroller.scrollTop + byId("lanes").offsetHeight;
    fill(this.date, this.rows.find((row) => this.nodes.get(row.seq)?.offsetTop >= top)?.time.slice(0, 10));
  }

  drawEdges(isSearching) {
    const more = (back, text) => this.hasMore(back) && button("", () => this.extend(back), text);
    const start = source.floor > 0 && `This report starts at event ${number(source.floor + 1)}.`;
    const searching = isSearching && this.hasMore(true) && `Searched back to event ${number(this.low)}…`;
    fill(byId("earlier"), this.failure || searching || more(true, "Earlier events") || start);
    fill(byId("later"), !this.failure && (more(false, "Later events") || (!this.busy && !this.rows.length && "No event matches.")));
    this.scroller.ariaBusy = this.busy;
  }

  /** Shows which event is selected, which lie after the moment, and where the chain breaks. */
  mark() {
    const { selection, moment, overview } = this.page;
    for (const [seq, node] of this.nodes) {
      node.classList.toggle("selected", seq === selection.seq);
      node.classList.toggle("future", moment !== null && seq > moment);
      node.classList.toggle("unproven", seq >= overview.proof?.seq);
    }
  }
}

function sentence(row) {
  return [who(row.actor), " ", element("span.deed", row.deed), row.quote && [" ", element("q.quote", row.quote)]];
}
