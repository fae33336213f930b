// A worker that places tasks, so that a large plan never freezes the page.
import { Graph, layout } from './vendor/dagre.esm.js';

/** @typedef {{x: number, y: number}} Point */
/** @typedef {{needs: number[][], width: number, height: number}} Request The dependencies of each task, by position, and a task's size. */
/** @typedef {{corners: Point[], edges: {from: number, to: number, points: Point[]}[], width: number, height: number}} Layout */

const [gap, columnGap] = [28, 52];
// Beyond this many tasks, speed counts for more than the last few crossings.
const large = 150;
// dagre's work grows with the columns that edges cross. In a large plan, longer ones are drawn straight.
const longestRouted = 3;
// dagre recurses along chains, and would run out of stack in a plan much deeper than this.
const deepest = 150;
const columnsInBand = 20;

onmessage = (/** @type {MessageEvent<Request>} */ { data }) => postMessage(place(data));

/**
 * @param {Request} request
 * @returns {Layout}
 */
function place({ needs, width, height }) {
  const isLarge = needs.length > large;
  const depth = depths(needs);
  if (depth.some((d) => d > deepest)) return placeInBands({ needs, width, height }, depth);
  const edges = needs.flatMap((list, to) => list.map((from) => ({ from, to, routed: !isLarge || depth[to] - depth[from] <= longestRouted })));
  const graph = new Graph();
  graph.setGraph({ rankdir: 'LR', ranker: isLarge ? 'tight-tree' : 'network-simplex', nodesep: gap, ranksep: columnGap, edgesep: 10 });
  for (const { from, to } of edges.filter((edge) => edge.routed)) {
    for (const end of [from, to]) graph.setNode(`t${end}`, { width, height });
    graph.setEdge(`t${from}`, `t${to}`, { weight: 1 });
  }
  if (graph.nodeCount()) layout(graph, { disableOptimalOrderHeuristic: edges.length > 20 * large });
  const size = graph.nodeCount() ? { ...graph.graph() } : { width: 0, height: -2 * gap };

  // Tasks that stand alone go in a grid below, where dagre would make one tall column of them.
  const alone = needs.length - graph.nodeCount();
  const columns = Math.max(Math.floor((size.width + gap) / (width + gap)), Math.ceil(Math.sqrt(alone / 2)));
  const top = size.height + 2 * gap;
  let placed = 0;
  const corners = needs.map((_, i) => {
    if (graph.hasNode(`t${i}`)) return { x: graph.node(`t${i}`).x - width / 2, y: graph.node(`t${i}`).y - height / 2 };
    const corner = { x: (placed % columns) * (width + gap), y: top + Math.floor(placed++ / columns) * (height + gap) };
    size.width = Math.max(size.width, corner.x + width);
    size.height = corner.y + height;
    return corner;
  });

  return {
    corners, width: size.width, height: size.height,
    edges: edges.map(({ from, to, routed }) => {
      const start = { x: corners[from].x + width, y: corners[from].y + height / 2 };
      const end = { x: corners[to].x, y: corners[to].y + height / 2 };
      // dagre's points alternate between gaps and columns; an edge runs level through each column.
      const crossed = routed ? graph.edge(`t${from}`, `t${to}`).points.slice(1, -1).filter((_, i) => i % 2) : [];
      return { from, to, points: [start, ...crossed.flatMap(({ x, y }) => [{ x: x - width / 2, y }, { x: x + width / 2, y }]), end] };
    }),
  };
}

/**
 * Gives each depth a column, and wraps the columns like lines of text.
 * @param {Request} request
 * @param {number[]} depth
 * @returns {Layout}
 */
function placeInBands({ needs, width, height }, depth) {
  /** @type {number[]} */
  const filled = [];
  const rows = depth.map((d) => (filled[d] = (filled[d] ?? 0) + 1) - 1);
  const tops = [0];
  for (let d = 0; d < filled.length; d += columnsInBand) {
    tops.push(tops[tops.length - 1] + Math.max(...filled.slice(d, d + columnsInBand)) * (height + gap) + 2 * gap);
  }
  const corners = depth.map((d, i) => ({ x: (d % columnsInBand) * (width + columnGap), y: tops[Math.floor(d / columnsInBand)] + rows[i] * (height + gap) }));
  const edges = needs.flatMap((list, to) => list.map((from) => {
    const start = { x: corners[from].x + width, y: corners[from].y + height / 2 };
    const end = { x: corners[to].x, y: corners[to].y + height / 2 };
    const y = tops[Math.floor(depth[to] / columnsInBand)] - 1.5 * gap;
    const wayBack = end.x > start.x ? [] : [{ x: start.x + columnGap, y }, { x: end.x - columnGap, y }];
    return { from, to, points: [start, ...wayBack, end] };
  }));
  return { corners, edges, width: columnsInBand * (width + columnGap), height: tops[tops.length - 1] };
}

/**
 * The length of the longest chain of dependencies before each task.
 * @param {number[][]} needs
 */
function depths(needs) {
  const depth = needs.map(() => 0);
  const unmet = needs.map((list) => list.length);
  const dependents = needs.map(() => /** @type {number[]} */ ([]));
  needs.forEach((list, i) => list.forEach((need) => dependents[need].push(i)));
  const ready = [...needs.keys()].filter((i) => !unmet[i]);
  for (const i of ready) {
    for (const next of dependents[i]) {
      depth[next] = Math.max(depth[next], depth[i] + 1);
      if (!--unmet[next]) ready.push(next);
    }
  }
  return depth;
}
