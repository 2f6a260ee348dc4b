// The address holds all that the reader has chosen: `#VIEW?NAME=VALUE&...`. A view is drawn from it and nothing else.

function address() {
  const [view, query] = location.hash.slice(1).split(/\?(.*)/s);
  const chosen = Object.fromEntries(new URLSearchParams(query));
  const whole = (name) => (/^\d{1,15}$/.test(chosen[name]) ? Number(chosen[name]) : undefined);
  return { ...chosen, view: view || "overview", at: whole("at"), event: whole("event"), from: whole("from") };
}

function spelled({ view, ...chosen }) {
  const given = Object.entries(chosen).filter(([, value]) => value || value === 0);
  const query = String(new URLSearchParams(given)).replaceAll("%2F", "/").replaceAll("%2C", ",");
  return `#${view}${query && "?"}${query}`;
}

/** Another view, at the same moment. */
const to = (view, chosen) => spelled({ view, at: address().at, ...chosen });
/** The same view, with some choices changed. */
const changed = (chosen) => spelled({ ...address(), ...chosen });
const link = (href, shape, ...children) => having({ href }, element(`a.${shape}`, children));
