// Each persona's recorded fitness over the journal, with its name at the end of its line.

const LABEL_HEIGHT = 20;
const DASHES = ["", "7 4", "2 4"];

/** Round values between `low` and `high`, about `count` of them. */
function ticks(low, high, count) {
  const rough = (high - low) / count;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step);
}

/** Moves heights, in rising order, apart until each label has room between `top` and `bottom`. */
function spread(targets, top, bottom) {
  const places = [];
  for (const target of targets) places.push(Math.max(target, (places.at(-1) ?? top - LABEL_HEIGHT) + LABEL_HEIGHT));
  // That pushed them all down, so they go back up by half of what the worst one was pushed.
  const lift = Math.min(places[0] - top, Math.max(...places.map((place, index) => place - targets[index])) / 2);
  places.forEach((place, index) => (places[index] = place - lift));
  for (let index = places.length - 1; index >= 0; index--) {
    places[index] = Math.min(places[index], (places[index + 1] ?? bottom + LABEL_HEIGHT) - LABEL_HEIGHT);
  }
  return places;
}

/** A persona that is also an agent has that agent's colour, and the others take the next ones. */
function personaColour(persona, curves) {
  const others = Object.keys(curves).filter((name) => !journal.agents.includes(name));
  return others.includes(persona) ? colourAt(colouredAgents().length + others.indexOf(persona)) : colourOf(persona);
}

const pickedPersonas = () => new Set(address().pick?.split(","));

function togglePick(persona) {
  const picked = pickedPersonas();
  if (!picked.delete(persona)) picked.add(persona);
  return changed({ pick: [...picked].join(",") });
}

/** The scale is that of the picked curves, if any are. `until` is the event at the right edge. */
function curvesChart(curves, until, width) {
  const all = Object.entries(curves).map(([persona, points], index) => ({ persona, points, index })).filter(({ points }) => points.length > 0);
  if (all.length === 0) return note(say("No fitness has been recorded yet."));
  const picked = all.filter(({ persona }) => pickedPersonas().has(persona));
  const values = (picked.length > 0 ? picked : all).flatMap(({ points }) => points.map(([, value]) => value));
  const margin = Math.max(0.01, (Math.max(...values) - Math.min(...values)) * 0.06);
  const [low, high] = [Math.min(...values) - margin, Math.max(...values) + margin];
  const first = Math.min(until - 1, ...all.map(({ points }) => points[0][0]));
  const isNarrow = width < 560;
  const gap = isNarrow ? 14 : 44;
  const room = Math.min(width * 0.42, Math.max(...all.map(({ persona }) => persona.length)) * 7.4 + (isNarrow ? 16 : 72) + gap);
  const height = Math.max(Math.min(isNarrow ? 320 : 400, 160 + 40 * all.length), all.length * LABEL_HEIGHT + 50);
  const [left, right, top, bottom] = [38, width - room, 12, height - 30];
  const x = (seq) => left + ((seq - first) / (until - first)) * (right - left);
  const y = (value) => bottom - ((value - low) / (high - low)) * (bottom - top);
  const text = (attributes, ...words) => having(attributes, element("text", words));
  const grid = ticks(low, high, 6).map((value) => [
    having({ x1: left, x2: right, y1: y(value), y2: y(value) }, element("line")),
    text({ x: left - 6, y: y(value) + 4, "text-anchor": "end" }, value.toFixed(high - low < 0.06 ? 3 : 2)),
  ]);
  const marks = ticks(first, until, isNarrow ? 3 : 7).filter(Number.isInteger).map((seq) => text({ x: x(seq), y: height - 10, "text-anchor": "middle" }, `#${number(seq)}`));
  const ends = all.map((curve) => ({ ...curve, last: curve.points.at(-1)[1] })).sort((a, b) => b.last - a.last);
  const places = spread(ends.map(({ last }) => Math.min(bottom, Math.max(top, y(last)))), top, bottom);
  const drawn = ends.map(({ persona, points, index, last }, rank) => {
    const isPicked = picked.some((curve) => curve.persona === persona);
    const look = { ...personaColour(persona, curves), "data-key": persona };
    const state = picked.length === 0 ? "" : isPicked ? "picked" : "faded";
    const d = `M${[...points, [until, last]].map(([seq, value]) => `${x(seq).toFixed(1)} ${y(value).toFixed(1)}`).join("L")}`;
    const line = having({ d, "stroke-dasharray": DASHES[Math.floor(index / 4) % DASHES.length] }, element("path"));
    const lead = low <= last && last <= high && having({ d: `M${right} ${y(last)}C${right + gap / 2} ${y(last)} ${right + gap / 2} ${places[rank]} ${right + gap} ${places[rank]}` }, element("path.lead"));
    const label = link(togglePick(persona), `label.${state}`, element("span.who", persona), !isNarrow && element("span.muted", last.toFixed(3)));
    return [having(look, element(`g.curve.${state}`, line, lead)), having({ ...look, "--x": right + gap, "--y": places[rank], title: persona, "aria-current": isPicked && "true" }, label)];
  });
  const plot = having({ width, height: bottom + 1 }, element("svg", drawn.map(([curve]) => curve)));
  const drawing = having({ width, height, "aria-hidden": "true" }, element("svg", element("g.grid", grid, marks), plot));
  return element("div.chart", drawing, drawn.map(([, label]) => label));
}
