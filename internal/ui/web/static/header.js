/** @import {Plan} from './api.js' */
import { states } from './api.js';
import { byId, fill, h } from './dom.js';
import { amount, count, dollars, duration, span } from './format.js';

/** @param {Plan} plan */
export function showHeader(plan) {
  const name = plan.title || plan.id;
  const tasksIn = (/** @type {string} */ state) => plan.tasks.filter((task) => task.state === state).length;
  document.title = `${plan.questions.length ? `(${plan.questions.length}) ` : ''}${name} · Bloom`;
  fill(byId('title'), name);

  const { spent, budget } = plan;
  const spans = plan.tasks.flatMap((task) => task.attempts.map(span));
  const elapsed = spans.reduce((last, s) => Math.max(last, s.end), 0) - spans.reduce((first, s) => Math.min(first, s.start), Infinity);
  fill(byId('totals'),
    total('Done', String(tasksIn('done')), String(plan.tasks.length)),
    (spent.usd > 0 || budget.usd !== undefined) && total('Spent', dollars(spent.usd), budget.usd === undefined ? '' : dollars(budget.usd)),
    (spent.tokens > 0 || budget.tokens !== undefined) && total('Tokens', amount(spent.tokens), budget.tokens === undefined ? '' : amount(budget.tokens)),
    budget.time && total('Agent time', duration(spent.seconds), budget.time),
    spans.length && total('Elapsed', duration(elapsed / 1000), ''));

  fill(byId('progress'), ...states.map((state) => {
    const part = h('i', state);
    part.style.flexGrow = String(tasksIn(state));
    return part;
  }));

  const queued = plan.queued ?? [];
  fill(byId('notices'),
    plan.offline && h('p', '', h('b', '', 'The remote cannot be reached, '), 'so this may be out of date.',
      queued.length > 0 && ` ${count(queued.length, 'change is', 'changes are')} queued in this clone: ${queued.slice(-3).join('; ')}.`),
    plan.edits && h('p', '', plan.edits));
}

/** @type {(name: string, value: string, limit: string) => HTMLElement} */
const total = (name, value, limit) => h('div', '', h('dt', '', name), h('dd', '', value, limit && h('span', 'muted', ` of ${limit}`)));
