// What a reviewer can decide. Each is confirmed first.

/** @import {Draft, Drafts} from './comments.js' */
import { report } from './actions.js';
import * as api from './api.js';
import { confirmThen } from './confirm.js';
import { h } from './dom.js';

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
