// Where each node and edge goes. An open sub-plan is laid out first, and then takes part as one large node.
import { Graph, layout } from "dagre";
import { isHelper } from "../goal/tree.js";
import { levelOf } from "./folding.js";

// These match styles/6-graph.css.
const NODE = { width: 196, height: 72 };
const HELPER = { width: 132, height: 52 };
const GROUP_HEAD = 78;
const PADDING = 12;
const CELL = 18;
const ARROW = 8;

export const MAX_CELLS = 2500;
const OPEN_CELLS_UP_TO = 60;
const OPEN_PLANS_UP_TO = 6;
const MAX_EDGES = 120;

function sized(tree, node, toggled) {
  const task = tree.tasks.get(node.id);
  const inside = node.isBundle ? node.members : tree.childrenOf(node.id).map((child) => child.id);
  if (!inside.length) return { ...node, inside, ...(isHelper(task) ? HELPER : NODE) };
  const hasCells = node.isBundle || task.kind === "for_each" || (task.kind === "repeat" && inside.length > OPEN_PLANS_UP_TO);
  const isOpen = toggled.get(node.id) ?? inside.length <= (hasCells ? OPEN_CELLS_UP_TO : OPEN_PLANS_UP_TO);
  const group = { ...node, inside, isOpen, width: NODE.width, height: GROUP_HEAD };
  if (!isOpen) return group;
  if (hasCells) {
    const cells = Math.min(inside.length, MAX_CELLS);
    const columns = Math.max(10, Math.ceil(Math.sqrt(cells * 1.6)));
    const rows = Math.ceil(cells / columns) + (inside.length > cells ? 1 : 0);
    return { ...group, columns, width: columns * CELL + 2 * PADDING, height: GROUP_HEAD + rows * CELL + PADDING };
  }
  const inner = layOut(tree, toggled, node.id);
  return { ...group, inner, width: Math.max(NODE.width, inner.width + 2 * PADDING), height: GROUP_HEAD + inner.height + PADDING };
}

/** An edge runs level through each column of nodes, in the lane that the layout left for it, and bends only between them. */
function curve(from, to, points, columnWidths) {
  const lanes = points.slice(1, -1).filter(({ x }) => columnWidths.has(x));
  const stops = [from, ...lanes, to].map(({ x, y }) => ({ y, left: x - columnWidths.get(x) / 2, right: x + columnWidths.get(x) / 2 }));
  const bends = stops.slice(1).map(({ left, y }, index) => {
    const last = stops[index];
    const middle = (last.right + left - ARROW) / 2;
    return `H${last.right}C${middle} ${last.y} ${middle} ${y} ${left - ARROW} ${y}`;
  });
  return `M${from.x + from.width / 2} ${from.y}${bends.join("")}H${to.x - to.width / 2 - 1}`;
}

export function layOut(tree, toggled, parent = null) {
  const level = levelOf(tree, parent);
  const graph = new Graph().setGraph({ rankdir: "LR", nodesep: 16, edgesep: 10, ranksep: 48 });
  for (const node of level.nodes) graph.setNode(`n ${node.id}`, sized(tree, node, toggled));
  const edges = level.edges.length > MAX_EDGES ? withoutShortcuts(level.edges) : level.edges;
  // Where the order is free, the layout puts the edge that came last on top.
  for (const edge of edges.toReversed()) graph.setEdge(`n ${edge.from}`, `n ${edge.to}`, { ...edge });
  layout(graph);
  const nodes = graph.nodes().map((name) => graph.node(name));
  const columnWidths = new Map(nodes.toSorted((a, b) => a.width - b.width).map(({ x, width }) => [x, width]));
  return {
    width: graph.graph().width,
    height: graph.graph().height,
    nodes,
    edges: graph.edges().map((each) => ({ ...graph.edge(each), path: curve(graph.node(each.v), graph.node(each.w), graph.edge(each).points, columnWidths) })),
  };
}

/** In a dense graph, leaves out each edge that two others imply. The order that is drawn stays the same. */
function withoutShortcuts(edges) {
  const pairs = new Set(edges.map(({ from, to }) => `${from} ${to}`));
  const leaving = Map.groupBy(edges, (edge) => edge.from);
  return edges.filter(({ from, to }) => !leaving.get(from).some((first) => pairs.has(`${first.to} ${to}`)));
}
