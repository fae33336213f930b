/** @import {Diff, FileChange, Plan, Summary, TaskSummary} from './api.js' */
/** @import {Child} from './dom.js' */
import * as api from './api.js';
import * as comments from './comments.js';
import { byId, fill, h, mark, messageOf, sizeLabel } from './dom.js';
import { FileView } from './file.js';
import { count, dotted } from './format.js';
import { go } from './route.js';
import { amend, approve, reject, shipButton } from './verdicts.js';

/** @type {Review | undefined} */
let current;
comments.changes.addEventListener('change', () => current?.showBar());

/**
 * The file that was chosen in the tree. It is kept at the top while diffs load, until the reader moves on.
 * @type {HTMLElement | undefined}
 */
let pinned;
const sizes = new ResizeObserver(() => pinned?.scrollIntoView());
for (const type of ['wheel', 'pointerdown', 'keydown', 'focusin']) addEventListener(type, () => (pinned = undefined), { capture: true, passive: true });

/**
 * @param {Plan} plan
 * @param {string} id The task whose change to show, or '' for the plan's.
 * @param {string} drafts Text that changes with the unsent comments.
 */
export function showReview(plan, id, drafts) {
  if (current?.id !== id) current = new Review(plan, id);
  current.show(plan, drafts);
}

/** @typedef {{diffs: Diff[], summary: Summary, commit: string}} Work The diffs are at least as new as the task's sealed commit. */

/** The changes of a task or of the plan: a tree of their files, and each file's diff. */
class Review {
  #plan;
  #drafts = '';
  /** @type {Work | undefined} */
  #work;
  /**
   * Work that has arrived since. It does not replace what the person is reading until they ask.
   * @type {Work | undefined}
   */
  #newer;
  /** @type {{diff: Diff, file: FileChange, view: FileView}[]} */
  #files = [];
  /** Counts the times that the files were drawn. */
  #drawn = 0;
  #problem = h('p', { className: 'notice blocked', hidden: true });
  #about = h('div', 'lead-in');
  /** Holds the comments whose lines no file here has. */
  #strays = h('div', 'strays aside');
  #refreshWork = api.refresher(() => this.#loadWork());
  #refreshComments = api.refresher(() => this.#loadComments());

  /**
   * @param {Plan} plan
   * @param {string} id
   */
  constructor(plan, id) {
    this.id = id;
    this.#plan = plan;
    byId('review-bar').replaceChildren();
    byId('tree').replaceChildren();
    byId('files').replaceChildren(h('div', '', this.#problem, h('p', 'empty', 'Loading…')));
  }

  get #task() {
    return this.#plan.tasks.find((task) => task.id === this.id);
  }

  show(plan = this.#plan, drafts = this.#drafts) {
    [this.#plan, this.#drafts] = [plan, drafts];
    this.showBar();
    for (const comment of comments.open()) comment.checkTask(plan);
    if (this.id && !this.#task) return fill(byId('files'));
    // An agent commits without any change to the plan.
    this.#refreshWork(plan.revision, this.#task?.state === 'running' || !this.#problem.hidden ? 3000 : 60_000);
    if (this.#work) this.#refreshComments(`${drafts} ${this.#drawn}`, 10_000);
  }

  /** @param {unknown} error */
  #complain(error) {
    Object.assign(this.#problem, { textContent: error ? `This may be out of date: ${messageOf(error)}` : '', hidden: !error });
  }

  async #loadWork() {
    const commit = this.#task?.commit ?? '';
    try {
      const [all, summary] = await Promise.all([api.diffs(this.id), api.summary()]);
      if (current !== this) return;
      // After a squash, git still finds a difference between a branch and the one that has all of its work.
      const diffs = all.filter((diff) => !summary.branches.some((branch) => branch.shipped && branch.name === diff.branch && branch.repo === diff.repo));
      const [work, shown] = [{ diffs, summary, commit }, this.#work?.diffs];
      this.#complain(undefined);
      if (shown && commitsOf(diffs) === commitsOf(shown)) {
        // Sealed work that has gone back to its agent keeps its commit and evidence for as long as it is on show.
        if (commit || !this.#work?.commit) this.#setWork({ ...work, diffs: shown });
      } else if (shown?.length && diffs.length) this.#newer = work;
      else this.#showFiles(work);
      this.showBar();
    } catch (error) {
      this.#complain(error);
    }
  }

  /** Puts each of the comments that belong here below its line, wherever that has moved. */
  async #loadComments() {
    const [diffs, drawn, asked] = [this.#work?.diffs ?? [], this.#drawn, performance.now()];
    const lists = await Promise.all([...diffs.map(api.drafts), api.drafts()]).catch((error) => this.#complain(error));
    if (!lists || current !== this || drawn !== this.#drawn) return;
    comments.takeAll(lists[0], asked);
    for (const comment of comments.open()) {
      const [{ id }, task] = [comment.draft, comment.task];
      comment.checkTask(this.#plan);
      if (!this.#covers(task) || (comment.element.isConnected && !lists[0].some((draft) => draft.id === id))) continue;
      // The last list has no diff. It knows the lines of work that has been shipped or has yet to land.
      const places = lists.map((list, i) => ((diffs[i]?.task ?? task) === task ? list.find((draft) => draft.id === id)?.at : undefined));
      const home = this.#files.find(({ diff, file }) => file.path === places[diffs.indexOf(diff)]?.path);
      const at = home ? places[diffs.indexOf(home.diff)] : places.find(Boolean);
      if (home && at) home.view.hold(comment, at);
      else {
        comment.locate(at);
        if (comment.element.parentElement !== this.#strays) this.#strays.append(comment.element);
      }
    }
    this.showBar();
  }

  /** @param {string} task */
  #covers(task) {
    return !this.id || task === this.id || Boolean(this.#work?.diffs.some((diff) => (diff.task ?? task) === task));
  }

  showBar() {
    const task = this.#task;
    const subjects = [new Option('The whole plan', ''), ...this.#plan.tasks.map(({ id, title }) => new Option(title || id, id, id === this.id, id === this.id))];
    const choice = h('select', { ariaLabel: 'Whose changes', onchange: () => go({ task: choice.value }) }, ...subjects);
    const sum = (/** @type {'added' | 'removed'} */ key) => this.#files.reduce((total, { file }) => total + file[key], 0);
    const layout = (/** @type {string} */ name) => h('button', { ariaPressed: String(isSplit() === (name === 'Split')), onclick: () => this.#layOut(name) }, name);
    const files = this.#files.length;
    fill(byId('review-bar'), choice,
      h('p', 'about', task && h('span', `badge ${task.state}`, mark(task.state), task.state),
        files > 0 && h('span', 'muted', count(files, 'file')), files > 0 && sizeLabel({ added: sum('added'), removed: sum('removed') }),
        this.#newer && h('button', { className: 'chip asking', onclick: () => this.#newer && this.#showFiles(this.#newer) }, 'Show newer work')),
      h('div', { className: 'segments', role: 'group', ariaLabel: 'Layout' }, layout('Unified'), layout('Split')),
      h('p', 'buttons', ...this.#buttons()));
  }

  /** The tasks that a request for changes would go to. */
  #addressed() {
    const commented = this.#plan.tasks.map(({ id }) => id).filter((id) => this.#covers(id) && comments.on(id).length);
    return commented.length || !this.#task?.agent ? commented : [this.id];
  }

  /** @returns {Child[]} */
  #buttons() {
    const [task, work, tasks] = [this.#task, this.#work, this.#addressed()];
    const unsent = tasks.flatMap(comments.on).length;
    // The page keeps a button that looks the same, so each reads what is on show when it is pressed.
    const approveWhatIsShown = () => this.#task && this.#work && approve(this.#task, this.#work.commit, this.#work.summary);
    return [
      task?.agent && (task.needs_approval || this.#files.length > 0) && h('button', { onclick: () => reject(this.id) }, 'Reject…'),
      tasks.length > 0 && h('button', { className: unsent ? 'primary' : '', onclick: () => amend(this.#addressed()) }, unsent ? `Send ${count(unsent, 'comment')}` : 'Ask for changes…'),
      task?.needs_approval && work?.commit && h('button', { className: unsent ? '' : 'primary', onclick: approveWhatIsShown }, 'Approve…'),
      !this.id && shipButton(work?.summary.branches ?? [], !unsent),
    ];
  }

  /** @param {string} layout */
  #layOut(layout) {
    localStorage.setItem('layout', layout);
    const newer = this.#newer;
    if (this.#work) this.#showFiles(this.#work);
    this.#newer = newer;
    this.showBar();
  }

  /**
   * Shows what is known about the work, and returns the tasks that it is from.
   * @param {Work} work
   */
  #setWork(work) {
    [this.#work, this.#newer] = [work, undefined];
    const own = work.summary.tasks.find((task) => task.id === this.id);
    const tasks = work.summary.tasks.filter(({ id, state, shipped }) => work.diffs.some((diff) => (diff.task ? diff.task === id : state === 'done' && !shipped)));
    fill(this.#about, own?.summary && h('p', 'text lead', own.summary),
      own?.state === 'running' && h('p', 'notice running', 'It is still running. This is what it has committed so far.'),
      ...tasks.filter(({ evidence }) => evidence?.changed_tests.length).map(changedTests), evidenceOf(tasks),
      ...(own?.warnings ?? []).map((text) => h('p', 'notice asking text', text)));
    return tasks;
  }

  /** @param {Work} work */
  #showFiles(work) {
    const { diffs } = work;
    const tests = new Set(this.#setWork(work).flatMap((task) => task.evidence?.changed_tests ?? []));
    const [tree, files] = [h('div'), h('div', '', this.#problem, this.#about, this.#strays,
      !diffs.length && h('p', 'empty', this.id ? 'This task has changed nothing.' : 'The plan has nothing that the default branch lacks.'))];
    this.#files = [];
    // A phone has no room for the tree, so review.css shows this menu in its place.
    const menu = h('select', { ariaLabel: 'Go to a file', hidden: !diffs.length }, new Option('Go to a file…'));
    menu.onchange = () => {
      (pinned = this.#files[menu.selectedIndex - 1].view.element).scrollIntoView();
      menu.selectedIndex = 0;
    };
    for (const ofTests of [true, false]) {
      for (const diff of diffs) {
        const name = dotted(ofTests && 'Changed tests', (!ofTests || diffs.length > 1) && [diff.task ?? diff.branch, diff.repo].filter(Boolean).join(' in '));
        const [root, group] = [folder(), diff.files.filter((file) => (tests.has(file.path) || tests.has(file.old_path ?? '')) === ofTests)];
        if (!group.length) continue;
        if (diffs.length > 1) files.append(h('h3', '', name));
        for (const file of group) {
          const view = new FileView(diff, file, { split: isSplit(), takesComments: Boolean(diff.task) || this.#hasAuthor(diff, file) });
          this.#files.push({ diff, file, view });
          files.append(view.element);
          addFile(root, file, view.element);
          menu.append(new Option(dotted(file.path, diffs.length > 1 && name)));
        }
        tree.append(h('h3', '', name), treeOf(root));
      }
    }
    byId('tree').replaceChildren(menu, tree);
    byId('files').replaceChildren(files);
    sizes.disconnect();
    sizes.observe(files);
    this.#drawn++;
    this.show();
  }

  /**
   * A file of the plan's diff that only people have changed has no task to send a comment to.
   * @type {(diff: Diff, file: FileChange) => boolean}
   */
  #hasAuthor(diff, file) {
    return Boolean(this.#work?.summary.tasks.some((task) => task.repo === diff.repo && task.paths?.includes(file.path)));
  }
}

/** @param {TaskSummary} task */
function changedTests({ id, evidence }) {
  const broken = evidence?.old_tests === 'fail';
  const verdict = !broken ? 'The old tests still pass.' : `The old tests fail on its code. ${evidence.agreed_by ? `${evidence.agreed_by} agreed.` : 'Nobody has agreed to that.'}`;
  return h('div', `notice ${broken ? 'asking' : 'waiting'}`, h('b', '', `${id} changed ${evidence?.changed_tests.join(', ')}. `), verdict,
    broken && evidence.failure && h('details', '', h('summary', '', 'How they fail'), h('pre', '', evidence.failure)));
}

/** @type {Record<string, [import('./api.js').State, string]>} */
const levels = { proved: ['done', 'verify passes, and the new tests fail on the old code'], tested: ['done', 'verify passes'], unchecked: ['asking', 'no verify has run'] };

/** @param {TaskSummary[]} tasks */
const evidenceOf = (tasks) => h('div', 'evidence', ...Object.entries(levels).map(([level, [state, meaning]]) => {
  const those = tasks.filter((task) => task.evidence?.level === level);
  const detail = tasks.length > 1 ? count(those.length, 'task') : those[0]?.evidence?.commands.join('; ');
  return those.length && h('p', { className: 'muted', title: those.map(({ id }) => id).join(', ') }, h('span', `badge ${state}`, level), ' ', dotted(meaning, detail));
}));

/** Two columns need more than a phone's width, at which review.css hides the choice. */
const isSplit = () => localStorage.getItem('layout') === 'Split' && innerWidth >= 760;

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
  parent.files.push(h('button', { title: `${file.path}, ${file.status}`, onclick: () => (pinned = view).scrollIntoView() },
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
