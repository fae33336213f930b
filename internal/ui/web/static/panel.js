/** @import {Plan, Task} from './api.js' */
import * as api from './api.js';
import { details } from './details.js';
import { announce, byId, fill, h, mark, messageOf } from './dom.js';
import { dotted } from './format.js';
import { go } from './route.js';

const tabs = /** @type {const} */ (['Details', 'Log', 'Prompt']);
/** @type {typeof tabs[number]} */
let tab = 'Details';
/** @type {Panel | undefined} */
let open;

/**
 * @param {Plan} plan
 * @param {string} id The task to show, or '' for none.
 */
export function showPanel(plan, id) {
  const task = plan.tasks.find((task) => task.id === id);
  byId('panel').hidden = !task;
  if (!task) return void (open = undefined);
  if (open?.id !== id) open = new Panel(plan, task);
  open.show(plan, task);
}

/** One task's panel. Its parts are kept between updates, with their scroll positions and drafts. */
class Panel {
  #heading = h('div', 'heading');
  #tabs = h('div', 'tabs');
  #body = h('div', { className: 'body', tabIndex: 0 });
  #message = h('input', { placeholder: 'Message the agent', ariaLabel: 'Message the agent', required: true });
  #form = h('form', '', this.#message, h('button', '', 'Send'));
  #plan;
  #task;
  /** The attempt whose log is on show, or 0 for the latest. */
  #attempt = 0;
  #requests = 0;

  /**
   * @param {Plan} plan
   * @param {Task} task
   */
  constructor(plan, task) {
    this.id = task.id;
    this.#plan = plan;
    this.#task = task;
    this.#form.onsubmit = async (event) => {
      event.preventDefault();
      if (await announce(api.interject(this.id, this.#message.value).then(() => `Sent to the agent of ${this.id}`))) this.#message.value = '';
    };
    byId('panel').replaceChildren(this.#heading, this.#tabs, this.#body, this.#form);
  }

  show(plan = this.#plan, task = this.#task) {
    [this.#plan, this.#task] = [plan, task];
    const stop = () => confirm(`Stop ${task.id}? Its work so far is kept.`) && announce(api.steer(task.id, 'stop').then(() => `Stopped ${task.id}`));
    const retry = () => announce(api.steer(task.id, 'retry').then(() => `${task.id} is ready again`));
    fill(this.#heading,
      h('h2', '', task.title || task.id),
      h('button', { className: 'icon', ariaLabel: 'Close', title: 'Close (Esc)', onclick: () => go({ task: '' }) }, '×'),
      h('p', '', h('span', `badge ${task.state}`, mark(task.state), task.state), h('code', '', task.id),
        task.runner && h('button', { onclick: stop }, 'Stop'), task.state === 'blocked' && h('button', { onclick: retry }, 'Retry')),
      task.detail && h('p', 'muted detail', task.detail));
    fill(this.#tabs, ...tabs.map((name) => h('button', { ariaPressed: String(name === tab), onclick: () => this.#turnTo(name) }, name)));
    this.#form.hidden = task.state === 'done' || !task.agent;
    this.#load();
  }

  /** @param {typeof tab} name */
  #turnTo(name, attempt = 0) {
    [tab, this.#attempt] = [name, attempt];
    this.#body.replaceChildren();
    this.show();
  }

  async #load() {
    const request = ++this.#requests;
    const content = await this.#content().catch((error) => [h('p', 'notice blocked', messageOf(error))]);
    if (request !== this.#requests) return;
    const body = this.#body;
    const following = tab === 'Log' && body.scrollHeight - body.scrollTop - body.clientHeight < 24;
    fill(body, ...content);
    if (following) body.scrollTop = body.scrollHeight;
  }

  async #content() {
    if (tab === 'Details') return details(this.#plan, this.#task, await api.task(this.id), (attempt) => this.#turnTo('Log', attempt));
    if (tab === 'Log') return this.#log();
    if (!this.#task.agent) return [h('p', 'empty', 'A checkpoint asks a person, and has no prompt.')];
    const prompt = await api.compiledPrompt(this.id);
    return [
      h('p', 'muted', dotted(`What ${prompt.agent} would be sent now`, ...prompt.prompts)),
      prompt.unset.length > 0 && h('p', 'notice asking', `No value for ${prompt.unset.join(', ')}`),
      h('pre', '', prompt.text),
    ];
  }

  async #log() {
    const attempts = this.#task.attempts.length;
    if (!attempts) return [h('p', 'empty', 'This task has not run yet.')];
    const attempt = this.#attempt || attempts;
    const log = await api.log(this.id, attempt);
    if (!log.found) return [h('p', 'empty', 'This clone has no output of that attempt. Output stays where the attempt ran.')];
    /** @type {(line: string) => string} */
    const kind = (line) => (line.startsWith('> ') ? 'tool' : line.startsWith('! ') ? 'error' : line.startsWith('    ') ? 'muted' : '');
    const lines = log.text.trimEnd().split('\n');
    const shown = lines.slice(-2000);
    return [
      h('p', 'muted', dotted(`Attempt ${attempt} of ${attempts}`, (log.truncated || shown.length < lines.length) && 'the end only; bloom logs has the rest')),
      ...shown.map((line) => h('div', `line ${kind(line)}`, line || ' ')),
    ];
  }
}
