/** @import {Plan, Repository, Shipping} from './api.js' */
import { states } from './api.js';
import { byId, fill, h, webLink } from './dom.js';
import { amount, count, dollars, duration, span } from './format.js';
import { linkInto } from './route.js';

/**
 * @param {Repository} repository
 * @param {Plan} [plan] Without one, the totals are the repository's.
 */
export function showHeader({ entries, needs_you: needs }, plan) {
  const name = plan ? plan.title || plan.id : 'All work';
  document.title = `${needs.length ? `(${needs.length}) ` : ''}${name} · Bloom`;
  fill(byId('title'), plan ? name : 'Bloom');
  fill(byId('to-all'), 'All work', needs.length > 0 && h('span', { className: 'badge asking', title: 'Needs you' }, String(needs.length)));
  if (plan) return showTotals(plan);
  const sum = (/** @type {(entry: typeof entries[number]) => number} */ of) => entries.reduce((all, entry) => all + of(entry), 0);
  const usd = sum((entry) => entry.spent.usd);
  fill(byId('totals'), total('Done', String(sum((entry) => entry.done)), String(sum((entry) => entry.total))), usd > 0 && total('Spent', dollars(usd), ''));
  fill(byId('progress'));
}

/** @param {Plan} plan */
function showTotals(plan) {
  const tasksIn = (/** @type {string} */ state) => plan.tasks.filter((task) => task.state === state).length;
  const { spent, budget } = plan;
  const spans = plan.tasks.flatMap((task) => task.attempts.map(span));
  const elapsed = spans.reduce((last, s) => Math.max(last, s.end), 0) - spans.reduce((first, s) => Math.min(first, s.start), Infinity);
  fill(byId('totals'),
    total('Done', String(tasksIn('done')), String(plan.tasks.length - tasksIn('dropped'))),
    (spent.usd > 0 || budget.usd !== undefined) && total('Spent', dollars(spent.usd), budget.usd === undefined ? '' : dollars(budget.usd)),
    (spent.tokens > 0 || budget.tokens !== undefined) && total('Tokens', amount(spent.tokens), budget.tokens === undefined ? '' : amount(budget.tokens)),
    budget.time && total('Agent time', duration(spent.seconds), budget.time),
    spans.length && total('Elapsed', duration(elapsed / 1000), ''));

  fill(byId('progress'), ...states.map((state) => {
    const part = h('i', state);
    part.style.flexGrow = String(tasksIn(state));
    return part;
  }));
}

/**
 * @param {Repository} repository
 * @param {Plan | undefined} plan
 * @param {string} task The one that the address names.
 */
export function showNotices({ offline, queued = [], refused = [], ships = [] }, plan, task) {
  fill(byId('notices'),
    offline && h('p', '', h('b', '', 'The remote cannot be reached, '), 'so this may be out of date.',
      queued.length > 0 && ` ${count(queued.length, 'change is', 'changes are')} queued in this clone: ${queued.slice(-3).join('; ')}.`),
    plan?.edits && h('p', '', plan.edits),
    plan && task && !plan.tasks.some(({ id }) => id === task) && h('p', '', `${plan.title || plan.id} has no task called ${task}.`),
    ...refused.map((text) => untilDismissed(text, 'blocked', text)), ...ships.map(shipNotice));
}

/** @param {Shipping} ship */
function shipNotice({ id, plan, running, failed, lines = [], merges = [] }) {
  if (running) return h('p', 'running', `Shipping ${plan}… This goes on if you leave the page.`);
  return untilDismissed(id, failed ? 'blocked' : 'done', h('b', '', failed ? `${plan} was not shipped: ` : `${plan}: `),
    ...lines.join('\n').split(/(https?:\/\/\S+)/).map((part) => webLink(part)),
    ...merges.flatMap((task) => ['\n', h('a', { href: linkInto(plan, { view: 'review', task }) }, `See what the agent changed in ${task}`)]));
}

/** @type {(key: string, state: string, ...content: import('./dom.js').Child[]) => import('./dom.js').Child} */
function untilDismissed(key, state, ...content) {
  const dismiss = () => {
    sessionStorage.setItem(`dismissed ${key}`, 'yes');
    notice.remove();
  };
  const notice = h('p', state, h('span', 'text', ...content), h('button', { className: 'icon', ariaLabel: 'Dismiss', onclick: dismiss }, '×'));
  notice.dataset.key = key; // The page keeps a notice that looks the same, and with it its button.
  return !sessionStorage.getItem(`dismissed ${key}`) && notice;
}

/** @type {(name: string, value: string, limit: string) => HTMLElement} */
const total = (name, value, limit) => h('div', '', h('dt', '', name), h('dd', '', value, limit && h('span', 'muted', ` of ${limit}`)));
