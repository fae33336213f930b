/** @import {Attempt, Usage} from './api.js' */

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 10) return `${+Math.max(0, seconds).toFixed(1)}s`;
  const whole = Math.round(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  if (hours) return minutes ? `${hours}h ${minutes}m` : `${hours}h`;
  if (minutes) return whole % 60 ? `${minutes}m ${whole % 60}s` : `${minutes}m`;
  return `${whole}s`;
}

/**
 * A time on the reader's clock, with its date unless that is today.
 * @param {string | number} when
 */
export function clockTime(when, withSeconds = false) {
  const time = new Date(when);
  const today = time.toDateString() === new Date().toDateString();
  return time.toLocaleString([], { ...(today ? {} : { month: 'short', day: 'numeric' }), hour: 'numeric', minute: '2-digit', second: withSeconds ? '2-digit' : undefined });
}

/** @type {(n: number, one: string, many?: string) => string} */
export const count = (n, one, many = `${one}s`) => `${n.toLocaleString('en')} ${n === 1 ? one : many}`;

/**
 * An exact half of a cent goes to the even one, as in the terminal. toFixed alone would round $0.125 and $0.625 up.
 * @param {number} usd
 */
export const dollars = (usd) => `$${(usd % 0.5 === 0.125 ? usd - 0.001 : usd).toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`;

const compact = new Intl.NumberFormat('en', { notation: 'compact' });

/** @param {number} n */
export const amount = (n) => compact.format(n);

/** @param {(string | false | 0 | undefined)[]} parts */
export const dotted = (...parts) => parts.filter(Boolean).join(' · ');

/** @param {Usage} [usage] */
export const cost = (usage) => dotted(usage?.usd && dollars(usage.usd), usage?.tokens && `${amount(usage.tokens)} tokens`);

/**
 * When an attempt began and ended, in milliseconds. One that is running ends now.
 * @param {Attempt} attempt
 */
export const span = (attempt) => ({ start: Date.parse(attempt.started_at), end: attempt.ended_at ? Date.parse(attempt.ended_at) : Date.now() });

/** @param {Attempt[]} attempts */
export const timeTaken = (attempts) => duration(attempts.map(span).reduce((sum, { start, end }) => sum + end - start, 0) / 1000);

/**
 * How an attempt went: the state whose colour it takes, and a word for it.
 * @param {Attempt} attempt
 * @returns {[import('./api.js').State, string]}
 */
export function outcome({ outcome }) {
  switch (outcome) {
    case undefined: return ['running', 'running'];
    case 'sealed': return ['done', 'finished'];
    case 'asked': return ['asking', 'asked a question'];
    case 'superseded': return ['waiting', 'stopped'];
    case 'lapsed': return ['waiting', 'lost its runner'];
    case 'failed': case 'blocked': return ['blocked', outcome];
    default: return ['waiting', outcome.replace('_', ' ')];
  }
}

/**
 * When, where and at what cost an attempt ran.
 * @param {Attempt} attempt
 */
export const circumstances = (attempt) =>
  dotted(clockTime(attempt.started_at), timeTaken([attempt]), attempt.machine ? `${attempt.agent} on ${attempt.machine}` : attempt.agent, cost(attempt.usage));

/** @param {import('./api.js').Task} task */
export const hasAgent = (task) => task.attempts.some((attempt) => !attempt.ended_at);
