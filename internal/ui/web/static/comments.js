// Comments on lines are drafts until they are sent together. They are kept in the browser, so a reload loses none.

/** @import {LineComment} from './api.js' */

/** @typedef {LineComment & {id: string, task: string, tip: string}} Draft */

export class Drafts extends EventTarget {
  #key;

  /** @param {string} planID */
  constructor(planID) {
    super();
    this.#key = `comments ${planID}`;
  }

  /** @returns {Draft[]} */
  all() {
    return JSON.parse(localStorage.getItem(this.#key) ?? '[]');
  }

  /** @param {string} task */
  on(task) {
    return this.all().filter((draft) => draft.task === task && draft.text.trim());
  }

  /** @param {Draft} draft */
  save(draft) {
    const all = this.all();
    const known = all.findIndex((other) => other.id === draft.id);
    this.#store(known < 0 ? [...all, draft] : all.with(known, draft));
  }

  /** @param {Draft[]} drafts */
  remove(drafts) {
    this.#store(this.all().filter((other) => !drafts.some((draft) => draft.id === other.id)));
  }

  /** @param {Draft[]} drafts */
  #store(drafts) {
    localStorage.setItem(this.#key, JSON.stringify(drafts));
    this.dispatchEvent(new Event('change'));
  }
}
