/** @import {Attempt, Plan, Task, TaskDetails} from './api.js' */
/** @import {Child} from './dom.js' */
import { facts, h, mark, webLink } from './dom.js';
import { circumstances, clockTime, cost, dotted, outcome } from './format.js';
import { linkTo } from './route.js';

/**
 * The first tab of a task's panel.
 * @param {Plan} plan
 * @param {Task} task
 * @param {TaskDetails} more
 * @param {(attempt: number) => void} showLog
 * @returns {Child[]}
 */
export function details(plan, task, more, showLog) {
  /** @type {(attempt: Attempt, i: number) => HTMLElement} */
  const attemptItem = (attempt, i) => h('li', '', mark(outcome(attempt)[0]), h('div', '',
    h('button', { className: 'link', title: 'Show its log', onclick: () => showLog(i + 1) }, `${i + 1}. ${outcome(attempt)[1]}`), ' ',
    h('span', 'muted', dotted(circumstances(attempt), ...(attempt.prompts ?? []))),
    attempt.detail && h('p', 'muted', attempt.detail)));
  /** @type {(status: string) => import('./api.js').State} */
  const stepState = (status) => (status === 'done' ? 'done' : status === 'in_progress' && task.state === 'running' ? 'running' : 'waiting');
  return [
    facts([
      ['Agent', dotted(task.agent, more.model)], ['Runner', task.runner], ['Cost', cost(task.usage)], ['Phase', task.phase?.toString()],
      ['Repository', more.repo], ['Branch', code(more.work_branch)], ['Merges into', code(more.merge_into)],
      ['Pull request', more.pull_request && webLink(more.pull_request.url, `#${more.pull_request.number}`)], ['Scope', code(more.scope?.join(', '))], ['Verify', code(more.verify?.join('\n'))],
      ['Evidence', dotted(more.evidence?.level, more.evidence?.agreed_by && `${more.evidence.agreed_by} agreed to the changed tests`)], ['Changed tests', code(more.evidence?.changed_tests.join('\n'))],
      ['Needs', taskLinks(plan.tasks.filter((other) => task.needs.includes(other.id)))],
      ['Needed by', taskLinks(plan.tasks.filter((other) => other.needs.includes(task.id)))],
    ]),
    more.instructions && h('section', '', h('h3', '', 'Instructions'), h('p', 'text', more.instructions.trim())),
    list('Acceptance criteria', 'bullets', more.acceptance_criteria?.map((text) => h('li', '', text))),
    list('Steps', 'marked', more.steps?.map((step) => h('li', { title: `${step.id}: ${step.status}` }, mark(stepState(step.status)), h('p', 'text', step.instruction.trim())))),
    list('Notes', 'bullets', more.ai_notes?.map((text) => h('li', 'text', text))),
    list('Answers', 'bullets', more.answers?.map(({ question, answer }) => h('li', 'text', question, '\n', h('b', '', answer)))),
    list('Messages', 'bullets', task.messages?.map((message) => h('li', '', h('p', 'text', message.text),
      h('p', 'muted', dotted(message.by, clockTime(message.at), message.status === 'pending' ? 'not read yet' : message.status))))),
    list('Attempts', 'marked', task.attempts.map(attemptItem)),
  ];
}

/** @type {(heading: string, style: string, items?: HTMLElement[]) => Child} */
const list = (heading, style, items) => items?.length && h('section', '', h('h3', '', heading), h('ul', style, ...items));

/** @type {(text?: string) => Child} */
const code = (text) => text && h('code', 'text', text);

/** @type {(tasks: Task[]) => Child} */
const taskLinks = (tasks) => tasks.length && h('div', 'links', ...tasks.map(({ id, state }) => h('a', { className: 'chip', href: linkTo({ task: id }) }, mark(state), id)));
