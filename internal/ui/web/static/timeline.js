/** @import {Attempt, Task} from './api.js' */
import { byId, fill, h, mark } from './dom.js';
import { circumstances, clockTime, cost, dotted, duration, outcome, span, timeTaken } from './format.js';
import { linkTo } from './route.js';

/** The room that a label of the axis needs, and the share of the width that the axis has at least. */
const [labelPixels, axisShare] = [120, 0.42];
const shortestBreak = 30_000;

/**
 * Makes a scale on which long breaks between runs take little room.
 * @param {{start: number, end: number}[]} spans
 */
function scaleOf(spans) {
  /** @type {typeof spans} */
  const runs = [];
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    const last = runs.at(-1);
    if (last && start - last.end < shortestBreak) last.end = Math.max(last.end, end);
    else runs.push({ start, end: Math.max(end, start + 100) });
  }
  const busy = runs.reduce((sum, { start, end }) => sum + end - start, 0);
  let length = 0;
  const parts = runs.map((run, i) => {
    const before = length;
    if (i) length += Math.min(run.start - runs[i - 1].end, busy / Math.max(16, 4 * runs.length));
    const from = length;
    length += run.end - run.start;
    return { ...run, before, from };
  });
  return {
    length,
    breaks: parts.slice(1).map((part, i) => ({ left: part.before, width: part.from - part.before, lasted: part.start - parts[i].end })),
    /** @param {number} time */
    place(time) {
      const part = parts.findLast(({ start }) => start <= time) ?? parts[0];
      return part.from + time - part.start;
    },
    /** @param {number} place */
    time(place) {
      const part = parts.findLast(({ before }) => before <= place) ?? parts[0];
      return part.start + Math.max(0, place - part.from);
    },
  };
}

/**
 * A row for each task that has run, with a bar for each attempt.
 * @param {Task[]} tasks
 * @param {string} selected
 */
export function showTimeline(tasks, selected) {
  const ran = tasks.filter((task) => task.attempts.length).sort((a, b) => span(a.attempts[0]).start - span(b.attempts[0]).start);
  if (!ran.length) return fill(byId('timeline'), h('p', 'empty', 'No attempts to show. They appear here as agents run.'));
  const scale = scaleOf(ran.flatMap((task) => task.attempts.map(span)));
  const ticks = Math.max(1, Math.min(6, Math.floor(byId('timeline').clientWidth * axisShare / labelPixels), Math.floor(scale.length / 1000)));
  const tick = scale.length / ticks;
  /** @type {(element: HTMLElement, left: number, width: number) => HTMLElement} */
  const placed = (element, left, width) => {
    Object.assign(element.style, { left: `${100 * left / scale.length}%`, width: `${100 * width / scale.length}%` });
    return element;
  };
  const breaks = () => scale.breaks.map(({ left, width, lasted }) => placed(h('span', { className: 'break', title: `Nothing ran for ${duration(lasted / 1000)}` }), left, width));
  byId('timeline').style.setProperty('--ticks', String(ticks));

  /** @type {(attempt: Attempt, n: number) => HTMLElement} */
  const bar = (attempt, n) => {
    const [state, word] = outcome(attempt);
    const element = h('i', { className: state, title: dotted(`Attempt ${n + 1}: ${word}`, circumstances(attempt), attempt.detail) });
    return placed(element, scale.place(span(attempt).start), span(attempt).end - span(attempt).start);
  };
  fill(byId('timeline'),
    h('div', 'row axis',
      h('span', '', 'Task'), h('div', 'ticks', ...Array.from({ length: ticks }, (_, i) => h('span', '', clockTime(scale.time(i * tick), tick < 60_000)))),
      h('span', 'sum extra', 'Machine'), h('span', 'sum extra', 'Cost'), h('span', 'sum', 'Time')),
    ...ran.map((task) => h('a', { className: task.id === selected ? 'row selected' : 'row', href: linkTo({ task: task.id }) },
      h('span', 'name', mark(task.state), h('span', '', task.title || task.id)), h('div', 'track', ...breaks(), ...task.attempts.map(bar)),
      h('span', 'sum extra', task.attempts.at(-1)?.machine), h('span', 'sum extra', cost(task.usage).split(' · ')[0]), h('span', 'sum', timeTaken(task.attempts)))));
}
