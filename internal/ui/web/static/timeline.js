/** @import {Attempt, Task} from './api.js' */
import { byId, fill, h, mark } from './dom.js';
import { circumstances, clockTime, cost, dotted, outcome, span, timeTaken } from './format.js';
import { linkTo } from './route.js';

const tickSeconds = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400];
const mostTicks = 6;

/**
 * A row for each task that has run, with a bar for each attempt.
 * @param {Task[]} tasks
 * @param {string} selected
 */
export function showTimeline(tasks, selected) {
  const ran = tasks.filter((task) => task.attempts.length).sort((a, b) => span(a.attempts[0]).start - span(b.attempts[0]).start);
  if (!ran.length) return fill(byId('timeline'), h('p', 'empty', 'No attempts to show. They appear here as agents run.'));
  const start = span(ran[0].attempts[0]).start;
  const seconds = (ran.flatMap((task) => task.attempts.map(span)).reduce((last, s) => Math.max(last, s.end), start + 100) - start) / 1000;
  const tick = tickSeconds.find((step) => seconds / step <= mostTicks) ?? 86400 * Math.ceil(seconds / 86400 / mostTicks);
  const ticks = Math.ceil(seconds / tick);
  const share = (/** @type {number} */ milliseconds) => `${milliseconds / 10 / (ticks * tick)}%`;
  byId('timeline').style.setProperty('--ticks', String(ticks));

  /** @type {(attempt: Attempt, n: number) => HTMLElement} */
  const bar = (attempt, n) => {
    const [state, word] = outcome(attempt);
    const element = h('i', { className: state, title: dotted(`Attempt ${n + 1}: ${word}`, circumstances(attempt), attempt.detail) });
    element.style.left = share(span(attempt).start - start);
    element.style.width = share(span(attempt).end - span(attempt).start);
    return element;
  };
  fill(byId('timeline'),
    h('div', 'row axis',
      h('span', '', 'Task'), h('div', 'ticks', ...Array.from({ length: ticks }, (_, i) => h('span', '', clockTime(start + i * tick * 1000, tick < 60)))),
      h('span', 'sum extra', 'Machine'), h('span', 'sum extra', 'Cost'), h('span', 'sum', 'Time')),
    ...ran.map((task) => h('a', { className: task.id === selected ? 'row selected' : 'row', href: linkTo({ task: task.id }) },
      h('span', 'name', mark(task.state), h('span', '', task.title || task.id)), h('div', 'track', ...task.attempts.map(bar)),
      h('span', 'sum extra', task.attempts.at(-1)?.machine), h('span', 'sum extra', cost(task.usage).split(' · ')[0]), h('span', 'sum', timeTaken(task.attempts)))));
}
