/** @import {Plan, State, Task} from './api.js' */
import { states } from './api.js';
import { byId, fill, h, mark } from './dom.js';
import { linkTo } from './route.js';

/** The search box and the buttons that pick states. */
export class Filter {
  #search = /** @type {HTMLInputElement} */ (byId('search'));
  /** @type {Set<State>} */
  #picked = new Set();
  /** @type {Task[]} */
  #matching = [];
  #next = 0;
  #onChange;

  /**
   * @param {() => void} onChange
   * @param {(task: Task) => void} onFound Enter steps through the matches.
   */
  constructor(onChange, onFound) {
    this.#onChange = onChange;
    this.#search.oninput = () => {
      this.#next = 0;
      onChange();
    };
    this.#search.onkeydown = ({ key }) => {
      if (key === 'Enter' && this.#matching.length) onFound(this.#matching[this.#next++ % this.#matching.length]);
      if (key === 'Escape' && !this.#search.value) this.#search.blur();
    };
    for (const part of [this.#search, byId('results')]) part.addEventListener('keydown', (event) => this.#step(event));
  }

  /**
   * The arrows move between the search box and its results.
   * @param {KeyboardEvent} event
   */
  #step(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || byId('results').hidden) return;
    event.preventDefault();
    const stops = [this.#search, ...byId('results').querySelectorAll('a')];
    stops[stops.findIndex((stop) => stop === event.target) + step]?.focus();
  }

  /**
   * Returns the plan's tasks that match.
   * @param {Plan} plan
   * @param {string} selected
   * @param {boolean} listed Whether to list them too, for a view in which most would be out of sight.
   */
  apply(plan, selected, listed) {
    const words = this.#search.value.toLowerCase().split(/\s+/).filter(Boolean);
    this.#matching = plan.tasks.filter((task) => {
      const text = `${task.id} ${task.title} ${task.agent ?? ''}`.toLowerCase();
      return (!this.#picked.size || this.#picked.has(task.state)) && words.every((word) => text.includes(word));
    });
    fill(byId('filters'), ...states.map((state) => this.#button(state, plan.tasks.filter((task) => task.state === state).length)));
    const filtering = words.length > 0 || this.#picked.size > 0;
    fill(byId('matches'), filtering && `${this.#matching.length} of ${plan.tasks.length}`);
    byId('results').hidden = !(filtering && listed);
    if (filtering && listed) fill(byId('results'), ...this.#matching.map((task) => result(task, selected)), !this.#matching.length && h('p', 'empty', 'No task matches.'));
    return this.#matching;
  }

  /**
   * @param {State} state
   * @param {number} count
   */
  #button(state, count) {
    const picked = this.#picked.has(state);
    const onclick = () => {
      if (!this.#picked.delete(state)) this.#picked.add(state);
      this.#onChange();
    };
    return h('button', { className: `chip ${state}`, ariaPressed: String(picked), hidden: !count && !picked, onclick },
      mark(state), state, h('b', '', String(count)));
  }
}

/** @type {(task: Task, selected: string) => HTMLElement} */
const result = (task, selected) => h('a', { href: linkTo({ task: task.id }), ariaCurrent: String(task.id === selected) },
  mark(task.state), h('span', '', task.title || task.id), task.title && h('code', 'muted', task.id));
