/** @import {Question, Repository} from './api.js' */
import { act, toast } from './actions.js';
import { answer } from './api.js';
import { byId, clearKept, h, keepText, mark, textBox } from './dom.js';
import { dotted } from './format.js';
import { linkInto } from './route.js';

/** How long the card of an answered question keeps its place, so that the next one does not slide under the pointer. */
const lingerMilliseconds = 1200;

/**
 * A card stays as long as its question, so that no update loses what was typed.
 * @type {Map<string, HTMLElement>}
 */
const cards = new Map();

/**
 * @param {Repository} repository
 * @param {HTMLElement} parent Where the cards are to stand.
 */
export function showQuestions({ questions, entries }, parent) {
  if (byId('questions').parentElement !== parent) parent.append(byId('questions'));
  for (const [id, element] of cards) {
    if (questions.some((question) => question.id === id)) continue;
    cards.delete(id);
    retire(element);
  }
  for (const question of questions) {
    if (!cards.has(question.id)) cards.set(question.id, byId('questions').appendChild(card(question, entries.length > 1)));
  }
}

/**
 * Removes the card of a question that is no longer open. One with a half-typed answer stays until it is dismissed.
 * @param {HTMLElement} element
 */
function retire(element) {
  const [controls, input] = [element.querySelector('fieldset'), element.querySelector('textarea')];
  const typed = input?.value;
  if (input) clearKept(input);
  if (typed && !controls?.disabled) {
    controls?.replaceChildren(h('p', 'unsent', h('b', '', 'This was settled elsewhere, so your answer was not sent: '), typed),
      h('button', { type: 'button', onclick: () => element.remove() }, 'Dismiss'));
    return;
  }
  if (element.contains(document.activeElement)) passFocusOn(element);
  element.inert = true;
  setTimeout(() => element.remove(), lingerMilliseconds);
}

/**
 * The next card takes the focus as a whole, so that a second key press answers nothing.
 * @param {HTMLElement} from
 */
const passFocusOn = (from) => ([...cards.values()].find((other) => other !== from) ?? byId('main')).focus({ preventScroll: true });

/** @type {(question: Question, namePlan: boolean) => HTMLElement} */
function card(question, namePlan) {
  const { id, plan, task } = question;
  const yesOrNo = question.type === 'yes_no';
  const choices = yesOrNo ? ['Yes', 'No'] : (question.choices ?? []);
  const input = keepText(textBox(yesOrNo ? 'A remark (optional)' : 'Your answer'), id);
  const send = async (/** @type {string} */ text) => {
    const focused = document.activeElement;
    form.focus({ preventScroll: true }); // A control that is disabled would drop the focus.
    controls.disabled = true;
    controls.disabled = await act(id, () => answer(question, text), `Answered: ${text}`);
    if (!controls.disabled && focused instanceof HTMLElement) focused.focus();
  };
  const withRemark = (/** @type {string} */ choice) => (input.value.trim() ? `${choice}, ${input.value.trim()}` : choice);
  const buttons = choices.map((choice) => h('button', { type: 'button', onclick: () => send(withRemark(choice)) }, choice));
  const controls = h('fieldset', '', ...buttons, input, !yesOrNo && h('button', choices.length ? '' : 'primary', 'Answer'));

  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    // Sent by itself, a remark such as "No rush, but…" would be read as the verdict.
    if (yesOrNo) toast('Press Yes or No to send your remark');
    else send(input.value);
  };
  /** @type {(view: string, label: string) => HTMLElement} */
  const link = (view, label) => h('button', { type: 'button', className: 'link', onclick: () => location.assign(linkInto(plan, { view, task })) }, label);
  const name = dotted(namePlan && plan !== task && plan, task || question.agent);
  const form = h('form', { className: 'question', tabIndex: -1, onsubmit }, mark('asking'),
    h('div', '', h('small', '', task ? link('graph', name) : name, ' asks', task && ' · ', task && link('review', 'See the work')), h('p', { tabIndex: 0 }, question.question)), controls);
  return form;
}
