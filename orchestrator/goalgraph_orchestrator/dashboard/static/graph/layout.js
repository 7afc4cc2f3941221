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

export const MAX_CELLS = 2500;
const OPEN_CELLS_UP_TO = 60;
const OPEN_PLANS_UP_TO = 6;
const MAX_EDGES = 400;

function sized(tree, node, toggled) {
  const task = tree.tasks.get(node.id);
  const inside = node.isBundle ? node.members : tree.childrenOf(node.id).map((child) => child.id);
  if (!inside.length) return { ...node, inside, ...(isHelper(task) ? HELPER : NODE) };
  const hasCells = node.isBundle || task.kind === "for_each";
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

/** A curve from the side of one node to the side of the next, through the gaps that the layout left for it. */
function curve(from, to, points) {
  const lanes = points.slice(1, -1).filter((_, index) => index % 2 === 1);
  const stops = [
    { x: from.x + from.width / 2, y: from.y },
    ...lanes.flatMap(({ x, y }) => [{ x: x - HELPER.width / 2, y }, { x: x + HELPER.width / 2, y }]),
    { x: to.x - to.width / 2 - 1, y: to.y },
  ];
  const bends = stops.slice(1).map(({ x, y }, index) => {
    const middle = (stops[index].x + x) / 2;
    return `C${middle} ${stops[index].y} ${middle} ${y} ${x - 6} ${y}h6`;
  });
  return `M${stops[0].x} ${stops[0].y}${bends.join("")}`;
}

export function layOut(tree, toggled, parent = null) {
  const level = levelOf(tree, parent);
  const graph = new Graph().setGraph({ rankdir: "LR", nodesep: 16, edgesep: 10, ranksep: 44 });
  for (const node of level.nodes) graph.setNode(`n ${node.id}`, sized(tree, node, toggled));
  const edges = level.edges.length > MAX_EDGES ? withoutShortcuts(level.edges) : level.edges;
  for (const edge of edges) graph.setEdge(`n ${edge.from}`, `n ${edge.to}`, { ...edge });
  layout(graph);
  return {
    width: graph.graph().width,
    height: graph.graph().height,
    nodes: graph.nodes().map((name) => graph.node(name)),
    edges: graph.edges().map((each) => ({ ...graph.edge(each), path: curve(graph.node(each.v), graph.node(each.w), graph.edge(each).points) })),
  };
}

/** In a dense graph, leaves out each edge that two others imply. The order that is drawn stays the same. */
function withoutShortcuts(edges) {
  const pairs = new Set(edges.map(({ from, to }) => `${from} ${to}`));
  const leaving = Map.groupBy(edges, (edge) => edge.from);
  return edges.filter(({ from, to }) => !leaving.get(from).some((first) => pairs.has(`${first.to} ${to}`)));
}
