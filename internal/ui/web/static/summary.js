/** @import {Branch, Plan, Summary, TaskSummary} from './api.js' */
import * as api from './api.js';
import { byId, fill, h, mark, messageOf, sizeLabel } from './dom.js';
import { cost, count, dotted } from './format.js';
import { linkTo } from './route.js';
import { shipButton } from './verdicts.js';

/** The default branch moves without any change to the plan, so the summary is also read again after this long. */
const freshMilliseconds = 10_000;
let [revision, readAt, loading] = ['', 0, false];
/** @type {Plan} */
let latest;

/** @param {Plan} plan */
export async function showSummary(plan) {
  latest = plan;
  if (loading || (plan.revision === revision && Date.now() - readAt < freshMilliseconds)) return;
  [revision, loading] = [plan.revision, true];
  const content = await api.summary().then(sections, (error) => [h('p', 'notice blocked', messageOf(error))]);
  fill(byId('summary'), ...content);
  [readAt, loading] = [Date.now(), false];
  if (latest.revision !== revision) showSummary(latest);
}

/** @param {Summary} summary */
function sections(summary) {
  const needs = summary.needs_you.map((need) => h('li', '', mark(need.text.startsWith('blocked') ? 'blocked' : 'asking'), h('div', '',
    h('p', 'clamped', need.plan !== summary.plan ? h('b', '', dotted(need.plan, need.task)) : need.task && h('a', { href: linkTo({ task: need.task }) }, h('b', '', need.task)), ' ', need.text),
    h('code', 'muted', need.command))));
  return [
    needs.length > 0 && h('section', '', h('h2', '', 'Needs you'), h('ul', 'card', ...needs)),
    summary.branches.length > 0 && h('section', '', h('h2', '', 'Landed so far'), h('ul', 'card', ...summary.branches.map(branchRow))),
    h('section', '', h('h2', '', 'Tasks'), h('ul', 'card', ...summary.tasks.map(taskRow))),
  ];
}

/** @param {Branch} branch */
function branchRow(branch) {
  const behind = `${count(branch.behind, 'commit')} behind ${branch.default}`;
  const standing = branch.shipped ? `${branch.default} has all of its work` : !branch.behind ? `Up to date with ${branch.default}`
    : branch.conflicts ? `${behind}, and conflicts with it in ${branch.conflicts.join(', ')}` : `${behind}, with no conflict`;
  return h('li', '', mark(branch.shipped ? 'done' : branch.conflicts ? 'blocked' : 'ready'),
    h('div', '', h('b', '', [branch.name, branch.repo].filter(Boolean).join(' in ')), h('p', 'muted', dotted(standing, branch.pull_request))),
    !branch.shipped && h('a', { className: 'changes', href: linkTo({ view: 'review', task: '' }) }, count(branch.size.files, 'file'), sizeLabel(branch.size)),
    shipButton(latest, [branch]));
}

/** @param {TaskSummary} task */
function taskRow(task) {
  const [subject, ...body] = (task.summary || task.title || task.id).split('\n');
  const rest = body.join('\n').trim();
  return h('li', '', mark(task.state),
    h('div', '', h('a', { href: linkTo({ task: task.id }) }, h('b', '', subject)),
      h('p', 'muted', dotted(subject !== task.id && task.id, task.state, task.state !== 'done' && task.detail, task.evidence?.level, cost(task.usage))),
      task.evidence?.old_tests === 'fail' && h('p', 'notice asking text', dotted(`Changed tests: ${task.evidence.changed_tests.join(', ')}`, task.evidence.agreed_by && `${task.evidence.agreed_by} agreed`)),
      rest && h('p', 'clamped', rest), ...(task.warnings ?? []).map((text) => h('p', 'notice asking text', text))),
    task.size.files > 0 && h('a', { className: 'changes', href: linkTo({ view: 'review', task: task.id }) }, count(task.size.files, 'file'), sizeLabel(task.size)));
}
