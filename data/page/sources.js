// Where the answers come from: the server, or the data embedded in a report. Both answer the same questions.

function server() {
  const token = new URLSearchParams(location.search).get("token");
  async function ask(path, parameters) {
    const given = Object.entries({ ...parameters, token }).filter(([, value]) => value !== "");
    const response = await fetch(`${path}?${new URLSearchParams(given)}`);
    if (response.ok) return response.json();
    const isJson = response.headers.get("content-type") === "application/json";
    throw new Error(isJson ? (await response.json()).error.message : await response.text());
  }
  return {
    live: true,
    floor: 0,
    overview: (at) => ask("overview", { at }),
    events: (wanted) => ask("events", wanted),
    story: (id) => ask("story", { id }),
    board: (at) => ask("board", { at }),
    present: (at) => ask("present", { at }),
  };
}

function mentions(value, needle) {
  if (typeof value === "string") return value.toLowerCase().includes(needle);
  return Object.entries(value ?? {}).some(([key, inner]) => key !== "salt" && mentions(inner, needle));
}

function matches(row, { agent, kind, subject, text }) {
  const { host, data, content } = row.envelope;
  const subjects = [data?.task, String(data?.task ?? "").split("/"), data?.run, data?.runs].flat();
  return (
    (!agent || row.actor === agent || host === agent) &&
    (!kind || row.kind === kind || row.kind.split(".")[0] === kind) &&
    (!subject || subjects.includes(subject)) &&
    (!text || mentions([data, content], text.toLowerCase()))
  );
}

function report({ overview, floor, events, stories, board }) {
  return {
    live: false,
    floor,
    overview: async () => overview,
    board: async () => board,
    async events({ from, back, limit, ...filters }) {
      const found = events.filter((row) => (back ? row.seq <= from : row.seq > from) && matches(row, filters));
      const page = back ? found.slice(-limit) : found.slice(0, limit);
      if (found.length <= limit) return { events: page, edge: back ? floor : overview.head };
      return { events: page, edge: back ? page[0].seq - 1 : page.at(-1).seq };
    },
    async story(id) {
      if (!Object.hasOwn(stories, id)) throw new Error(`This report does not hold that story. See: daicho why ${id}`);
      if (stories[id].error) throw new Error(stories[id].error.message);
      return stories[id];
    },
  };
}

const embedded = JSON.parse(byId("embedded").textContent);
const source = embedded ? report(embedded) : server();

/** The event at `seq`, or the nearest before it where there is a gap. */
const eventAt = async (seq) => (await source.events({ from: seq, back: true, limit: 1 })).events[0];
