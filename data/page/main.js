// Draws what the address names, turns the controls into addresses, and keeps up with the journal.

const POLL_MS = 500;
/** Ages and the notifier's health change with no event. */
const REDRAW_MS = 15_000;
const TYPING_MS = 250;
/** A view that takes longer says so. */
const PATIENCE_MS = 600;
const VIEWS = { overview: overviewView, story: storyView, timeline: timelineView, team: teamView, find: findView };

const drawing = { turn: 0, isBusy: false, isDue: false, at: 0, place: null, event: null, then: null };

/** The event that the state is as of: a moment inside a command is rounded down. */
const lastEventOf = async (at) => eventAt(at === undefined ? journal.head.seq : source.live ? await source.locate(at) : at);

/** A later call takes over from an earlier one. */
async function draw() {
  const [own, chosen, began] = [++drawing.turn, address(), Date.now()];
  const isCurrent = () => own === drawing.turn;
  const tell = (progress) => isCurrent() && drawing.isBusy && Date.now() - began >= PATIENCE_MS && drawNotices(drawing.then, progress);
  const slow = setTimeout(() => tell(say(chosen.at === undefined ? "Reading the journal…" : "Replaying the journal up to that moment…")), PATIENCE_MS + 10);
  const [view, at, shown] = [byId("view"), shownMoment(), location.hash];
  // Set if Back or a reload has led here.
  const scrolled = history.state?.scrolled;
  Object.assign(drawing, { isBusy: true, isDue: false });
  view.ariaBusy = true;
  drawTop();
  const make = Object.hasOwn(VIEWS, chosen.view) ? VIEWS[chosen.view] : overviewView;
  const [made, row] = await Promise.all([make({ ...chosen, at }, { isCurrent, tell }).catch(failurePanel), lastEventOf(at).catch(() => null)]);
  clearTimeout(slow);
  if (!isCurrent()) return;
  const place = JSON.stringify([chosen.view, chosen.id, chosen.from]);
  const hasMoved = drawing.place !== null && place !== drawing.place;
  if (hasMoved && !view.querySelector(".filters")?.contains(document.activeElement)) {
    const hadFocus = view.contains(document.activeElement) || document.activeElement.id === "find";
    view.replaceChildren();
    scrollTo(0, 0);
    if (hadFocus) view.focus({ preventScroll: true });
  }
  update(view, made);
  if ((hasMoved || drawing.place === null) && scrolled) scrollTo(0, scrolled);
  if (chosen.event !== drawing.event) byId("detail")?.scrollIntoView({ block: "nearest" });
  Object.assign(drawing, { isBusy: false, at: Date.now(), place, event: chosen.event, then: at !== undefined && row });
  drawNotices(drawing.then);
  drawTravel(row);
  Object.assign(view, { ariaBusy: false }).dataset.shows = shown;
  if (drawing.isDue) draw();
}

/** For what comes in bursts: only one request is under way, and only the latest wish is met after it. */
function drawSoon() {
  if (drawing.isBusy) drawing.isDue = true;
  else draw();
}

/** The control whose changes are one step of the browser's history. */
let adjusting = null;

function adjust(control, chosen) {
  const href = changed(chosen);
  if (href === location.hash) return;
  history[adjusting === control ? "replaceState" : "pushState"](null, "", href);
  adjusting = control.matches("select, [type=checkbox]") ? null : control;
  if (control.type === "range") drawSoon();
  else draw();
}

const momentAt = (seq) => ({ at: seq < journal.head.seq ? seq : null, from: null });

function choose(control) {
  const { choice } = control.dataset;
  if (control.id === "moment") return adjust(control, momentAt(source.live ? control.valueAsNumber : source.stops[control.value]));
  if (choice === "weights") return adjust(control, { weights: TERMS.map((term) => byId(`weight-${term}`).value).join(",") });
  if (choice) adjust(control, { [choice]: control.type === "checkbox" ? control.checked && 1 : control.value.trim(), from: null });
}

const ACTIONS = {
  skip: () => byId("view").focus(),
  back: async () => (location.hash = changed(momentAt(await neighbouringMoment(true)))),
  forward: async () => (location.hash = changed(momentAt(await neighbouringMoment(false)))),
  async copy(button) {
    const code = button.previousSibling;
    // Where the browser gives no clipboard, the selection is left for the reader to copy.
    getSelection().selectAllChildren(code);
    await navigator.clipboard.writeText(code.textContent);
    update(button, say("Copied"));
    setTimeout(() => update(button, say("Copy")), 1500);
  },
  theme() {
    const { dataset } = document.documentElement;
    const theme = dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
    dataset.theme = theme === "dark" ? "light" : "dark";
    sessionStorage.setItem("theme", dataset.theme);
  },
};

/** A stopped server has its notice, and a browser that denies storage or the clipboard loses only that. */
const attempt = async (action) => Promise.resolve().then(action).catch(() => {});

async function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (key === "Enter" && target.id === "find" && target.value.trim()) {
    const typed = target.value.trim();
    target.value = "";
    location.hash = await destination(typed);
    byId("view").focus({ preventScroll: true });
  } else if (key === "/" && !target.matches("input:not([type=range], [type=checkbox]), select")) {
    event.preventDefault();
    byId("find").focus();
  } else if (key === "Escape" && address().event !== undefined) {
    location.hash = changed({ event: null });
  } else if ((key === "ArrowDown" || key === "ArrowUp") && target.matches(".row")) {
    const rows = [...document.querySelectorAll(".row")];
    event.preventDefault();
    rows[rows.indexOf(target) + (key === "ArrowDown" ? 1 : -1)]?.focus();
  }
}

function listen() {
  let typing;
  // A view is drawn too late for the browser to restore its scroll position.
  history.scrollRestoration = "manual";
  const keepScroll = () => drawing.isBusy || history.replaceState({ scrolled: scrollY }, "");
  for (const kind of ["scrollend", "click", "pagehide"]) addEventListener(kind, keepScroll, true);
  addEventListener("hashchange", () => {
    adjusting = null;
    for (const control of document.querySelectorAll("input:not(#find)")) editing.delete(control);
    draw();
  });
  addEventListener("input", ({ target }) => {
    if (target.matches("input:not([type=checkbox])")) editing.add(target);
    clearTimeout(typing);
    if (target.type === "search") typing = setTimeout(() => choose(target), TYPING_MS);
    else choose(target);
  });
  addEventListener("change", async ({ target }) => {
    if (target.type === "range") editing.delete(target);
    if (target.id !== "clock" || !target.value) return;
    const time = `${target.value.replace("T", " ")}:00`.slice(0, 19);
    adjust(target, momentAt(await source.locate(time).catch(() => journal.first)));
  });
  addEventListener("focusout", ({ target }) => target.id !== "find" && editing.delete(target));
  addEventListener("click", ({ target }) => {
    const button = target.closest("[data-action]");
    if (button) attempt(() => ACTIONS[button.dataset.action](button));
  });
  addEventListener("keydown", onKey);
  addEventListener("resize", () => address().view === "team" && drawSoon());
}

async function keepUp() {
  const finding = ({ proof }) => JSON.stringify([proof?.broken_at, proof?.verify.error]);
  const state = () => JSON.stringify([journal.head, journal.edition, journal.agents, journal.proof?.verify]);
  const [before, hadFailed] = [state(), journal.failure];
  try {
    const pulse = await source.pulse(journal.head.hash && journal.head);
    const isRewritten = pulse.rewritten || finding(pulse) !== finding(journal);
    if (!journal.head.hash && source.live) journal.first = (await source.events({ from: 0, limit: 1 })).events[0]?.end ?? 1;
    Object.assign(journal, pulse, { head: pulse.head ?? { seq: 0 }, edition: journal.edition + isRewritten, failure: null });
    if (hadFailed || state() !== before || (Date.now() - drawing.at > REDRAW_MS && !document.hidden)) drawSoon();
  } catch (failure) {
    journal.failure = failure;
    drawTop();
    drawNotices(drawing.then);
    drawTravel(drawing.then || null);
  }
  if (source.live) setTimeout(keepUp, POLL_MS);
}

attempt(() => sessionStorage.theme && (document.documentElement.dataset.theme = sessionStorage.theme));
listen();
keepUp();
