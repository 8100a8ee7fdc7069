// Builds elements, and brings the document up to date with them. Strings only ever become text.

const SVG_TAGS = new Set(['svg', 'g', 'rect', 'path', 'text', 'title', 'defs', 'marker']);
const HANDLERS = /** @type {const} */ (['onclick', 'oninput', 'onchange', 'onsubmit', 'onkeydown']);

/** @typedef {Record<string, string | number | boolean | ((event: Event) => unknown)>} Attributes */

/**
 * @param {Element} parent
 * @param {Child} child
 */
function append(parent, child) {
  if (Array.isArray(child)) child.forEach((one) => append(parent, one));
  else if (typeof child === 'number') parent.append(String(child));
  else if (child) parent.append(child);
}

/**
 * @param {string} name a tag, with classes after dots: "span.badge.good"
 * @param {Attributes} [attributes] those that are false are left out
 * @param {Child[]} children
 * @returns {Element}
 */
export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split('.');
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS('http://www.w3.org/2000/svg', tag)
    : document.createElement(tag);

  element.classList.add(...classes.filter(Boolean));
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === 'function') Object.assign(element, { [key]: value });
    else if (value !== false) element.setAttribute(key, String(value));
  }
  append(element, children);
  return element;
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function updateElement(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const name of HANDLERS) Reflect.set(old, name, Reflect.get(fresh, name));
  if (!fresh.hasAttribute('data-frozen')) updateChildren(old, [...fresh.childNodes]);
}

/**
 * @param {Element} parent
 * @param {Node[]} nodes
 */
function updateChildren(parent, nodes) {
  const olds = [...parent.childNodes];

  olds.slice(nodes.length).forEach((old) => old.remove());
  nodes.forEach((fresh, index) => {
    const old = olds[index];

    if (!old) {
      parent.append(fresh);
    } else if (old instanceof Element && fresh instanceof Element) {
      if (old.tagName !== fresh.tagName || old.id !== fresh.id) old.replaceWith(fresh);
      // A canvas belongs to its chart.
      else if (!(old instanceof HTMLCanvasElement)) updateElement(old, fresh);
    } else if (!old.isEqualNode(fresh)) {
      old.replaceWith(fresh);
    }
  });
}

/**
 * Changes only what differs, so that the focus, selections, scrolling and typed text all stay.
 * An element with data-frozen keeps the children that it has.
 * @param {Element} parent
 * @param {Child} content
 */
export function render(parent, content) {
  updateChildren(parent, [...h('div', {}, content).childNodes]);
}

/** Asks for the page to be loaded and drawn again, now. */
export function refresh() {
  dispatchEvent(new Event('refresh'));
}
