// Builds elements. Strings become text nodes and never markup: they come from the user's program.

const byId = (id) => document.getElementById(id);
const present = (children) => children.flat().filter((child) => child || child === 0);

// `kind` is "tag" or "tag.class". Children that are null, false or empty are left out.
function element(kind, ...children) {
  const [name, className] = kind.split(".");
  const made = document.createElement(name);
  if (className) made.className = className;
  return fill(made, ...children);
}

function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of present(children)) parent.append(child);
  return parent;
}

function withAttributes(target, attributes) {
  for (const [name, value] of Object.entries(attributes)) target.setAttribute(name, value);
  return target;
}

function button(label, action, kind = "button") {
  return Object.assign(element(kind, label), {type: "button", onclick: action});
}

function table(headings, rows) {
  const heading = (text) => withAttributes(element("th", text), {scope: "col"});
  return element("table", element("thead", element("tr", present(headings).map(heading))),
                 element("tbody", rows));
}

// Shows `items`, `size` at a time, as `render` draws them, so the document stays small.
function paged(items, size, noun, render, ...controls) {
  const pages = Math.max(1, Math.ceil(items.length / size));
  const body = element("div");
  const number = withAttributes(element("input"), {type: "number", min: 1, max: pages});
  const previous = button("Previous", () => turn(page - 1));
  const next = button("Next", () => turn(page + 1));
  let page = 1;
  function turn(to) {
    page = clamp(Math.round(to) || 1, 1, pages);
    number.value = page;
    // A button that is really disabled would drop the keyboard's focus.
    previous.setAttribute("aria-disabled", page === 1);
    next.setAttribute("aria-disabled", page === pages);
    fill(body, render(items.slice((page - 1) * size, page * size)));
  }
  number.onchange = () => turn(number.valueAsNumber);
  turn(1);
  const turning = [previous, next, element("label", `${noun} `, number, ` of ${grouped(pages)}`)];
  const bar = element("div.pager", pages > 1 && turning,
                      controls.length > 0 && element("div.controls", controls));
  return element("div", body, bar.hasChildNodes() && bar);
}

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
