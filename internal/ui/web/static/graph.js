/** @import {Plan, Task} from './api.js' */
/** @import {Layout, Point} from './layout.js' */
import { Camera } from './camera.js';
import { byId, fill, h, mark } from './dom.js';
import { dollars, dotted, duration, timeTaken } from './format.js';
import { go } from './route.js';

const size = { width: 184, height: 68 };
const legibleScale = 0.55;
/** @type {Record<string, Point | undefined>} */
const directions = { ArrowLeft: { x: -1, y: 0 }, ArrowRight: { x: 1, y: 0 }, ArrowUp: { x: 0, y: -1 }, ArrowDown: { x: 0, y: 1 } };

/** The dependency graph. It is laid out again only when tasks or dependencies change. */
export class Graph {
  #camera = new Camera(byId('graph'), byId('canvas'));
  #shape = '';
  /** @type {Worker | undefined} */
  #worker;
  /** @type {Layout | undefined} */
  #layout;
  /** @type {HTMLButtonElement[]} */
  #nodes = [];
  /** @type {SVGPathElement[]} */
  #paths = [];
  /** @type {Task[]} */
  #tasks = [];
  /** @type {string[]} */
  #critical = [];
  /** @type {Set<Task>} */
  #matching = new Set();
  #selected = '';
  /** @type {Plan['pull_requests']} */
  #pulls;

  constructor() {
    byId('zoom-in').onclick = () => this.zoomByKey('+');
    byId('zoom-out').onclick = () => this.zoomByKey('-');
    byId('zoom-fit').onclick = () => this.zoomByKey('0');
    new ResizeObserver(() => this.#frame()).observe(byId('graph'));
  }

  /**
   * @param {Plan} plan
   * @param {Task[]} matching
   * @param {string} selected
   */
  show(plan, matching, selected) {
    const newlySelected = selected !== this.#selected;
    [this.#tasks, this.#critical, this.#matching, this.#selected] = [plan.tasks, plan.critical_path, new Set(matching), selected];
    this.#pulls = plan.pull_requests;
    const shape = JSON.stringify(plan.tasks.map((task) => [task.id, task.needs]));
    if (shape !== this.#shape) {
      this.#shape = shape;
      this.#startLayout();
    }
    this.#paint();
    if (newlySelected && selected) this.#frame();
  }

  /**
   * Returns whether the key means anything.
   * @param {string} key
   */
  zoomByKey(key) {
    if (key === '+' || key === '=') this.#camera.zoom(1.25);
    else if (key === '-') this.#camera.zoom(0.8);
    else if (key === '0' && this.#layout) this.#camera.centre({ x: 0, y: 0, ...this.#layout });
    else return false;
    return true;
  }

  /** @param {string} id */
  #indexOf(id) {
    return this.#tasks.findIndex((task) => task.id === id);
  }

  #startLayout() {
    const note = (/** @type {string} */ text) => Object.assign(byId('graph-note'), { textContent: text, hidden: !text });
    const index = new Map(this.#tasks.map((task, i) => [task.id, i]));
    this.#layout = undefined;
    this.#worker?.terminate();
    note('Laying out the plan…');
    this.#worker = new Worker('layout.js', { type: 'module' });
    this.#worker.onerror = () => note('This plan could not be laid out. Search finds its tasks, and the timeline shows their runs.');
    this.#worker.onmessage = (/** @type {MessageEvent<Layout>} */ { data }) => {
      note(data.corners.length ? '' : 'The plan has no tasks yet.');
      this.#build(data);
      this.#paint();
      this.#frame();
    };
    this.#worker.postMessage({ needs: this.#tasks.map((task) => task.needs.map((id) => index.get(id))), ...size });
  }

  /** @param {Layout} layout */
  #build(layout) {
    this.#layout = layout;
    this.#nodes = layout.corners.map(({ x, y }, i) => {
      const { id } = this.#tasks[i];
      const node = h('button', { onclick: () => go({ task: id }), onkeydown: (event) => this.#step(i, event) });
      node.onfocus = () => node.matches(':focus-visible') && this.#reveal(i);
      node.dataset.task = id;
      Object.assign(node.style, { left: `${x}px`, top: `${y}px`, width: `${size.width}px`, height: `${size.height}px` });
      return node;
    });
    this.#paths = layout.edges.map(({ points }) => {
      const path = document.createElementNS('http://www.w3.org/2000/svg', 'path');
      path.setAttribute('d', arrow(points));
      return path;
    });
    byId('nodes').replaceChildren(...this.#nodes);
    byId('edges').replaceChildren(...this.#paths);
    byId('edges').classList.toggle('dense', layout.edges.length > 300 && layout.edges.length > 2 * layout.corners.length);
  }

  #paint() {
    if (!this.#layout) return;
    const rank = new Map(this.#critical.map((id, i) => [id, i]));
    const tabStop = Math.max(0, this.#indexOf(this.#selected));
    byId('legend').hidden = !rank.size;
    this.#tasks.forEach((task, i) => {
      const node = this.#nodes[i];
      setClasses(node, 'node', task.state, rank.has(task.id) && 'critical', task.id === this.#selected && 'selected', !this.#matching.has(task) && 'faded');
      node.tabIndex = i === tabStop ? 0 : -1;
      const text = caption(task, this.#pulls?.find((pull) => pull.task === task.id));
      const label = dotted(task.title, task.id, task.state, text, task.detail);
      if (node.title === label) return;
      node.title = node.ariaLabel = label;
      fill(node, h('strong', '', task.title || task.id), h('small', '', mark(task.state), h('span', '', text)));
    });
    this.#layout.edges.forEach((edge, i) => {
      const [from, to] = [this.#tasks[edge.from], this.#tasks[edge.to]];
      const critical = rank.get(to.id) === (rank.get(from.id) ?? NaN) + 1;
      if (critical && !this.#paths[i].classList.contains('critical')) byId('edges').append(this.#paths[i]); // The last is on top.
      setClasses(this.#paths[i], critical && 'critical', [from.id, to.id].includes(this.#selected) && 'near',
        !(this.#matching.has(from) && this.#matching.has(to)) && 'faded');
    });
  }

  /** Shows the whole plan if it can then be read, and otherwise where the work is. */
  #frame() {
    if (!this.#layout?.corners.length || byId('graph').hidden) return;
    const whole = { x: 0, y: 0, ...this.#layout };
    if (!this.#camera.moved && this.#camera.scaleFor(whole) >= legibleScale) this.#camera.centre(whole);
    else if (!this.#camera.moved) {
      // In a plan that does not fit, a task that the reader has opened is their place, also once its panel closes.
      this.#camera.moved = this.#selected !== '';
      const busy = ['asking', 'review', 'running', 'blocked', 'ready'].map((state) => this.#tasks.findIndex((task) => task.state === state));
      this.#camera.centre({ ...this.#layout.corners[[this.#indexOf(this.#selected), ...busy].find((i) => i >= 0) ?? 0], ...size }, 0.8);
    }
    this.#reveal(this.#indexOf(this.#selected));
  }

  /** @param {number} i */
  #reveal(i) {
    if (this.#layout?.corners[i]) this.#camera.reveal({ ...this.#layout.corners[i], ...size });
  }

  /**
   * Moves the focus to the nearest task in an arrow key's direction.
   * @param {number} from
   * @param {KeyboardEvent} event
   */
  #step(from, event) {
    const direction = directions[event.key];
    if (!direction || !this.#layout) return;
    event.preventDefault();
    const origin = this.#layout.corners[from];
    let [nearest, least] = [from, Infinity];
    this.#layout.corners.forEach(({ x, y }, i) => {
      const ahead = (x - origin.x) * direction.x + (y - origin.y) * direction.y;
      const distance = ahead + 2 * Math.abs((x - origin.x) * direction.y + (y - origin.y) * direction.x);
      if (ahead > 1 && distance < least && this.#matching.has(this.#tasks[i])) [nearest, least] = [i, distance];
    });
    this.#nodes[nearest].focus({ preventScroll: true });
  }
}

/** @type {(task: Task, pull?: NonNullable<Plan['pull_requests']>[number]) => string} */
function caption(task, pull) {
  const time = task.attempts.length && timeTaken(task.attempts);
  if (task.state === 'running') return dotted(task.agent, task.steps && `step ${Math.min(task.steps, (task.steps_done ?? 0) + 1)}/${task.steps}`, time);
  if (task.landing_since) return dotted('landing', duration((Date.now() - Date.parse(task.landing_since)) / 1000));
  if (task.state === 'review') return 'waits for your review';
  if (pull && task.state === 'landing') return dotted(`#${pull.number}`, pull.review_next ? 'review this next' : pull.on ? 'stacked' : 'pull request');
  if (task.state === 'done') return dotted('done', time, task.usage.usd && dollars(task.usage.usd));
  return dotted(task.state, task.agent ?? 'checkpoint');
}

/**
 * @param {Element} element
 * @param {(string | false)[]} names
 */
function setClasses(element, ...names) {
  const value = names.filter(Boolean).join(' ');
  if (element.getAttribute('class') !== value) element.setAttribute('class', value);
}

/**
 * A path through the points that is level at each, with an arrowhead.
 * @param {Point[]} points
 */
function arrow([start, ...rest]) {
  const curves = rest.map(({ x, y }, i) => {
    const previous = i ? rest[i - 1] : start;
    const end = i === rest.length - 1 ? x - 9 : x;
    const middle = (previous.x + end) / 2;
    return `C${middle},${previous.y} ${middle},${y} ${end},${y}`;
  });
  return `M${start.x},${start.y}${curves.join('')}h6m-4,-4l4,4l-4,4`;
}
