/** @import {Plan, Task} from './api.js' */
/** @import {Child} from './dom.js' */
import { act, retry } from './actions.js';
import * as api from './api.js';
import { details } from './details.js';
import { byId, clearKept, fill, h, keepText, mark, messageOf, textBox } from './dom.js';
import { dotted, hasAgent, outcome } from './format.js';
import { go, linkTo } from './route.js';

const tabs = /** @type {const} */ (['Details', 'Log', 'Prompt']);
const shownLines = 2000;
/** At this width the panel covers the view, as views.css has it. */
const narrow = matchMedia('(width < 760px)');

/** @type {typeof tabs[number]} */
let tab = 'Details';
/** @type {Panel | undefined} */
let open;
/**
 * What had the focus before the panel opened, and gets it back.
 * @type {Element | null}
 */
let opener = null;

/**
 * @param {Plan} plan
 * @param {string} id The task to show, or '' for none.
 */
export function showPanel(plan, id) {
  const task = plan.tasks.find((task) => task.id === id);
  const closing = open && !task;
  if (task && open?.id !== id) {
    if (!byId('panel').contains(document.activeElement)) opener = document.activeElement;
    open = new Panel(plan, task);
  }
  byId('panel').hidden = !task;
  if (task) open?.show(plan, task);
  else open = undefined;
  keepFocusInSight();
  if (!closing) return;
  // A link to the task may have been drawn anew since, as in the list of matches.
  const twin = [...document.querySelectorAll('main a')].find((link) => link.getAttribute('href') === opener?.getAttribute('href') && link.checkVisibility());
  const target = opener?.isConnected && opener !== document.body ? opener : (twin ?? byId('main'));
  if (target instanceof HTMLElement) target.focus({ preventScroll: true });
}

function keepFocusInSight() {
  const [main, covered] = [byId('main'), narrow.matches && open !== undefined];
  if (covered && !main.inert) byId('panel').focus();
  main.inert = covered;
}
narrow.onchange = keepFocusInSight;

/** One task's panel. Its parts are kept between updates, with their scroll positions and drafts. */
class Panel {
  #heading = h('div', 'heading');
  #tabs = h('div', 'tabs');
  #attempts = h('div', 'attempts');
  #body = h('div', { className: 'body', tabIndex: 0 });
  #follow = h('button', { className: 'follow primary', hidden: true }, 'Follow the end');
  #message = textBox('Message the agent');
  /** Says what a message will do, where that is not plain. */
  #effect = h('p', 'muted');
  #form = h('form', '', this.#effect, this.#message, h('button', '', 'Send'));
  #plan;
  #task;
  /** The attempt whose log is on show, or 0 for the latest. */
  #attempt = 0;
  /** Counts the changes of tab and attempt, so that a late reply is not shown in the wrong one. */
  #page = 0;
  #loading = false;
  #outdated = false;
  /** Where the log was last scrolled to. */
  #top = 0;

  /**
   * @param {Plan} plan
   * @param {Task} task
   */
  constructor(plan, task) {
    this.id = task.id;
    this.#plan = plan;
    this.#task = task;
    keepText(this.#message, `message ${plan.id} ${task.id}`);
    this.#form.onsubmit = (event) => {
      event.preventDefault();
      this.#send();
    };
    this.#body.append(loading());
    this.#body.onscroll = () => {
      const { scrollTop, scrollHeight, clientHeight } = this.#body;
      const [atEnd, paused] = [scrollHeight - scrollTop - clientHeight < 24, this.#paused()];
      // Only the reader scrolls up. The end also leaves the screen when the log's box shrinks.
      if (tab === 'Log' && (atEnd || scrollTop < this.#top)) this.#follow.hidden = atEnd;
      this.#top = scrollTop;
      if (paused && atEnd) this.#load();
    };
    new ResizeObserver(() => this.#keepAtEnd()).observe(this.#body);
    this.#follow.onclick = () => this.#body.scrollTo(0, this.#body.scrollHeight);
    byId('panel').replaceChildren(this.#heading, this.#tabs, this.#attempts, this.#body, this.#follow, this.#form);
  }

  show(plan = this.#plan, task = this.#task) {
    [this.#plan, this.#task] = [plan, task];
    fill(this.#heading,
      h('h2', '', task.title || task.id),
      h('button', { className: 'icon', ariaLabel: 'Close', title: 'Close (Esc)', onclick: () => go({ task: '' }) }, '×'),
      h('p', '', h('span', `badge ${task.state}`, mark(task.state), task.state), h('code', '', task.id), ...buttons(plan, task)),
      task.detail && h('p', 'muted detail', task.detail));
    fill(this.#tabs, ...tabs.map((name) => h('button', { ariaPressed: String(name === tab), onclick: () => this.#turnTo(name) }, name)),
      h('a', { href: linkTo({ view: 'review', task: task.id }) }, 'See its changes'));
    fill(this.#attempts, tab === 'Log' && task.attempts.length > 0 && this.#attemptChoice());
    this.#form.hidden = !task.agent || (task.state === 'done' && !this.#message.value);
    fill(this.#effect, task.state === 'done' ? 'It finished before you sent this. Send now asks for changes.' : task.message_warning);
    this.#load();
  }

  async #send() {
    const success = hasAgent(this.#task) || this.#task.message_warning ? `Sent to the agent of ${this.id}` : `No agent is working on ${this.id}. The next one gets your message.`;
    const text = this.#message.value;
    const deliver = () => (this.#task.state === 'done' ? api.amend(this.id, { text, comments: [], drafts: [] }) : api.interject(this.id, text));
    if (await act(`message ${this.id}`, deliver, ({ outcome }) => outcome ?? success)) clearKept(this.#message);
  }

  #attemptChoice() {
    const { attempts } = this.#task;
    const options = attempts.map((attempt, i) => new Option(`Attempt ${i + 1} of ${attempts.length}: ${outcome(attempt)[1]}`, String(i + 1)));
    const chosen = options[(this.#attempt || attempts.length) - 1] ?? options[0];
    chosen.defaultSelected = true;
    const choice = h('select', { ariaLabel: 'Attempt' }, ...options);
    choice.onchange = () => this.#turnTo('Log', Number(choice.value) % choice.length); // The last one follows later attempts too.
    return choice;
  }

  /** @param {typeof tab} name */
  #turnTo(name, attempt = 0) {
    [tab, this.#attempt, this.#loading, this.#follow.hidden] = [name, attempt, false, true];
    this.#page++;
    this.#body.replaceChildren(loading());
    this.show();
  }

  /** A log holds still once the reader has scrolled back from its end. */
  #paused() {
    return !this.#follow.hidden;
  }

  #keepAtEnd() {
    if (tab !== 'Log' || this.#paused()) return;
    this.#body.scrollTop = this.#body.scrollHeight;
    this.#top = this.#body.scrollTop;
  }

  /** Makes one request at a time, so that every reply is shown however slow it is. */
  async #load() {
    this.#outdated = this.#loading;
    if (this.#loading || this.#paused()) return;
    const page = this.#page;
    this.#loading = true;
    const content = await this.#content().catch((error) => [h('p', 'notice blocked', messageOf(error))]);
    if (page !== this.#page) return;
    this.#loading = false;
    if (this.#paused()) return;
    fill(this.#body, ...content);
    this.#keepAtEnd();
    if (this.#outdated && open === this) this.#load();
  }

  /** @returns {Promise<Child[]>} */
  async #content() {
    if (tab === 'Log') return this.#log();
    if (tab === 'Details') {
      const more = await api.task(this.id);
      return details(this.#plan, this.#task, more, (attempt) => this.#turnTo('Log', attempt));
    }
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
    const log = await api.log(this.id, this.#attempt || attempts);
    if (!log.found) return [h('p', 'empty', 'This clone has no output of that attempt. Output stays where the attempt ran.')];
    /** @type {(line: string) => string} */
    const kind = (line) => (line.startsWith('> ') ? 'tool' : line.startsWith('! ') ? 'error' : line.startsWith('    ') ? 'muted' : '');
    const lines = log.text.trimEnd().split('\n');
    return [
      (log.truncated || lines.length > shownLines) && h('p', 'muted', 'This is the end of the log. bloom logs has the rest.'),
      ...lines.slice(-shownLines).map((line) => h('div', `line ${kind(line)}`, line || ' ')),
    ];
  }
}

const loading = () => h('p', 'empty', 'Loading…');

/**
 * What can be done to a task in its state.
 * @param {Plan} plan
 * @param {Task} task
 * @returns {Child[]}
 */
function buttons(plan, { id, state, needs_approval }) {
  const stop = () => confirm(`Stop ${id}? Its work so far is kept.`) && act(`steer ${id}`, () => api.steer(id, 'stop'), `Stopped ${id}`);
  if (needs_approval) return [h('button', { className: 'primary', onclick: () => go({ view: 'review' }) }, 'Review')];
  if (state === 'blocked') return [h('button', { onclick: () => retry(id, plan.id) }, 'Retry')];
  return [state !== 'done' && state !== 'dropped' && h('button', { onclick: stop }, 'Stop')];
}
