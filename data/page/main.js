// Ties the parts together: what is selected, which moment is shown, the controls, and keeping up with the journal.

const POLL_MS = 500;
const TYPING_MS = 200;
const FILTERS = ["agent", "kind", "subject", "text"];

class Page {
  overview = { head: 0, agents: [] };
  /** `{seq}`, `{story}`, `{proof}` or `{}`. */
  selection = {};
  /** The event that the board is shown at, or null for the latest. */
  moment = null;
  timeline = new Timeline(this);
  inspector = new Inspector(this);
  boardTurn = turns();

  inspect(selection) {
    this.selection = selection;
    this.timeline.mark();
    return this.inspector.draw();
  }

  visit(seq) {
    this.inspect({ seq });
    if (source.floor < seq && seq <= this.overview.head) this.timeline.show(seq);
  }

  travel(seq) {
    this.moment = seq < this.overview.head ? seq : null;
    this.timeline.mark();
    this.timeline.show(seq);
    this.drawMoment();
  }

  /** Goes to the last event at or before a local time, by bisection. */
  async travelToTime(time) {
    let [low, high] = [source.floor + 1, this.overview.head];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if ((await eventAt(middle))?.time > time) high = middle - 1;
      else low = middle;
    }
    this.travel(low);
  }

  async drawMoment() {
    const { head, replayed, replay_failure } = this.overview;
    const [isCurrent, at, isPast] = [this.boardTurn(), this.moment ?? head, this.moment !== null];
    Object.assign(byId("moment"), { min: source.floor + 1, max: head, value: at });
    fill(byId("moment-label"), isPast ? "As it was at " : "Latest, at ", element("b", `event ${number(at)}`));
    byId("then").classList.toggle("past", isPast);
    byId("now").disabled = !isPast;
    // The replay is always a moment behind a new event, which is not worth a notice.
    const isBehind = replayed < at && (Boolean(replay_failure) || replayed === 0 || at - replayed > PAGE);
    const isStored = isBehind && !isPast && !replay_failure;
    const progress = `Replaying the journal for its past: ${Math.floor((100 * replayed) / head)}%`;
    fill(byId("replaying"), replay_failure ? `The replay stops after event ${replayed}: ${replay_failure}` : progress);
    [byId("replaying").hidden, byId("state").hidden] = [!isBehind, isBehind && !isStored];
    try {
      const [row, board] = await Promise.all([eventAt(at), isStored ? source.present(at) : source.board(at)]);
      if (!isCurrent()) return;
      if (document.activeElement !== byId("clock")) byId("clock").value = row?.time.replace(" ", "T") ?? "";
      drawBoard(this, board, at);
      drawFitness(board.curves, at, Math.max(at, replayed));
      byId("state").dataset.at = isStored ? at : Math.min(at, replayed);
    } catch (error) {
      if (!isCurrent()) return;
      fill(byId("replaying"), `The board could not be read: ${error.message}`);
      [byId("replaying").hidden, byId("state").hidden] = [false, true];
    }
  }

  drawHeader() {
    const { name, head, proof } = this.overview;
    document.title = `${name} · daicho`;
    fill(byId("name"), name);
    const held = source.floor > 0 ? `the latest ${number(head - source.floor)} of ` : "";
    fill(byId("mode"), source.live ? "Live · " : `Report of ${proof.time} · `, held, count(head, "event"));
    byId("mode").className = source.live ? "live" : "";
    if (!proof) return;
    const verified = proof.events < head ? `✓ Verified to event ${number(proof.events)}` : "✓ Chain verified";
    const failed = proof.seq ? `Chain broken at event ${proof.seq}` : "Not verified";
    fill(byId("proof"), proof.ok ? verified : `✗ ${failed}`).className = `pill ${proof.ok ? "good" : "bad"}`;
    const alarm = proof.ok ? "" : visible(`${failed}: ${proof.cause}`);
    if (byId("alarm").textContent !== alarm) fill(byId("alarm"), alarm).hidden = proof.ok;
  }

  /** Offers the agents and kinds known so far. An open list is left alone unless there is more to offer. */
  drawChoices() {
    const option = (value, text) => Object.assign(element("option", text ?? value), { value });
    const offer = (id, all, values, text) => {
      const [select, chosen] = [byId(id), byId(id).value];
      const known = new Set([...[...select.options].slice(1).map((it) => it.value), ...values]);
      if (known.size + 1 === select.length) return;
      fill(select, option("", all), [...known].map((value) => option(value, text?.(value)))).value = chosen;
    };
    offer("agent", "All agents", this.timeline.lanes);
    const kinds = this.overview.kinds.toSorted().flatMap((kind) => [kind.split(".")[0], kind]);
    offer("kind", "All kinds", kinds, (kind) => (kind.includes(".") ? `\u2003${kind}` : `${kind}.*`));
  }

  filter() {
    this.timeline.filters = Object.fromEntries(FILTERS.map((id) => [id, byId(id).value.trim()]));
    byId("clear").hidden = FILTERS.every((id) => !byId(id).value);
    return this.timeline.open(this.moment ?? this.overview.head);
  }

  /** Redraws only what has changed, so that a text being selected stays selected. */
  async refresh() {
    const before = this.overview;
    const now = (this.overview = await source.overview(before.head));
    const verdict = ({ proof }) => JSON.stringify({ ...proof, time: null });
    const [hasGrown, isReproven] = [now.head !== before.head, verdict(now) !== verdict(before)];
    // After a redaction, every text on the page is read again.
    const isStale = before.head === 0 || now.masked || now.head < before.head;
    now.agents.forEach((agent) => who(agent.name));
    this.drawHeader();
    if (String(now.needs_human) !== String(before.needs_human)) {
      const lines = now.needs_human.map((line) => element("div", line));
      fill(byId("needs"), element("strong", "Needs you"), lines).hidden = lines.length === 0;
    }
    if (isStale) this.filter().then(() => this.drawChoices());
    else this.timeline.follow();
    this.drawChoices();
    if (isReproven) this.timeline.mark();
    const { seq, story } = this.selection;
    if (isStale || (story ? hasGrown : isReproven && (!seq || !now.proof?.ok))) this.inspector.draw();
    const hasReplayed = now.replayed !== before.replayed || now.replay_failure !== before.replay_failure;
    if (isStale || hasGrown || hasReplayed) this.drawMoment();
  }

  async keepUp() {
    try {
      await this.refresh();
    } catch (error) {
      fill(byId("mode"), error instanceof TypeError ? "The server has stopped" : error.message).className = "lost";
    }
    if (source.live) setTimeout(() => this.keepUp(), POLL_MS);
  }

  listen() {
    const on = (id, type, action) => byId(id).addEventListener(type, action);
    let typing;
    for (const id of FILTERS) {
      on(id, "input", () => {
        clearTimeout(typing);
        typing = setTimeout(() => this.filter(), byId(id).matches("select") ? 0 : TYPING_MS);
      });
    }
    on("clear", "click", () => {
      for (const id of FILTERS) byId(id).value = "";
      this.filter();
    });
    // While the slider is dragged, only where it has got to by now is asked for.
    let dragging;
    on("moment", "input", ({ target }) => {
      const seq = target.valueAsNumber;
      this.moment = seq < this.overview.head ? seq : null;
      dragging ??= setTimeout(() => {
        dragging = null;
        this.travel(this.moment ?? this.overview.head);
      }, source.live ? 120 : 0);
    });
    on("clock", "change", ({ target }) => target.value && this.travelToTime(`${target.value.replace("T", " ")}:00`.slice(0, 19)));
    on("now", "click", () => this.travel(this.overview.head));
    on("proof", "click", () => this.inspect({ proof: true }));
    on("theme", "click", () => {
      const { dataset } = document.documentElement;
      const theme = dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
      dataset.theme = theme === "dark" ? "light" : "dark";
    });
    addEventListener("keydown", ({ key }) => key === "Escape" && this.inspect({}));
  }
}

const auditPage = new Page();
auditPage.listen();
auditPage.keepUp();
