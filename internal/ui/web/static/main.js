/** @import {Plan, Repository} from './api.js' */
import { showAll } from './all.js';
import * as api from './api.js';
import { byId, messageOf } from './dom.js';
import { Filter } from './filter.js';
import { Graph } from './graph.js';
import { showHeader, showNotices } from './header.js';
import { showPanel } from './panel.js';
import { showPrompts } from './prompts.js';
import { showQuestions } from './questions.js';
import { showReview } from './review.js';
import { go, linkTo, route } from './route.js';
import { showSummary } from './summary.js';
import { showTimeline } from './timeline.js';

/** @type {Repository | undefined} */
let repository;
/** @type {Plan | undefined} */
let plan;
/** What is wrong with the stream, and with the last reading of the plan. */
let [disconnected, unreadable] = ['', ''];
/** Counts the times that the stream has come back. Every view is then read again. */
let connection = 0;
const graph = new Graph();
const filter = new Filter(render, (task) => go({ task: task.id }));

const hasPlan = () => Boolean(api.namedPlan || repository?.nearest);
const revision = () => `${connection} ${repository?.revision}`;

const refreshPlan = api.refresher(async () => {
  const read = revision();
  try {
    const latest = { ...(await api.plan()), revision: read };
    if (!plan && !location.hash) history.replaceState(null, '', linkTo({ view: firstView(latest) }));
    [plan, unreadable, document.body.dataset.plan] = [latest, '', latest.id];
  } catch (error) {
    unreadable = messageOf(error);
  }
  render();
});

/**
 * The page opens on all the work if there is more than this plan's. Someone who opens a plan at rest has come to see what it did.
 * @param {Plan} opened
 */
function firstView({ id, tasks }) {
  if (!api.namedPlan && repository?.entries.some((entry) => entry.id !== id && entry.next)) return 'all';
  return tasks.some((task) => task.state === 'done' || task.state === 'review') && !tasks.some((task) => task.runner) ? 'summary' : 'graph';
}

function render() {
  const { task } = route();
  const view = repository && (!hasPlan() || (unreadable && !plan)) ? 'all' : route().view;
  for (const link of document.querySelectorAll('header a')) {
    if (!(link instanceof HTMLAnchorElement) || !link.dataset.view) continue;
    link.href = linkTo({ view: link.dataset.view });
    link.ariaCurrent = link.dataset.view === view ? 'page' : null;
    link.hidden = link.dataset.view !== 'all' && !hasPlan();
    byId(link.dataset.view).hidden = link.dataset.view !== view;
  }
  byId('toolbar').hidden = view !== 'graph' && view !== 'timeline';
  showTrouble(disconnected || unreadable);
  if (!repository) return;
  if (hasPlan()) refreshPlan(revision(), unreadable ? 2000 : Infinity);
  showHeader(repository, view === 'all' ? undefined : plan);
  showNotices(repository, view === 'all' ? undefined : plan, task);
  showQuestions(repository, byId(view === 'all' ? 'asked' : 'strip'));
  if (view === 'all') showAll(repository);
  if (!plan) return;
  const matching = filter.apply(plan, task, view === 'graph');
  showPanel(plan, ['all', 'prompts', 'review'].includes(view) ? '' : task);
  if (view === 'graph') graph.show(plan, matching, task);
  else if (view === 'timeline') showTimeline(matching, task);
  else if (view === 'summary') showSummary(plan);
  else if (view === 'review') showReview(plan, task, repository.drafts);
  else if (view === 'prompts') showPrompts(plan.revision);
}

/** @param {string} message */
const showTrouble = (message) => Object.assign(byId('trouble'), { textContent: message, hidden: !message });

/** @param {KeyboardEvent} event */
function onKey(event) {
  const typing = event.target instanceof Element && event.target.matches('input, textarea, select');
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || document.querySelector('dialog')) return;
  if (event.key === 'Escape' && !byId('panel').hidden) go({ task: '' });
  else if (typing) return;
  else if (event.key === '/') byId('search').focus();
  else if (route().view !== 'graph' || !graph.zoomByKey(event.key)) return;
  event.preventDefault();
}

const root = document.documentElement;
root.style.colorScheme = localStorage.getItem('theme') ?? '';
byId('theme').onclick = () => {
  const dark = root.style.colorScheme ? root.style.colorScheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  localStorage.setItem('theme', (root.style.colorScheme = dark ? 'light' : 'dark'));
};

addEventListener('hashchange', render);
addEventListener('keydown', onKey);
addEventListener('resize', render);
api.follow((latest) => {
  if (disconnected) {
    connection++;
    dispatchEvent(new Event('reconnected'));
  }
  [repository, disconnected] = [latest, ''];
  render();
}, (message) => showTrouble((disconnected = message)));
// Clocks, logs and deployed prompts move on while the plan stands still.
setInterval(() => !document.hidden && (route().view !== 'graph' || unreadable || plan?.tasks.some((task) => task.runner)) && render(), 1000);
render();
