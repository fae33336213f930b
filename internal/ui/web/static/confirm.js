/** @import {Child} from './dom.js' */
import { h, messageOf } from './dom.js';

/**
 * Asks before doing something. The dialog stays open until that has succeeded, so a refusal loses nothing that was typed.
 * @param {object} dialog
 * @param {string} dialog.title
 * @param {Child[]} dialog.content
 * @param {string} dialog.button
 * @param {boolean} [dialog.dangerous]
 * @param {() => Promise<void>} dialog.action
 */
export function confirmThen({ title, content, button, dangerous, action }) {
  const problem = h('p', { className: 'notice blocked text', role: 'alert', hidden: true });
  const submit = h('button', dangerous ? 'danger' : 'primary', button);
  const dialog = h('dialog', { ariaLabel: title });
  const controls = h('fieldset', '', ...content, problem, h('p', 'buttons', h('button', { type: 'button', onclick: () => dialog.close() }, 'Cancel'), submit));
  const form = dialog.appendChild(h('form', '', h('h2', '', title), controls));
  dialog.onclose = () => dialog.remove();
  dialog.addEventListener('cancel', (event) => controls.disabled && event.preventDefault());
  form.onsubmit = async (event) => {
    event.preventDefault();
    [controls.disabled, problem.hidden, submit.textContent] = [true, true, 'Working…'];
    try {
      await action();
      dialog.close();
    } catch (error) {
      [controls.disabled, problem.hidden, problem.textContent, submit.textContent] = [false, false, messageOf(error), button];
    }
  };
  document.body.appendChild(dialog).showModal();
}
