// How a goal's tasks hang together: children, what each came after, and the critical path.

export const isHelper = (task) => task.id.includes("@") && ["survey", "plan", "review", "check", "undo"].includes(task.kind);

/** A task's id without that of its sub-plan. */
export const shortName = (task) => (task.id.startsWith(`${task.parent}.`) ? task.id.slice(task.parent.length + 1) : task.id);

export function treeOf(tasks) {
  const byParent = new Map();
  for (const task of tasks.values()) {
    if (!byParent.has(task.parent)) byParent.set(task.parent, []);
    byParent.get(task.parent).push(task);
  }
  const childrenOf = (id) => byParent.get(id) ?? [];
  const planners = [...tasks.values()].filter((task) => task.kind === "plan");

  /** The siblings that a task needs and, if it starts a revision, the planner's task that wrote it. */
  function before(task) {
    const needs = task.needs.map((id) => tasks.get(id)).filter((need) => need?.parent === task.parent);
    if (isHelper(task) || needs.some((need) => need.revision === task.revision)) return needs;
    const author = planners.findLast((each) => each.parent === task.parent && each.revision < task.revision);
    return author ? [...needs, author] : needs;
  }

  return { tasks, childrenOf, before };
}

const endOf = (task) => (task.ended_at ? Date.parse(task.ended_at) : Infinity);
export const beginOf = (task) => Math.min(...[task.ready_at, task.started_at].filter(Boolean).map(Date.parse));

function lastToEnd(tasks) {
  const begun = tasks.filter((task) => task.ready_at || task.started_at);
  return begun.reduce((last, task) => (last && endOf(last) > endOf(task) ? last : task), null);
}

/** The ids of the chain that decided how long the goal took: from its last task, back through what each waited for last. */
export function criticalPath(tree, parent = null, path = new Set()) {
  const siblings = tree.childrenOf(parent);
  let task = lastToEnd(siblings);
  while (task && !path.has(task.id)) {
    path.add(task.id);
    criticalPath(tree, task.id, path);
    // A replan or a goal's check names no needs. It followed whatever ended just before it.
    const begin = beginOf(task);
    const earlier = isHelper(task) ? siblings.filter((each) => !path.has(each.id) && endOf(each) <= begin) : tree.before(task);
    task = lastToEnd(earlier);
  }
  return path;
}
