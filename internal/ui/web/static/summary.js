/** @import {Branch, Plan, Summary, TaskSummary} from './api.js' */
import { needRow } from './all.js';
import * as api from './api.js';
import { byId, fill, h, mark, messageOf, sizeLabel, webLink } from './dom.js';
import { cost, count, dotted } from './format.js';
import { linkTo } from './route.js';
import { shipButton } from './verdicts.js';

/** @type {Plan} */
let latest;

const refresh = api.refresher(async () => fill(byId('summary'), ...await api.summary().then(sections, (error) => [h('p', 'notice blocked', messageOf(error))])));

/** @param {Plan} plan */
export function showSummary(plan) {
  latest = plan;
  refresh(plan.revision, 10_000); // A branch of another repository moves without any change to the plan.
}

/** @param {Summary} summary */
function sections({ plan, needs_you: needs, branches, tasks }) {
  /** @type {(heading: string, rows: HTMLElement[]) => import('./dom.js').Child} */
  const section = (heading, rows) => rows.length && h('section', '', h('h2', '', heading), h('ul', 'card', ...rows));
  return [
    // The questions stand above every view.
    section('Needs you', needs.filter((need) => !need.question).map((need) => needRow(need, plan))), section('Pull requests', (latest.pull_requests ?? []).map(pullRow)),
    section('Landed so far', branches.map(branchRow)), section('Tasks', tasks.map(taskRow)),
  ];
}

/** @param {NonNullable<Plan['pull_requests']>[number]} pull */
function pullRow({ task, number, url, on, depth, review_next }) {
  const row = h('li', '', mark(review_next ? 'review' : on ? 'waiting' : 'landing'),
    h('div', '', h('b', '', webLink(url, `#${number} ${task}`)), on && h('p', 'muted', `Stacked on ${on.join(', ')}`)), review_next && h('span', 'badge review', 'review this next'));
  row.style.paddingLeft = `${16 + Math.min(depth, 6) * 18}px`;
  return row;
}

/** @param {Branch} branch */
function branchRow(branch) {
  const behind = `${count(branch.behind, 'commit')} behind ${branch.default}`;
  const standing = branch.shipped ? `${branch.default} has all of its work` : !branch.behind ? `Up to date with ${branch.default}`
    : branch.conflicts ? `${behind}, and conflicts with it in ${branch.conflicts.join(', ')}` : `${behind}, with no conflict`;
  return h('li', '', mark(branch.shipped ? 'done' : branch.conflicts ? 'blocked' : 'ready'),
    h('div', '', h('b', '', [branch.name, branch.repo].filter(Boolean).join(' in ')), h('p', 'muted', standing, branch.pull_request && ' · ', webLink(branch.pull_request ?? ''))),
    !branch.shipped && h('a', { className: 'changes', href: linkTo({ view: 'review', task: '' }) }, count(branch.size.files, 'file'), sizeLabel(branch.size)),
    shipButton([branch]));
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
