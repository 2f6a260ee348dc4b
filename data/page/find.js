// The one box: an event's number, an id, an agent's name, or else a text.

/** Where to go for what was typed. */
async function destination(typed) {
  const seq = /^#?\d{1,15}$/.test(typed) && Number(typed.replace("#", ""));
  if (seq > source.floor && seq <= journal.head.seq) return toEvent(seq);
  const choices = await source.find(typed, address().at).catch(() => []);
  if (choices.length === 1) return to("story", { id: choices[0].id });
  if (choices.length > 1) return to("find", { q: typed });
  return to("timeline", journal.agents.includes(typed) ? { agent: typed } : { text: typed });
}

async function findView({ q = "", at }) {
  if (q === "") return overviewView({ at });
  const choices = (await source.find(q, at)).map((choice) => taskItem({ ...choice, name: choice.id }));
  const asText = element("p", link(to("timeline", { text: q }), "", say("Search the texts for it")));
  return panel("choices", say("Which {name}?", { name: q }), choices, asText);
}
