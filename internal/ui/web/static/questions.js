/** @import {Question} from './api.js' */
import { act } from './actions.js';
import { answer } from './api.js';
import { byId, h, mark, textBox } from './dom.js';
import { go } from './route.js';

/** How long the card of an answered question keeps its place, so that the next one does not slide under the pointer. */
const lingerMilliseconds = 1200;

/**
 * A card stays as long as its question, so that no update loses what was typed.
 * @type {Map<string, HTMLElement>}
 */
const cards = new Map();

/** @param {Question[]} questions */
export function showQuestions(questions) {
  for (const [id, element] of cards) {
    if (questions.some((question) => question.id === id)) continue;
    element.inert = true;
    setTimeout(() => element.remove(), lingerMilliseconds);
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
    controls.disabled = await act(question.id, () => answer(question.id, text), `Answered: ${text}`);
  };
  const input = textBox('Your answer');
  const choices = question.type === 'yes_no' ? ['Yes', 'No'] : (question.choices ?? []);
  if (choices.length) controls.append(...choices.map((choice) => h('button', { type: 'button', onclick: () => send(choice) }, choice)));
  else controls.append(input, h('button', 'primary', 'Answer'));

  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    send(input.value);
  };
  const asker = question.task ? h('button', { type: 'button', className: 'link', onclick: () => go({ task: question.task }) }, question.task) : question.agent;
  const work = question.task && h('button', { type: 'button', className: 'link', onclick: () => go({ view: 'review', task: question.task }) }, 'See the work');
  return h('form', { className: 'question', onsubmit },
    mark('asking'), h('div', '', h('small', '', asker, ' asks', work && ' · ', work), h('p', { tabIndex: 0 }, question.question)), controls);
}
