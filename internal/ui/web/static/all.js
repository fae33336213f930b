// Every plan and job of the repository, and all that waits for a person.

/** @import {Entry, Need, Repository} from './api.js' */
import { retry } from './actions.js';
import { byId, fill, h, mark, webLink } from './dom.js';
import { cost, dotted } from './format.js';
import { linkInto } from './route.js';

/** Of the jobs with nothing left to do there may be very many. */
const mostFinishedJobs = 20;

/** @param {Repository} repository */
export function showAll({ entries, needs_you: needs }) {
  // The questions stand above these rows, as cards that take an answer.
  fill(byId('needs'), ...needs.filter((need) => !need.question).map((need) => needRow(need)), !needs.length && h('li', 'muted', 'Nothing needs you.'));
  const jobs = entries.filter((entry) => entry.job).reverse();
  const finished = jobs.filter((job) => !job.next);
  /** @type {(heading: string, list: Entry[]) => import('./dom.js').Child} */
  const section = (heading, list) => list.length && h('section', '', h('h2', '', heading), h('ul', 'card', ...list.map(entryRow)));
  fill(byId('entries'), section('Plans', entries.filter((entry) => !entry.job)), section('Jobs', jobs.filter((job) => job.next)),
    section(finished.length > mostFinishedJobs ? `The last ${mostFinishedJobs} of ${finished.length} finished jobs` : 'Finished jobs', finished.slice(0, mostFinishedJobs)));
}

/** @param {Entry} entry */
function entryRow({ id, title, file, job, state, done, total, spent, next }) {
  return h('li', '', mark(state), h('div', '',
    h('a', { href: linkInto(id, { view: 'summary' }) }, h('b', '', title || id)),
    h('p', 'muted', dotted(job ? title !== id && id : file, !job && `${done} of ${total} done`, cost(spent))), next && h('code', 'muted', webLink(next))),
  h('span', `badge ${state}`, state));
}

/**
 * @param {Need} need
 * @param {string} [here] The plan on show, whose name is left out.
 */
export function needRow({ plan, task, text, command, state, unreadable }, here) {
  const action = task && (state === 'review' ? h('a', { className: 'changes', href: linkInto(plan, { view: 'review', task }) }, 'Review')
    : state === 'blocked' && h('button', { onclick: () => retry(task, plan) }, 'Retry'));
  const name = dotted(plan !== here && plan !== task && plan, task) || plan;
  return h('li', '', mark(state === 'blocked' || state === 'review' ? state : 'asking'),
    h('div', '', h('p', 'clamped', unreadable ? h('b', '', name) : h('a', { href: linkInto(plan, { view: 'summary', task: task ?? '' }) }, h('b', '', name)), ' ', text),
      !action && h('code', 'muted', webLink(command))), action);
}
