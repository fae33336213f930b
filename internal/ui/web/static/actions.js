// Everything that changes the plan goes through here, so that it happens once and is reported as it went.

/** @import {Change} from './api.js' */
import { steer } from './api.js';
import { byId, messageOf } from './dom.js';

let toastTimer = 0;

/** @type {(text: string, kind?: '' | 'queued' | 'failed') => void} */
export function toast(text, kind = '') {
  const element = Object.assign(byId('toast'), { textContent: text, className: kind, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.hidden = true), Math.max(kind ? 8000 : 3000, text.length * 60));
}

/** @type {(change: Change, success: string) => void} */
export function report({ queued }, success) {
  if (queued) toast('Queued in this clone. It takes effect when the remote can be reached again.', 'queued');
  else toast(success);
}

/** @type {Set<string>} */
const underWay = new Set();

/**
 * Makes a change, unless the same one is under way. Returns whether it was made or queued.
 * @param {string} subject What the change is about, such as a task.
 * @param {() => Promise<Change>} change
 * @param {string | ((change: Change) => string)} success What to say if it has taken effect.
 */
export async function act(subject, change, success) {
  if (underWay.has(subject)) return false;
  underWay.add(subject);
  try {
    const made = await change();
    report(made, typeof success === 'string' ? success : success(made));
    return true;
  } catch (error) {
    toast(messageOf(error), 'failed');
    return false;
  } finally {
    underWay.delete(subject);
  }
}

/** @type {(task: string, plan: string) => Promise<boolean>} */
export const retry = (task, plan) => act(`steer ${task}`, () => steer(task, 'retry', plan),
  ({ state, detail }) => (state === 'waiting' ? `${task} is waiting: ${detail}` : `${task} is ${state} again`));

// After the first click of a double click, another button may have moved under the pointer.
addEventListener('click', (event) => {
  const button = event.target instanceof Element && event.target.closest('button');
  if (event.detail < 2 || !button || button.closest('.zoom')) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });
