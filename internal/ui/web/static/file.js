/** @import {Diff, FileChange, Line, Patch} from './api.js' */
/** @import {Draft, Drafts} from './comments.js' */
import * as api from './api.js';
import { h, messageOf, sizeLabel } from './dom.js';
import { count, dotted } from './format.js';

/** A file with more changed lines is shown only on request. */
const mostLinesUnasked = 1500;
const [usualContext, wholeFile] = [3, 1_000_000];

/** One file of a diff. Its lines are fetched when it comes near the screen. */
export class FileView {
  #body = h('div', 'code');
  #context = usualContext;
  #diff;
  #file;
  #options;

  /**
   * @param {Diff} diff
   * @param {FileChange} file
   * @param {{split: boolean, drafts: Drafts, task?: string}} options Comments go to the task, and need one.
   */
  constructor(diff, file, options) {
    this.#diff = diff;
    this.#file = file;
    this.#options = options;
    const changed = file.added + file.removed;
    const whole = h('button', { className: 'link', onclick: (event) => this.#showWhole(event, whole) }, 'Whole file');
    this.element = h('details', { className: 'file', open: true },
      h('summary', '', h('code', '', file.old_path && h('span', 'muted', `${file.old_path} → `), file.path),
        h('span', 'muted', dotted(file.status !== 'modified' && file.status, file.mode && `mode ${file.old_mode} → ${file.mode}`)),
        changed > 0 && ['modified', 'renamed'].includes(file.status) && whole, changed > 0 && sizeLabel(file)),
      this.#body);

    if (file.binary) this.#say('This is a binary file.');
    else if (!changed) this.#say(file.status === 'added' || file.status === 'deleted' ? 'This file is empty.' : 'Its content is the same.');
    else if (changed > mostLinesUnasked) this.#say(`${count(changed, 'line')} changed. `, h('button', { onclick: () => this.#load() }, 'Show them'));
    else this.#loadWhenNear(changed);
  }

  /** @param {number} changed */
  #loadWhenNear(changed) {
    this.#body.style.minHeight = `${changed * 20}px`;
    const observer = new IntersectionObserver((entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      observer.disconnect();
      this.#load();
    }, { scrollMargin: '1000px' });
    observer.observe(this.element);
  }

  /** @type {(event: Event, button: HTMLElement) => void} */
  #showWhole(event, button) {
    event.preventDefault();
    this.#context = this.#context === wholeFile ? usualContext : wholeFile;
    button.textContent = this.#context === wholeFile ? 'Changes only' : 'Whole file';
    this.#load();
  }

  /** @param {(string | Node)[]} parts */
  #say(...parts) {
    this.#body.replaceChildren(h('p', 'placeholder', ...parts));
  }

  async #load() {
    try {
      const [patch, painter] = await Promise.all([api.patch(this.#diff, this.#file, this.#context), import('./highlight.js')]);
      if (patch.too_large) this.#say('This diff is too large for a page. bloom diff prints it.');
      else this.#show(patch, painter);
    } catch (error) {
      this.#say(messageOf(error));
    }
    this.#body.style.minHeight = '';
  }

  /** @type {(patch: Patch, painter: typeof import('./highlight.js')) => void} */
  #show(patch, { highlight, markChange, paint }) {
    // A file that is all new or all gone has nothing to put on the other side.
    const split = this.#options.split && !['added', 'deleted'].includes(this.#file.status);
    const drafts = this.#options.drafts.all().filter((draft) => draft.tip === this.#diff.tip && draft.path === this.#file.path);
    const rows = document.createDocumentFragment();
    for (const { heading, lines } of patch.hunks) {
      if ((lines[0].new ?? lines[0].old) !== 1) rows.append(h('div', 'hunk', heading || '⋯'));
      const tokens = highlight(this.#file.path, lines);
      const pairs = pairUp(lines);
      for (const [left, right] of pairs) {
        if (!left || !right || left === right) continue;
        const [before, after] = [tokens.get(left) ?? [], tokens.get(right) ?? []];
        tokens.set(left, markChange(before, after)).set(right, markChange(after, before));
      }
      const code = (/** @type {Line | undefined} */ line) => h('div', `text ${kindOf(line)}`,
        ...paint((line && tokens.get(line)) ?? []), line?.no_newline && h('span', { className: 'muted', title: 'No line break at the end of the file' }, ' ⊘'));
      for (const [left, right] of split ? pairs : lines.map((line) => [line, line])) {
        const row = h('div', split ? 'split' : 'unified');
        row.append(this.#number(row, left, left?.old), ...(split ? [code(left)] : []), this.#number(row, right, right?.new), code(right));
        rows.append(row, ...drafts.filter((draft) => draft.line === (draft.removed ? left?.old : right?.new)).map((draft) => this.#comment(draft)));
      }
    }
    this.#body.replaceChildren(rows);
  }

  /**
   * A line's number, which is also the button that comments on it.
   * @param {HTMLElement} row
   * @param {Line | undefined} line
   * @param {number | undefined} number
   */
  #number(row, line, number) {
    const { task } = this.#options;
    if (!line || !number || !task) return h('span', `number ${kindOf(line)}`, number && String(number));
    const onclick = () => {
      const comment = this.#comment({
        id: crypto.randomUUID(), task, tip: this.#diff.tip, path: this.#file.path, line: line.new ?? number, removed: !line.new, code: line.text.slice(0, 300), text: '',
      });
      row.after(comment);
      comment.querySelector('textarea')?.focus();
    };
    return h('button', { className: `number ${kindOf(line)}`, ariaLabel: `Comment on ${line.new ? 'line' : 'removed line'} ${line.new ?? number}`, onclick }, String(number));
  }

  /** @param {Draft} draft */
  #comment(draft) {
    const { drafts } = this.#options;
    const text = h('textarea', { value: draft.text, placeholder: 'What should change here?', ariaLabel: 'Comment', rows: 1 });
    text.oninput = () => drafts.save({ ...draft, text: text.value });
    const discard = () => {
      drafts.remove([draft]);
      element.remove();
    };
    const element = h('div', 'comment', text, h('p', 'muted', `A draft for ${draft.task}, sent with your review.`, h('button', { className: 'link', onclick: discard }, 'Discard')));
    return element;
  }
}

/** @param {Line | undefined} line */
const kindOf = (line) => (!line ? 'absent' : !line.old ? 'added' : !line.new ? 'removed' : '');

/**
 * Puts each removed line beside the added one that takes its place, and an unchanged line beside itself.
 * @param {Line[]} lines
 */
function pairUp(lines) {
  /** @type {(Line | undefined)[][]} */
  const pairs = [];
  let unpaired = 0;
  for (const line of lines) {
    if (!line.new) pairs.push([line, undefined]);
    else if (!line.old && unpaired < pairs.length) pairs[unpaired++][1] = line;
    else unpaired = pairs.push([line.old ? line : undefined, line]);
  }
  return pairs;
}
