// Builds elements. Every text goes in as a text node, so nothing from the journal is ever parsed as markup.

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

/** Spells out control characters and those that reorder a line, as the command line does. */
function visible(text) {
  const spell = (found) => "\\u" + found.charCodeAt(0).toString(16).padStart(4, "0");
  return text.replaceAll("\r\n", "\n").replace(/[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, spell);
}

/** Replaces what is in `parent`. Children may be nested in arrays, and null, undefined, false and "" are left out. */
function fill(parent, ...children) {
  const present = children.flat(Infinity).filter((child) => child || child === 0);
  parent.replaceChildren(...present.map((child) => (child instanceof Node ? child : visible(String(child)))));
  return parent;
}

/** `shape` is a tag with its classes, as in "span.who". */
function element(shape, ...children) {
  const [tag, ...classes] = shape.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes.filter(Boolean));
  return fill(made, children);
}

function button(classes, action, ...children) {
  const made = element(`button.${classes}`, children);
  made.addEventListener("click", action);
  return made;
}

function styled(made, properties) {
  for (const [name, value] of Object.entries(properties)) made.style.setProperty(`--${name}`, value);
  return made;
}

const HUES = [255, 305, 165, 55, 215, 350, 125, 85, 280, 190];
const hues = new Map();

/** Gives an element the colour of an agent. The human and daicho itself have none. */
function coloured(made, name) {
  if (name === "operator" || name === "daicho") return styled(made, { hue: 260, chroma: 0.015 });
  if (!hues.has(name)) hues.set(name, HUES[hues.size % HUES.length]);
  return styled(made, { hue: hues.get(name), chroma: 0.14 });
}

const who = (name) => coloured(element("span.who", name), name);
const status = (word) => element(`span.status.is-${word.replace(/\W/g, "")}`, word.replaceAll("_", " "));
const note = (...text) => element("p.note", text);

/** Makes a function that starts a turn. A turn is current until the next starts, so a late answer can be dropped. */
function turns() {
  let latest = 0;
  return () => {
    const own = ++latest;
    return () => own === latest;
  };
}
