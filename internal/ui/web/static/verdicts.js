// What a reviewer can decide. Each is confirmed first, with what Bloom's own dry run says of it.

/** @import {Branch, Summary, Task} from './api.js' */
import { report, toast } from './actions.js';
import * as api from './api.js';
import * as comments from './comments.js';
import { confirmThen } from './confirm.js';
import { clearKept, fill, h, keepText, messageOf } from './dom.js';
import { count, dotted } from './format.js';

/** @param {comments.Comment[]} chosen */
const commentList = (chosen) => chosen.length > 0 &&
  h('ul', 'drafts', ...chosen.map(({ sent }) => h('li', '', h('code', 'muted', `${sent.path}:${sent.line}`), h('p', 'text', sent.text))));

/**
 * The review of some tasks. It outlasts its dialog, which a person may close to look at the diff again.
 * @type {(label: string, required: boolean, tasks: string[]) => HTMLTextAreaElement}
 */
const remarkBox = (label, required, tasks) =>
  keepText(h('textarea', { placeholder: label, ariaLabel: label, required, autofocus: true }), `review ${document.body.dataset.plan} ${tasks}`);

/** @param {string[]} lines */
const items = (lines) => lines.map((line) => h('li', 'text', line));

/** @param {string} text */
const warning = (text) => h('p', 'notice asking', text);

/**
 * Returns what a dialog is to show, once the comments are saved. It returns nothing if that fails, or another dialog has opened.
 * @template T
 * @param {() => Promise<T>} dryRun
 */
async function prepare(dryRun) {
  const result = await comments.saveAll().then(dryRun).catch((error) => toast(messageOf(error), 'failed'));
  return document.querySelector('dialog') ? undefined : result;
}

/**
 * @param {Task} task
 * @param {string} commit The one that is on show.
 * @param {Summary} summary
 */
export function approve({ id, messages = [] }, commit, summary) {
  const evidence = summary.tasks.find((task) => task.id === id)?.evidence;
  const [unread, unsent] = [messages.filter(({ status }) => status === 'pending'), comments.on(id).length];
  confirmThen({
    title: `Approve ${id} at ${commit.slice(0, 8)}?`,
    content: [
      h('p', 'muted', dotted('It lands at the next run', evidence?.level)),
      evidence?.old_tests === 'fail' && warning(`You also agree to its changes to ${evidence.changed_tests.join(', ')}.`),
      unread.length > 0 && warning(`Its agent has not read “${unread[0].text}” yet. It gets that first, which cancels this approval.`),
      unsent > 0 && warning(`${count(unsent, 'comment is', 'comments are')} not sent, and approving does not send ${unsent > 1 ? 'them' : 'it'}.`),
    ],
    button: 'Approve',
    action: async () => report(await api.approve(id, commit), `Approved ${id}`),
  });
}

/**
 * Sends each task its comments as one message.
 * @param {string[]} tasks
 */
export async function amend(tasks) {
  const previews = await prepare(() => Promise.all(tasks.map(api.previewAmendment)));
  if (!previews) return;
  const unsent = tasks.map((task) => ({ task, chosen: comments.on(task) }));
  const remark = remarkBox('What should change?', unsent.some(({ chosen }) => !chosen.length), tasks);
  confirmThen({
    title: `Ask ${tasks.join(', ')} for changes?`,
    content: [...unsent.flatMap(({ chosen }, i) => [h('p', 'muted', previews[i].outcome), commentList(chosen)]), remark],
    button: 'Send review',
    async action() {
      const outcomes = [];
      for (; unsent.length; unsent.shift()) {
        const change = await api.amend(unsent[0].task, comments.remarks(remark.value, unsent[0].chosen));
        outcomes.push(change.outcome);
        report(change, outcomes.join(' '));
        comments.markSent(unsent[0].chosen);
      }
      clearKept(remark);
    },
  });
}

/**
 * Shows what would be taken out, and asks why.
 * @param {string} task
 */
export async function reject(task) {
  const preview = await prepare(() => api.previewRejection(task, false));
  if (!preview) return;
  const chosen = comments.on(task);
  const [remark, fates] = [remarkBox('What is wrong?', !chosen.length, [task]), h('ul', 'drafts', ...items(preview.lines))];
  const drop = h('input', { type: 'checkbox' });
  drop.onchange = async () => {
    const dropping = drop.checked;
    remark.required = !dropping && !chosen.length;
    const lines = await api.previewRejection(task, dropping).then(({ lines }) => lines, (error) => [messageOf(error)]);
    if (dropping === drop.checked) fill(fates, ...items(lines));
  };
  confirmThen({
    title: `Reject ${task}?`,
    content: [fates, commentList(chosen), remark, h('label', '', drop, 'Do not have this done again')],
    button: 'Reject',
    dangerous: true,
    async action() {
      const change = await api.reject(task, comments.remarks(remark.value, chosen), drop.checked);
      report(change, `Rejected ${task}. ${change.lines?.join('; ')}`);
      comments.markSent(chosen);
      clearKept(remark);
    },
  });
}

/**
 * The button that ships the plan, if there is anything to ship.
 * @param {Branch[]} branches
 */
export function shipButton(branches, primary = true) {
  const branch = branches.find((branch) => branch.ships && !branch.shipped);
  return branch && h('button', { className: primary ? 'primary' : '', title: `Ship to ${branch.default}`, onclick: () => ship(branch.default) }, 'Ship…');
}

/** @param {string} main */
async function ship(main) {
  const found = await prepare(() => Promise.all([api.previewShip(), api.drafts()]));
  if (!found) return;
  const [preview, drafts] = [found[0], found[1].filter(({ round_ended }) => !round_ended)];
  if (!preview.lines.length) return toast(`There is nothing to ship: ${main} has all of the plan's work`);
  const ways = [['merge', 'Merge', 'with every commit'], ['squash', 'Squash', 'as one commit'], ['rebase', 'Rebase', 'as one commit for each task'], ['pr', 'Open a pull request', `and leave ${main} alone`]];
  const choices = ways.map(([value]) => h('input', { type: 'radio', name: 'way', value, checked: value === (preview.pr ? 'pr' : preview.land) }));
  choices.forEach((choice) => (choice.autofocus = choice.checked));
  confirmThen({
    title: `Ship the plan to ${main}?`,
    content: [
      h('ul', 'drafts', ...items(preview.lines)),
      drafts.length > 0 && warning(`${count(drafts.length, 'comment is', 'comments are')} not sent yet, for ${[...new Set(drafts.map(({ task }) => task))].join(', ')}.`),
      ...ways.map(([, name, detail], i) => h('label', '', choices[i], h('b', '', name), h('span', 'muted', detail))),
      h('p', 'muted', `Bloom catches up with ${main} and verifies the result first. If that fails, ${main} stays as it is.`),
    ],
    button: 'Ship',
    async action() {
      const way = choices.find((choice) => choice.checked)?.value ?? '';
      await api.ship({ pr: way === 'pr', land: way === 'pr' ? '' : way, partial: Boolean(preview.unfinished), landed: preview.landed });
    },
  });
}
