// Building and updating the DOM. A string only ever becomes a text node or an
// attribute's value, so no name or message body can turn into markup.

const HANDLERS = ['onclick', 'onchange'];

function fill(element, classes, content) {
  const first = content[0];
  const attributes = first?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value === true ? '' : value);
  }
  if (classes.length > 0) element.classList.add(...classes);
  element.append(...nodes(content));
  return element;
}

function nodes(content) {
  return content.flat(Infinity)
    .filter((item) => item != null && item !== false && item !== '')
    .map((item) => (item instanceof Node ? item : document.createTextNode(item)));
}

/** h('td.number', {title}, ...children) makes an element. The attributes are optional. */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split('.');
  return fill(document.createElement(tag), classes, content);
}

/** svg is h for SVG elements. */
export function svg(selector, ...content) {
  const [tag, ...classes] = selector.split('.');
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), classes, content);
}

export function replace(parent, ...content) {
  parent.replaceChildren(...nodes(content));
}

/**
 * patch makes parent's children look like content, changing only what differs, so that
 * focus, selection and scrolling survive a refresh. A child with a data-key keeps its
 * element wherever it moves. content must be newly built, and may use only HANDLERS.
 */
export function patch(parent, ...content) {
  const wanted = nodes(content);
  const keys = new Set(wanted.map(keyOf));
  const keyed = new Map();
  const plain = [];
  for (const child of [...parent.childNodes]) {
    const key = keyOf(child);
    if (key === undefined) plain.push(child);
    else if (keys.has(key) && !keyed.has(key)) keyed.set(key, child);
    else child.remove();
  }
  let next = parent.firstChild;
  for (const fresh of wanted) {
    const old = keyOf(fresh) === undefined ? plain.shift() : keyed.get(keyOf(fresh));
    keyed.delete(keyOf(fresh));
    if (old?.nodeName !== fresh.nodeName) {
      parent.insertBefore(fresh, next);
      if (old === next) next = next?.nextSibling;
      old?.remove();
      continue;
    }
    if (old === next) next = next.nextSibling;
    else move(old, next);
    update(old, fresh);
  }
  for (const child of plain) child.remove();
}

function keyOf(node) {
  return node.dataset?.key;
}

// Moving an element takes the focus from it.
function move(node, before) {
  const focused = document.activeElement;
  node.parentNode.insertBefore(node, before);
  if (node.contains(focused)) focused.focus({preventScroll: true});
}

function update(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of old.getAttributeNames()) {
    // A <details> is open because the user opened it.
    if (!fresh.hasAttribute(name) && name !== 'open') old.removeAttribute(name);
  }
  for (const {name, value} of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const name of HANDLERS) old[name] = fresh[name];
  patch(old, [...fresh.childNodes]);
}
