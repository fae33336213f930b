/** @import {Question} from './api.js' */
import { answer } from './api.js';
import { announce, byId, h, mark } from './dom.js';
import { go } from './route.js';

/**
 * A card stays as long as its question, so that no update loses what was typed.
 * @type {Map<string, HTMLElement>}
 */
const cards = new Map();

/** @param {Question[]} questions */
export function showQuestions(questions) {
  for (const [id, element] of cards) {
    if (questions.some((question) => question.id === id)) continue;
    element.remove();
    cards.delete(id);
  }
  for (const question of questions) {
    if (!cards.has(question.id)) cards.set(question.id, byId('questions').appendChild(card(question)));
  }
}

/** @param {Question} question */
function card(question) {
  const controls = h('fieldset');
  const send = async (/** @type {string} */ text) => {
    controls.disabled = true;
    controls.disabled = await announce(answer(question.id, text).then(() => `Answered: ${text}`));
  };
  const input = h('input', { placeholder: 'Your answer', ariaLabel: 'Your answer', required: true });
  const choices = question.type === 'yes_no' ? ['Yes', 'No'] : (question.choices ?? []);
  if (choices.length) controls.append(...choices.map((choice) => h('button', { type: 'button', onclick: () => send(choice) }, choice)));
  else controls.append(input, h('button', 'primary', 'Answer'));

  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    send(input.value);
  };
  const asker = question.task ? h('button', { type: 'button', className: 'link', onclick: () => go({ task: question.task }) }, question.task) : question.agent;
  return h('form', { className: 'question', onsubmit },
    mark('asking'), h('div', '', h('small', '', asker, ' asks'), h('p', '', question.question)), controls);
}
