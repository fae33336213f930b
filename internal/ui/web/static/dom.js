// Every element is made here, from text nodes, so no text is ever read as markup.

/** @typedef {Node | string | false | 0 | null | undefined} Child */

/** @type {(children: Child[]) => (Node | string)[]} */
const present = (children) => children.flatMap((child) => (child ? [child] : []));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties A class name, or any properties.
 * @param {Child[]} children
 */
export function h(tag, properties = '', ...children) {
  const element = document.createElement(tag);
  if (typeof properties !== 'string') Object.assign(element, properties);
  else if (properties) element.className = properties;
  element.append(...present(children));
  return element;
}

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * Gives parent these children. Those that look the same stay, and with them the
 * reader's selection; in those that do not, the focus keeps its place.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  const controls = () => [...parent.querySelectorAll('a, button, select')];
  const focused = parent.contains(document.activeElement) ? controls().findIndex((c) => c === document.activeElement) : -1;
  const wanted = present(children).map((child) => (typeof child === 'string' ? new Text(child) : child));
  const existing = [...parent.childNodes];
  wanted.forEach((node, i) => {
    if (!existing[i]) parent.append(node);
    else if (!existing[i].isEqualNode(node)) existing[i].replaceWith(node);
  });
  for (const extra of existing.slice(wanted.length)) extra.remove();
  const control = controls()[focused];
  if (control instanceof HTMLElement) control.focus({ preventScroll: true });
}

/**
 * A list of names and values, without those that have no value.
 * @param {[string, Child][]} pairs
 */
export const facts = (pairs) => h('dl', 'facts', ...pairs.flatMap(([name, value]) => (value ? [h('dt', '', name), h('dd', '', value)] : [])));

/** @param {import('./api.js').State} state */
export const mark = (state) => h('i', { className: `mark ${state}`, ariaHidden: 'true' });

/** @param {{added: number, removed: number}} size */
export const sizeLabel = ({ added, removed }) => h('span', 'size',
  added > 0 && h('span', 'plus', `+${added.toLocaleString('en')}`), removed > 0 && h('span', 'minus', `−${removed.toLocaleString('en')}`));

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * A box for text of any number of lines. Enter submits its form, and Shift+Enter starts a new line.
 * @param {string} label
 */
export function textBox(label) {
  const box = h('textarea', { placeholder: label, ariaLabel: label, required: true, rows: 1 });
  box.onkeydown = (event) => {
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    box.form?.requestSubmit();
  };
  return box;
}

/**
 * Keeps what is typed in a box for as long as the tab lives, until the box is emptied with {@link clearKept}.
 * @param {HTMLTextAreaElement} box
 * @param {string} subject A later box on the same subject starts with the text.
 */
export function keepText(box, subject) {
  // Another repository's page may get the same port, but never the same path.
  const key = (box.dataset.kept = `${location.pathname} ${subject}`);
  box.value = sessionStorage.getItem(key) ?? '';
  box.oninput = () => sessionStorage.setItem(key, box.value);
  return box;
}

/** @param {HTMLTextAreaElement} box */
export function clearKept(box) {
  sessionStorage.removeItem(box.dataset.kept ?? '');
  box.value = '';
}

/**
 * A link if the text is a web address. Text may come from a ref, and any other scheme could run code.
 * @param {string} url
 */
export const webLink = (url, label = url) => (/^https?:\/\/\S+$/.test(url) ? h('a', { href: url, target: '_blank', rel: 'noreferrer' }, label) : url);
