/** @import {Plan} from './api.js' */
import { follow } from './api.js';
import { byId } from './dom.js';
import { Filter } from './filter.js';
import { Graph } from './graph.js';
import { showHeader } from './header.js';
import { showPanel } from './panel.js';
import { showPrompts } from './prompts.js';
import { showQuestions } from './questions.js';
import { showReview } from './review.js';
import { go, linkTo, route } from './route.js';
import { showSummary } from './summary.js';
import { showTimeline } from './timeline.js';

/** @type {Plan | undefined} */
let plan;
const graph = new Graph();
const filter = new Filter(render, (task) => go({ task: task.id }));

function render() {
  const { view, task } = route();
  for (const link of document.querySelectorAll('header a')) {
    if (!(link instanceof HTMLAnchorElement) || !link.dataset.view) continue;
    link.href = linkTo({ view: link.dataset.view });
    link.ariaCurrent = link.dataset.view === view ? 'page' : null;
    byId(link.dataset.view).hidden = link.dataset.view !== view;
  }
  byId('toolbar').hidden = view !== 'graph' && view !== 'timeline';
  if (!plan) return;
  showHeader(plan);
  showQuestions(plan.questions);
  showPanel(plan, view === 'prompts' || view === 'review' ? '' : task);
  const matching = filter.apply(plan, task, view === 'graph');
  if (view === 'graph') graph.show(plan, matching, task);
  else if (view === 'timeline') showTimeline(matching, task);
  else if (view === 'summary') showSummary(plan);
  else if (view === 'review') showReview(plan, task);
  else showPrompts(plan.revision);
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
follow((latest) => {
  // Someone who opens a plan at rest has come to see what it did.
  const atRest = latest.tasks.some((task) => task.state === 'done') && !latest.tasks.some((task) => task.runner);
  if (!plan && !location.hash && atRest) history.replaceState(null, '', linkTo({ view: 'summary' }));
  plan = latest;
  showTrouble('');
  render();
}, showTrouble);
// Clocks and logs move on while the plan stands still.
setInterval(() => !document.hidden && (route().view === 'summary' || plan?.tasks.some((task) => task.runner)) && render(), 1000);
render();
