/** @import {Diff, FileChange, Line, Patch, Place} from './api.js' */
import * as api from './api.js';
import { Comment } from './comments.js';
import { h, messageOf, sizeLabel } from './dom.js';
import { count, dotted } from './format.js';

/** A file with more changed lines is shown only on request. */
const mostLinesUnasked = 1500;
const [usualContext, wholeFile] = [3, 1_000_000];
/** The browser lays out only the blocks of rows that are in sight, which keeps typing quick in a long file. */
const rowsInBlock = 100;

/** One file of a diff. Its lines are fetched when it comes near the screen. */
export class FileView {
  #body = h('div', 'code');
  /** Holds the comments whose lines are folded away or not loaded. */
  #aside = h('div', 'aside');
  /**
   * The rows by line: a new line's number, or the negative of an old one's.
   * @type {Map<number, HTMLElement>}
   */
  #rows = new Map();
  /** @type {Map<Comment, number>} */
  #comments = new Map();
  #context = usualContext;
  #diff;
  #file;
  #options;

  /**
   * @param {Diff} diff
   * @param {FileChange} file
   * @param {{split: boolean, takesComments: boolean}} options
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
      this.#aside, this.#body);

    if (file.binary) this.#say('This is a binary file.');
    else if (!changed) this.#say(file.status === 'added' || file.status === 'deleted' ? 'This file is empty.' : 'Its content is the same.');
    else if (changed > mostLinesUnasked) this.#say(`${count(changed, 'line')} changed. `, h('button', { onclick: () => this.#load() }, 'Show them'));
    else this.#loadWhenNear(changed);
  }

  /**
   * Shows a comment below its line, or else at the top of the file.
   * @type {(comment: Comment, at: Place) => void}
   */
  hold(comment, at) {
    this.#comments.set(comment, comment.draft.removed ? -at.line : at.line);
    comment.locate(at);
    this.#place(comment);
  }

  /** @param {Comment} comment */
  #place(comment) {
    const [{ element }, row] = [comment, this.#rows.get(this.#comments.get(comment) ?? 0)];
    // A box that is moved loses the focus, so one that is in its place stays.
    if (element.parentElement === (row?.parentElement ?? this.#aside)) return;
    const focused = element.contains(document.activeElement);
    if (row) row.after(element);
    else this.#aside.append(element);
    if (focused) element.querySelector('textarea')?.focus();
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
    this.#rows.clear();
    this.#setBody([h('p', 'placeholder', ...parts)]);
  }

  /** @param {HTMLElement[]} children */
  #setBody(children) {
    const held = [...this.#comments.keys()].filter(({ element }) => this.element.contains(element));
    const old = [...this.#body.children];
    this.#body.append(...children);
    for (const comment of held) this.#place(comment);
    for (const child of old) child.remove();
  }

  async #load() {
    try {
      const [patch, painter] = await Promise.all([api.patch(this.#diff, this.#file, this.#context), import('./highlight.js')]);
      if (patch.too_large) this.#say('This diff is too large for a page. bloom diff prints it.');
      else this.#show(patch, painter);
    } catch (error) {
      this.#say(`${messageOf(error)}. `, h('button', { onclick: () => this.#load() }, 'Try again'));
      addEventListener('reconnected', () => this.#rows.size || this.#load(), { once: true });
    }
    this.#body.style.minHeight = '';
  }

  /** @type {(patch: Patch, painter: typeof import('./highlight.js')) => void} */
  #show(patch, { highlight, markChange, paint }) {
    // A file that is all new or all gone has nothing to put on the other side.
    const split = this.#options.split && !['added', 'deleted'].includes(this.#file.status);
    /** @type {HTMLElement[]} */
    const rows = [];
    this.#rows.clear();
    for (const { heading, lines } of patch.hunks) {
      if ((lines[0].new ?? lines[0].old) !== 1) rows.push(h('div', 'hunk', heading || '⋯'));
      const tokens = highlight(this.#file.path, lines);
      const pairs = pairUp(lines);
      for (const [left, right] of pairs) {
        if (!left || !right || left === right) continue;
        const [before, after] = [tokens.get(left) ?? [], tokens.get(right) ?? []];
        tokens.set(left, markChange(before, after)).set(right, markChange(after, before));
      }
      const endsDiffer = new Set(lines.filter(kindOf).map(({ text }) => text.endsWith('\r'))).size > 1;
      const code = (/** @type {Line | undefined} */ line) => h('div', `text ${kindOf(line)}`,
        ...paint((line && tokens.get(line)) ?? []),
        endsDiffer && line?.text.endsWith('\r') && h('mark', { title: 'This line ends with a carriage return' }, 'CRLF'), line?.no_newline && h('span', { className: 'muted', title: 'No line break at the end of the file' }, ' ⊘'));
      for (const [left, right] of split ? pairs : lines.map((line) => [line, line])) {
        const row = h('div', split ? 'split' : 'unified');
        row.append(this.#number(left, left?.old), ...(split ? [code(left)] : []), this.#number(right, right?.new), code(right));
        rows.push(row);
        if (left?.old) this.#rows.set(-left.old, row);
        if (right?.new) this.#rows.set(right.new, row);
      }
    }
    this.#setBody(Array.from({ length: Math.ceil(rows.length / rowsInBlock) }, (_, i) => {
      const block = h('div', 'block', ...rows.slice(i * rowsInBlock, (i + 1) * rowsInBlock));
      block.style.containIntrinsicHeight = `auto ${block.childElementCount * 20}px`;
      return block;
    }));
  }

  /**
   * A line's number, which is also the button that comments on it.
   * @param {Line | undefined} line
   * @param {number | undefined} number
   */
  #number(line, number) {
    if (!line || !number || !this.#options.takesComments) return h('span', `number ${kindOf(line)}`, number && String(number));
    const onclick = () => {
      const [{ task = '', repo, base, tip }, at] = [this.#diff, { path: this.#file.path, line: line.new ?? number }];
      const comment = new Comment({ id: crypto.randomUUID(), task, repo, commit: line.new ? tip : base, ...at, removed: !line.new, code: line.text.slice(0, 300), text: '' });
      this.hold(comment, at);
      comment.element.querySelector('textarea')?.focus();
    };
    return h('button', { className: `number ${kindOf(line)}`, ariaLabel: `Comment on ${line.new ? 'line' : 'removed line'} ${line.new ?? number}`, onclick }, String(number));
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
