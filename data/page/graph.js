// Tasks as boxes, with an arrow from each to those that depend on it.

const BOX = { width: 208, height: 56, across: 44, down: 12 };
const MOST_BOXES = 80;

/** Each task's column: the length of the longest chain of prerequisites before it. */
function columnsOf(tasks) {
  const [byTask, columns] = [new Map(tasks.map((task) => [task.id, task])), new Map()];
  const column = (id) => {
    if (!columns.has(id)) {
      // The rules allow no circle, but adopted history may hold one.
      columns.set(id, 0);
      const before = byTask.get(id).depends_on.filter((other) => byTask.has(other));
      columns.set(id, Math.max(-1, ...before.map(column)) + 1);
    }
    return columns.get(id);
  };
  return Map.groupBy(tasks, (task) => column(task.id));
}

/** With `focus`, only that task and its neighbours. Nothing is drawn where no task depends on another. */
function dependencyPanel(ofRun, focus) {
  const pairs = ofRun.flatMap((task) => task.depends_on.map((before) => [before, task.id]));
  const edges = pairs.filter((pair) => !focus || pair.includes(focus));
  if (edges.length === 0) return null;
  const linked = new Set(edges.flat());
  const own = ofRun.filter((task) => linked.has(task.id));
  const known = new Set(own.map((task) => task.id));
  const foreign = [...linked].filter((id) => !known.has(id)).map((id) => ({ id, name: id, depends_on: [] }));
  const [tasks, places] = [[...foreign, ...own].slice(-MOST_BOXES), new Map()];
  for (const [column, members] of [...columnsOf(tasks)].sort(([a], [b]) => a - b)) {
    // Beside its prerequisites, so that few arrows cross.
    const wish = (task) => Math.min(...task.depends_on.map((id) => places.get(id)?.y ?? Infinity), 1e9);
    let free = 0;
    for (const task of members.toSorted((a, b) => wish(a) - wish(b))) {
      const y = Math.max(free, wish(task) === 1e9 ? 0 : wish(task));
      places.set(task.id, { x: column * (BOX.width + BOX.across), y });
      free = y + BOX.height + BOX.down;
    }
  }
  const arrow = ([from, until]) => {
    const [a, b] = [places.get(from), places.get(until)];
    if (!a || !b) return null;
    const [x1, y1, x2, y2] = [a.x + BOX.width, a.y + BOX.height / 2, b.x - 2, b.y + BOX.height / 2];
    const bend = x2 - BOX.across / 2;
    const d = `M${x1} ${y1}H${x2 - BOX.across + 2}C${bend} ${y1} ${bend} ${y2} ${x2 - 6} ${y2}H${x2}m-5 -4l5 4l-5 4`;
    return having({ d, "data-from": from, "data-to": until }, element("path"));
  };
  const box = (task) => {
    const { x, y } = places.get(task.id);
    const top = element("span.line", element("span.id", task.name), task.status && chip(taskStatus(task)));
    const made = link(to("story", { id: task.id }), "box", top, element("span.title", task.title));
    return having({ "--x": x, "--y": y, title: task.title, "aria-current": task.id === focus && "true" }, made);
  };
  const extent = (axis, size) => Math.max(...[...places.values()].map((place) => place[axis])) + size;
  const size = { "--width": extent("x", BOX.width), "--height": extent("y", BOX.height), "--box-width": BOX.width, "--box-height": BOX.height };
  const drawing = having(size, element("div.graph", having({ "aria-hidden": "true" }, element("svg", edges.map(arrow))), tasks.map(box)));
  const cut = linked.size > MOST_BOXES && note(say("The latest {n} are shown.", { n: MOST_BOXES }));
  return panel("dependencies", say("Dependencies"), element("div.scrolls", drawing), cut);
}
