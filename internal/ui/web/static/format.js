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

/** @param {number} usd */
export const dollars = (usd) => `$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`;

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
    case 'failed': case 'blocked': return ['blocked', outcome];
    default: return ['waiting', outcome.replace('_', ' ')];
  }
}
