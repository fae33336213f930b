/** @import {Diff, FileChange, Plan, Summary} from './api.js' */
/** @import {Child} from './dom.js' */
import * as api from './api.js';
import { Drafts } from './comments.js';
import { byId, fill, h, mark, messageOf, sizeLabel } from './dom.js';
import { FileView } from './file.js';
import { count } from './format.js';
import { go } from './route.js';
import { amend, reject, shipButton } from './verdicts.js';

/** @type {Review | undefined} */
let current;

/**
 * @param {Plan} plan
 * @param {string} id The task whose change to show, or '' for the plan's.
 */
export function showReview(plan, id) {
  if (current?.id !== id) current = new Review(plan, id);
  current.show(plan);
}

/** The changes of a task or of the plan: a tree of their files, and each file's diff. */
class Review {
  #plan;
  #drafts;
  /** @type {Summary | undefined} */
  #summary;
  /** @type {Diff[] | undefined} */
  #diffs;
  /**
   * Work that has arrived since. It does not replace what the person is reading until they ask.
   * @type {Diff[] | undefined}
   */
  #newer;
  #revision = '';
  #loading = false;

  /**
   * @param {Plan} plan
   * @param {string} id
   */
  constructor(plan, id) {
    this.id = id;
    this.#plan = plan;
    this.#drafts = new Drafts(plan.id);
    this.#drafts.addEventListener('change', () => this.#showBar());
    byId('review-bar').replaceChildren();
    byId('tree').replaceChildren();
    byId('files').replaceChildren(h('p', 'empty', 'Loading…'));
  }

  /** @param {Plan} plan */
  async show(plan) {
    this.#plan = plan;
    this.#showBar();
    if (this.#loading || plan.revision === this.#revision) return;
    [this.#loading, this.#revision] = [true, plan.revision];
    try {
      const [diffs, summary] = await Promise.all([api.diffs(this.id), api.summary()]);
      if (current !== this) return;
      this.#summary = summary;
      this.#newer = commitsOf(diffs) === commitsOf(this.#diffs ?? []) ? undefined : diffs;
      if (!this.#diffs?.length || !diffs.length) this.#showFiles(diffs);
    } catch (error) {
      if (current === this) fill(byId('files'), h('p', 'notice blocked', messageOf(error)));
      this.#diffs = undefined;
    }
    this.#loading = false;
    if (current === this) this.show(this.#plan);
  }

  #showBar() {
    const task = this.#plan.tasks.find((task) => task.id === this.id);
    const subjects = [new Option('The whole plan', ''), ...this.#plan.tasks.map(({ id, title }) => new Option(title || id, id, id === this.id, id === this.id))];
    const choice = h('select', { ariaLabel: 'Whose changes', onchange: () => go({ task: choice.value }) }, ...subjects);
    const files = this.#diffs?.flatMap((diff) => diff.files) ?? [];
    const sum = (/** @type {'added' | 'removed'} */ key) => files.reduce((total, file) => total + file[key], 0);
    const layout = (/** @type {string} */ name) => h('button', { ariaPressed: String(isSplit() === (name === 'Split')), onclick: () => this.#layOut(name) }, name);
    fill(byId('review-bar'), choice,
      h('p', 'about', task && h('span', `badge ${task.state}`, mark(task.state), task.state),
        files.length > 0 && h('span', 'muted', count(files.length, 'file')), files.length > 0 && sizeLabel({ added: sum('added'), removed: sum('removed') }),
        this.#newer && h('button', { className: 'chip asking', onclick: () => this.#showFiles(this.#newer ?? []) }, 'Show newer work')),
      h('div', { className: 'segments', role: 'group', ariaLabel: 'Layout' }, layout('Unified'), layout('Split')),
      h('p', 'buttons', ...this.#buttons()));
  }

  /** @returns {Child[]} */
  #buttons() {
    const single = this.#plan.tasks.some((task) => task.id === this.id && task.agent);
    const commented = this.#plan.tasks.map((task) => task.id).filter((id) => this.#drafts.on(id).length);
    const tasks = single ? [this.id] : commented;
    const comments = tasks.flatMap((id) => this.#drafts.on(id)).length;
    const onclick = () => amend(single ? [this.id] : this.#plan.tasks.map((task) => task.id).filter((id) => this.#drafts.on(id).length), this.#drafts);
    return [
      single && Boolean(this.#diffs?.length) && h('button', { onclick: () => reject(this.id, this.#drafts) }, 'Reject…'),
      tasks.length > 0 && h('button', { className: comments ? 'primary' : '', onclick }, comments ? `Send ${count(comments, 'comment')}` : 'Ask for changes…'),
      !this.id && !comments && shipButton(this.#plan, this.#summary?.branches ?? []),
    ];
  }

  /** @param {string} layout */
  #layOut(layout) {
    localStorage.setItem('layout', layout);
    this.#showFiles(this.#diffs ?? []);
  }

  /** @param {Diff[]} diffs */
  #showFiles(diffs) {
    if (diffs !== this.#diffs) this.#newer = undefined;
    this.#diffs = diffs;
    const about = this.#summary?.tasks.find((task) => task.id === this.id);
    const [tree, files] = [h('div'), h('div', '',
      about?.summary && h('p', 'text lead', about.summary), ...(about?.warnings ?? []).map((text) => h('p', 'notice asking text', text)),
      !diffs.length && h('p', 'empty', this.id ? 'This task has changed nothing.' : 'The plan has nothing that the default branch lacks.'))];
    for (const diff of diffs) {
      const name = [diff.task ?? diff.branch, diff.repo].filter(Boolean).join(' in ');
      const root = folder();
      if (diffs.length > 1) files.append(h('h3', '', name));
      for (const file of diff.files) {
        const { element } = new FileView(diff, file, { split: isSplit(), drafts: this.#drafts, task: diff.task ?? this.#authorOf(diff, file) });
        files.append(element);
        addFile(root, file, element);
      }
      tree.append(h('h3', '', name), treeOf(root));
    }
    byId('tree').replaceChildren(tree);
    byId('files').replaceChildren(files);
    this.#showBar();
  }

  /**
   * The task that a comment on the plan's diff goes to: the last to have changed that file.
   * @type {(diff: Diff, file: FileChange) => string | undefined}
   */
  #authorOf(diff, file) {
    const ended = new Map(this.#plan.tasks.map((task) => [task.id, Date.parse(task.attempts.at(-1)?.ended_at ?? '') || 0]));
    return this.#summary?.tasks.filter((task) => task.state === 'done' && task.repo === diff.repo && task.paths?.includes(file.path))
      .sort((a, b) => (ended.get(a.id) ?? 0) - (ended.get(b.id) ?? 0)).at(-1)?.id;
  }
}

const isSplit = () => localStorage.getItem('layout') === 'Split';

/** @param {Diff[]} diffs */
const commitsOf = (diffs) => diffs.map((diff) => diff.base + diff.tip).join();

/** @typedef {{folders: Map<string, Folder>, files: HTMLElement[]}} Folder */

/** @returns {Folder} */
const folder = () => ({ folders: new Map(), files: [] });

/** @type {(root: Folder, file: FileChange, view: HTMLElement) => void} */
function addFile(root, file, view) {
  const names = file.path.split('/');
  let parent = root;
  for (const name of names.slice(0, -1)) {
    const child = parent.folders.get(name) ?? folder();
    parent.folders.set(name, child);
    parent = child;
  }
  parent.files.push(h('button', { title: `${file.path}, ${file.status}`, onclick: () => view.scrollIntoView() },
    h('i', { className: `is-${file.status}`, ariaHidden: 'true' }, file.status[0].toUpperCase()), h('span', '', names.at(-1))));
}

/**
 * A folder that holds just one other shares a row with it.
 * @param {Folder} parent
 * @returns {HTMLElement}
 */
function treeOf(parent) {
  const folders = [...parent.folders].map(([name, child]) => {
    while (child.folders.size === 1 && !child.files.length) {
      const [[innerName, inner]] = child.folders;
      [name, child] = [`${name}/${innerName}`, inner];
    }
    return h('details', { open: true }, h('summary', '', name), treeOf(child));
  });
  return h('div', 'folder', ...folders, ...parent.files);
}
