// Builds elements, and brings those on the page up to date. Every text goes in as a text node, so nothing from the
// journal is ever parsed as markup.

const byId = (id) => document.getElementById(id);
const SVG_TAGS = new Set(["svg", "g", "path", "line", "circle", "text"]);

/** Spells out control characters and those that reorder a line, as the command line does. */
function visible(text) {
  const spell = (found) => "\\u" + found.charCodeAt(0).toString(16).padStart(4, "0");
  return text.replaceAll("\r\n", "\n").replace(/[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, spell);
}

/** Children may be nested in arrays, and null, undefined, false and "" are left out. */
function nodes(children) {
  const present = children.flat(Infinity).filter((child) => child || child === 0);
  return present.map((child) => (child instanceof Node ? child : new Text(visible(String(child)))));
}

/** `shape` is a tag with its classes, as in "span.who". */
function element(shape, ...children) {
  const [tag, ...classes] = shape.split(".");
  const made = SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  made.classList.add(...classes.filter(Boolean));
  for (const child of nodes(children)) made.append(child);
  return made;
}

/** Sets attributes, and custom properties where the name starts with `--`. */
function having(attributes, made) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value === null || value === undefined) continue;
    if (name.startsWith("--")) made.style.setProperty(name, value);
    else made.setAttribute(name, value === true ? "" : value);
  }
  return made;
}

function updateAttributes(old, fresh) {
  // Whether a fold is open is the reader's choice, and the policy lets a style be set only as a property.
  const isCopied = (name) => name !== "open" && name !== "style";
  for (const name of old.getAttributeNames().filter(isCopied)) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (isCopied(name) && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  if (old.style.cssText !== fresh.style.cssText) old.style.cssText = fresh.style.cssText;
}

/** Makes `parent` hold `children`, and changes only what differs, so that focus, selection and open folds stay. */
function update(parent, ...children) {
  const keyOf = (node) => `${node.nodeName} ${node.id ?? ""} ${node.dataset?.key ?? ""}`;
  const spare = new Map();
  for (const node of [...parent.childNodes].reverse()) {
    if (!spare.has(keyOf(node))) spare.set(keyOf(node), []);
    spare.get(keyOf(node)).push(node);
  }
  const wanted = nodes(children).map((fresh) => {
    const old = spare.get(keyOf(fresh))?.pop();
    if (!old) return fresh;
    if (old instanceof Text) {
      if (old.data !== fresh.data) old.data = fresh.data;
      return old;
    }
    const { value, checked } = fresh;
    updateAttributes(old, fresh);
    update(old, [...fresh.childNodes]);
    if (old.matches("input, select") && !editing.has(old)) Object.assign(old, { value, checked });
    return old;
  });
  for (const unused of [...spare.values()].flat()) unused.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** The controls whose value is being typed or dragged, and is not yet in the address. */
const editing = new WeakSet();
