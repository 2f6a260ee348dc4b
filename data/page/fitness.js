// Each persona's recorded fitness, as a curve over the journal's events.

function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

function drawFitness(curves, at, head) {
  const title = element("h3", "Fitness");
  if (curves.length === 0) return fill(byId("fitness"), title, element("p.none", "No persona has a fitness yet"));
  const all = curves.flatMap((curve) => curve.points);
  const first = all.reduce((least, [seq]) => Math.min(least, seq), head);
  // The axis starts at the highest fifth below every value, so that close curves can be told apart.
  const bottom = Math.max(0, Math.ceil(all.reduce((least, [, value]) => Math.min(least, value), 1) * 5 - 1) / 5);
  const x = (seq) => 272 - (246 * (head - seq)) / Math.max(1, head - first);
  const y = (value) => 6 + (72 * (1 - Math.min(1, value))) / (1 - bottom);
  const label = (text, attributes) => fill(shape("text", attributes), text);
  const grid = [bottom, (bottom + 1) / 2, 1].map((value) => [
    shape("path", { class: "grid", d: `M26 ${y(value)}H276` }),
    label(value.toFixed(1), { x: 0, y: y(value) + 3 }),
  ]);
  const path = (points, end) => points.map(([seq, value], index) => `${index ? "L" : "M"}${x(seq)} ${y(value)}`).join("") + `H${x(end)}`;
  const past = (points) => points.filter(([seq]) => seq <= at);
  const lines = curves.map(({ persona, points }) => {
    const dots = past(points).slice(points.length > 30 ? -1 : 0).map(([seq, value]) => shape("circle", { cx: x(seq), cy: y(value), r: 2.5 }));
    const known = dots.length > 0 && shape("path", { d: path(past(points), at) });
    return coloured(fill(shape("g", {}), shape("path", { class: "whole", d: path(points, head) }), known, dots), persona);
  });
  const chart = fill(
    shape("svg", { viewBox: "0 0 280 94", role: "img", "aria-label": "Fitness by event; the values follow" }),
    grid,
    first < head && label(`#${first}`, { x: 26, y: 92 }),
    label(`#${head}`, { x: 276, y: 92, "text-anchor": "end" }),
    first <= at && at < head && shape("path", { class: "cursor", d: `M${x(at)} 2V82` }),
    lines,
  );
  const value = ({ persona, points }) => element("div.line", who(persona), element("code", past(points).at(-1)?.[1].toFixed(4) ?? "–"));
  fill(byId("fitness"), title, chart, curves.map(value));
}
