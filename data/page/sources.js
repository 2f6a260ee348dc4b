// Where the answers come from: the server, or the data embedded in a report. Both answer the same questions.

/** A failure in the reader's words. `code` is that of the command's error, or "stopped" or "not_held". */
class Failure extends Error {
  constructor({ code, message, hint }) {
    super(message);
    Object.assign(this, { code, hint });
  }
}

function server() {
  const token = new URLSearchParams(location.search).get("token");
  const stopped = () => new Failure({ code: "stopped", message: say("The server has stopped.").join("") });
  async function ask(path, parameters) {
    const given = Object.entries({ ...parameters, token }).filter(([, value]) => value || value === 0);
    const response = await fetch(`${path}?${new URLSearchParams(given)}`).catch(() => null);
    // A server that refuses the token is a later one on the same port.
    const text = response?.status === 403 ? undefined : await response?.text().catch(() => undefined);
    if (text === undefined) throw stopped();
    if (response.ok) return JSON.parse(text);
    throw new Failure(response.headers.get("content-type") === "application/json" ? JSON.parse(text).error : { message: text });
  }
  return {
    live: true,
    floor: 0,
    pulse: (head) => ask("pulse", head),
    overview: (at) => ask("overview", { at }),
    subject: (id, at) => ask("subject", { id, at }),
    team: (at, whatIf) => ask("team", { at, ...whatIf }),
    events: (wanted) => ask("events", wanted),
    diff: (task, result) => ask("diff", { task, result }),
    find: (id, at) => ask("find", { id, at }),
    locate: (time) => ask("locate", { time }),
  };
}

function mentions(value, needle) {
  if (typeof value === "string") return value.toLowerCase().includes(needle);
  return Object.entries(value ?? {}).some(([key, inner]) => key !== "salt" && mentions(inner, needle));
}

function matches(row, { agent, kind, subject, text, brief }) {
  const { data } = row;
  const subjects = [data?.task, String(data?.task ?? "").split("/"), data?.run, data?.runs].flat();
  return (
    !(brief && row.bookkeeping) &&
    (!agent || [row.actor, row.host, row.to].includes(agent)) &&
    (!kind || row.kind === kind || row.kind.split(".")[0] === kind) &&
    (!subject || subjects.includes(subject)) &&
    (!text || mentions([data, row.envelope.content], text.toLowerCase()))
  );
}

function report({ pulse, floor, events, moments, diffs, pool }) {
  const unpooled = (value) => {
    if (Array.isArray(value)) return value.map((item) => (item instanceof Object && "@" in item ? pool[item["@"]] : item));
    if (!(value instanceof Object)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, unpooled(inner)]));
  };
  const answer = (held, hint) => {
    if (!held) throw new Failure({ code: "not_held", message: say("This report does not hold that.").join(""), hint });
    if (held.error) throw new Failure(held.error);
    return unpooled(held);
  };
  const moment = (at) => moments.findLast(({ seq }) => seq <= (at ?? Infinity)) ?? moments[0];
  // A round of review, such as `plan_001.r2`, stands for what it is a round on.
  const held = (id, at) => [id, id.replace(/\.r\d+$/, "")].find((it) => Object.hasOwn(moment(at).subjects, it));
  return {
    live: false,
    floor,
    /** The only events at which it knows the team's state. */
    stops: moments.map(({ seq }) => seq),
    pulse: async () => pulse,
    overview: async (at) => answer(moment(at).overview),
    subject: async (id, at) => answer(held(id, at) && moment(at).subjects[held(id, at)], `daicho why ${id}`),
    team: async (at) => answer(moment(at).team),
    diff: async (task, result) => answer(diffs[result], `daicho task diff ${task}`),
    async events({ from, back, limit, ...filters }) {
      const found = events.filter((row) => (back ? row.seq <= from : row.seq > from) && matches(row, filters));
      const page = (back ? found.reverse() : found).slice(0, limit);
      if (found.length <= limit) return { events: page, edge: back ? floor : pulse.head.seq };
      return { events: page, edge: page.at(-1).seq - (back ? 1 : 0) };
    },
    async find(typed, at) {
      const wanted = typed.toLowerCase().replace(/\.r\d+$/, "");
      const isMeant = ([id]) => [id, id.split("/").at(-1)].some((name) => name.toLowerCase() === wanted);
      const found = Object.entries(moment(at).subjects).filter(isMeant).reverse();
      return found.map(([id, { task, run }]) => ({ id, title: (task ?? run)?.title, status: task?.status }));
    },
    locate: async (time) => (events.findLast((row) => row.time <= time) ?? events[0]).seq,
  };
}

const embedded = JSON.parse(byId("embedded").textContent);
const source = embedded ? report(embedded) : server();

/** What is known of the journal as a whole. `edition` goes up whenever what was read earlier may no longer be so. */
const journal = { head: { seq: 0 }, agents: [], kinds: [], language: "en", edition: 0, first: 1 };

/** The event at `seq`, with its envelope, or the nearest before it where there is a gap. */
const eventAt = async (seq) => (await source.events({ from: seq, back: true, limit: 1 })).events[0];
