// Comments on lines are drafts until they are sent together. Bloom keeps them in the clone, and each has one box on the page.

/** @import {Draft, Place, Plan, Remarks} from './api.js' */
import * as api from './api.js';
import { fill, h, messageOf } from './dom.js';

const saveAfterMilliseconds = 300;

/** @type {Set<Comment>} */
const comments = new Set();

/** Tells of a comment that has been begun, saved, emptied or sent. */
export const changes = new EventTarget();

export class Comment {
  #box = h('textarea', { placeholder: 'What should change here?', ariaLabel: 'Comment', rows: 1 });
  #where = h('p', 'where');
  #status = h('span');
  /** The text that Bloom has. */
  #saved;
  #saving = Promise.resolve();
  #timer = 0;
  /** When it last changed here. What Bloom was asked for before then is older. */
  #touched = 0;
  /** @type {Place | undefined} */
  #at;

  /** @param {Draft} draft */
  constructor(draft) {
    this.draft = draft;
    this.#saved = this.#box.value = draft.text;
    this.#box.oninput = () => this.#edit(this.#box.value);
    this.#box.onblur = () => this.save();
    this.element = h('div', 'comment', this.#where, this.#box, h('p', 'muted', this.#status, h('button', { className: 'link', onclick: () => this.#discard() }, 'Discard')));
    this.#report('');
    comments.add(this);
  }

  get unsaved() {
    return this.draft.text !== this.#saved;
  }

  /** The task that it is for. One of a later round is another task, even if it has the same id. */
  get task() {
    return this.draft.round_ended ? '' : this.draft.task;
  }

  /** The comment as an agent gets it, with the line where that is now. */
  get sent() {
    const { path, line, removed, code, text } = this.draft;
    return { path, line, ...this.#at, removed, code, text };
  }

  /**
   * Says where its line is, for when it does not stand below that.
   * @param {Place | undefined} at
   */
  locate(at) {
    this.#at = at;
    fill(this.#where, h('code', '', `${this.sent.path}:${this.sent.line}`), !at && h('span', 'badge asking', 'outdated'), h('code', 'muted text', this.draft.code.trim()));
  }

  /** @param {Plan} plan */
  checkTask({ tasks }) {
    const { task, round_ended } = this.draft;
    if (this.unsaved) return;
    if (round_ended) fill(this.#status, `${task} was a task of an earlier round, so this cannot be sent.`);
    else if (task && !tasks.some(({ id }) => id === task)) fill(this.#status, `${task} has left the plan, so this cannot be sent.`);
    else this.#report('');
  }

  /** @param {string} problem */
  #report(problem) {
    // On the plan's diff, Bloom finds a comment's task when it first saves the comment.
    fill(this.#status, problem ? h('b', 'minus', `Not saved: ${problem}`) : `A draft for ${this.draft.task || 'the author of this line'}, sent with your review.`);
  }

  /** @param {string} text */
  #edit(text) {
    const wasEmpty = !this.draft.text.trim();
    [this.draft.text, this.#touched] = [text, performance.now()];
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.save(), saveAfterMilliseconds);
    if (wasEmpty !== !text.trim()) changes.dispatchEvent(new Event('change'));
  }

  #discard() {
    this.element.closest('.file')?.querySelector('summary')?.focus({ preventScroll: true });
    this.#edit((this.#box.value = ''));
    this.element.remove();
    this.save();
  }

  /** Saves one text at a time, and tries again until Bloom has it. */
  save() {
    clearTimeout(this.#timer);
    return (this.#saving = this.#saving.then(async () => {
      if (!this.unsaved) return;
      try {
        const { id, task, text } = await api.saveDraft({ ...this.draft }, this.#saved);
        [this.draft.id, this.draft.task, this.#saved, this.#touched] = [id, task, text, performance.now()];
        this.#report('');
        changes.dispatchEvent(new Event('change'));
      } catch (error) {
        this.#report(messageOf(error));
        this.#timer = setTimeout(() => this.save(), 2000);
      }
    }));
  }

  /**
   * Takes the text that Bloom had at a time, unless the one here is newer. It is empty once the draft is sent or discarded.
   * @param {string} text
   */
  take(text, asked = performance.now()) {
    if (this.unsaved || this.#touched > asked || text === this.#saved) return;
    this.#saved = this.draft.text = this.#box.value = text;
    this.#touched = asked;
    if (!text) this.element.remove();
  }
}

/** The comments that have text, or whose box is open. */
export const open = () => [...comments].filter((comment) => comment.draft.text || comment.element.isConnected);

/** @param {string} task */
export const on = (task) => [...comments].filter((comment) => comment.task === task && comment.draft.text.trim());

/**
 * Brings the boxes up to date with what Bloom had at a time.
 * @type {(drafts: Draft[], asked: number) => void}
 */
export function takeAll(drafts, asked) {
  for (const comment of comments) {
    const stored = drafts.find(({ id }) => id === comment.draft.id);
    comment.draft.round_ended = stored?.round_ended;
    comment.take(stored?.text ?? '', asked);
  }
  for (const draft of drafts) if (![...comments].some((comment) => comment.draft.id === draft.id)) new Comment({ ...draft, at: undefined });
}

export const saveAll = () => Promise.all([...comments].map((comment) => comment.save()));

/** @type {(text: string, chosen: Comment[]) => Remarks} */
export const remarks = (text, chosen) => ({ text, comments: chosen.map(({ sent }) => sent), drafts: chosen.filter(({ unsaved }) => !unsaved).map(({ draft }) => draft.id) });

/** @param {Comment[]} sent */
export function markSent(sent) {
  for (const comment of sent) comment.take('');
  changes.dispatchEvent(new Event('change'));
}

addEventListener('beforeunload', (event) => {
  saveAll();
  if (document.querySelector('.comment .minus')) event.preventDefault();
});
