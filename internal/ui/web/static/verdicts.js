// What a reviewer can decide. Each is confirmed first.

/** @import {Branch, Plan} from './api.js' */
/** @import {Draft, Drafts} from './comments.js' */
import { report, toast } from './actions.js';
import * as api from './api.js';
import { confirmThen } from './confirm.js';
import { h, messageOf } from './dom.js';
import { count } from './format.js';

/** @param {Draft[]} drafts */
const commentList = (drafts) => drafts.length > 0 &&
  h('ul', 'drafts', ...drafts.map((draft) => h('li', '', h('code', 'muted', `${draft.path}:${draft.line}`), h('p', 'text', draft.text))));

/** @param {Draft[]} drafts */
const asComments = (drafts) => drafts.map(({ path, line, removed, code, text }) => ({ path, line, removed, code, text }));

/** @type {(label: string, required: boolean) => HTMLTextAreaElement} */
const remarkBox = (label, required) => h('textarea', { placeholder: label, ariaLabel: label, required, autofocus: true });

/**
 * Sends each task its comments as one message.
 * @param {string[]} tasks
 * @param {Drafts} drafts
 */
export function amend(tasks, drafts) {
  const remark = remarkBox('What should change?', tasks.some((task) => !drafts.on(task).length));
  const unsent = [...tasks];
  confirmThen({
    title: `Ask ${tasks.join(', ')} for changes?`,
    content: [h('p', 'muted', 'Nothing is taken out. The agent goes on from its work, with your review.'), ...tasks.map((task) => commentList(drafts.on(task))), remark],
    button: 'Send review',
    async action() {
      for (; unsent.length; unsent.shift()) {
        const comments = drafts.on(unsent[0]);
        report(await api.amend(unsent[0], remark.value, asComments(comments)), `Your review is waiting for the agent of ${tasks.join(', ')}`);
        drafts.remove(comments);
      }
    },
  });
}

/**
 * Shows what would be taken out, and asks why.
 * @param {string} task
 * @param {Drafts} drafts
 */
export async function reject(task, drafts) {
  const preview = await api.previewRejection(task).catch((error) => toast(messageOf(error), 'failed'));
  if (!preview || document.querySelector('dialog')) return;
  const comments = drafts.on(task);
  const remark = remarkBox('What is wrong?', !comments.length);
  const drop = h('input', { type: 'checkbox' });
  confirmThen({
    title: `Reject ${task}?`,
    content: [
      h('ul', 'drafts', ...preview.tasks.map(({ id, target }) => h('li', '', h('b', '', id), target ? ` is taken off ${target}, and reopened` : ' is reopened'))),
      commentList(comments), remark, h('label', '', drop, 'Do not have this done again'),
    ],
    button: 'Reject',
    dangerous: true,
    async action() {
      report(await api.reject(task, remark.value, asComments(comments), drop.checked), `Rejected ${task}`);
      drafts.remove(comments);
    },
  });
}

/**
 * The button that ships the plan, if there is anything to ship.
 * @param {Plan} plan
 * @param {Branch[]} branches
 */
export function shipButton(plan, branches) {
  const branch = branches.find((branch) => branch.ships && !branch.shipped);
  const open = plan.tasks.filter((task) => task.state !== 'done').length;
  // The page keeps a button that looks the same, so its title holds what its dialog depends on.
  return branch && h('button', { className: 'primary', title: `Ship to ${branch.default}, with ${open} unfinished`, onclick: () => ship(branch.default, open) }, 'Ship…');
}

/** @type {(main: string, unfinished: number) => void} */
function ship(main, unfinished) {
  const ways = [['merge', 'Merge', 'with every commit'], ['squash', 'Squash', 'as one commit'], ['rebase', 'Rebase', 'as one commit for each task'], ['pr', 'Open a pull request', `and leave ${main} alone`]];
  const choices = ways.map(([value], i) => h('input', { type: 'radio', name: 'way', value, checked: i === 0 }));
  confirmThen({
    title: `Ship the plan to ${main}?`,
    content: [
      h('p', 'muted', `Bloom catches up with ${main} and verifies the result first. If that fails, nothing changes.`),
      unfinished > 0 && h('p', 'notice asking', `${count(unfinished, 'task is', 'tasks are')} not done. Only what has landed is shipped.`),
      ...ways.map(([, name, detail], i) => h('label', '', choices[i], h('b', '', name), h('span', 'muted', detail))),
    ],
    button: 'Ship',
    async action() {
      const way = choices.find((choice) => choice.checked)?.value ?? '';
      const results = await api.ship({ pr: way === 'pr', land: way === 'pr' ? '' : way, partial: unfinished > 0 });
      toast(results.map((result) => (result.url ? `Opened ${result.url}` : `Shipped to ${result.default}`)).join('. ') || 'There was nothing to ship');
    },
  });
}
