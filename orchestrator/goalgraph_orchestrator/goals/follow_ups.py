"""What a follow-up takes from the goal before it. Reads SQL and blobs, so it blocks."""

from dataclasses import replace
from functools import partial

from goalgraph_orchestrator.coordinator.commands import Change, SystemChange
from goalgraph_orchestrator.engine.goals import Legacy, follow, set_aside
from goalgraph_orchestrator.engine.plans import planned_of
from goalgraph_orchestrator.engine.records import ROOT, Exchange, GoalRecord
from goalgraph_orchestrator.errors import NotFound, TooNew, Unreadable
from goalgraph_orchestrator.files.storage import Storage, load_changes, load_tree, load_value, store_tree
from goalgraph_orchestrator.store import blocked_goals, commits, queries
from goalgraph_orchestrator.store.stores import Stores
from goalgraph_shared.contracts.files import Tree
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.text import shorten

_CHARS_BY_AGE = (6_000, 2_000, 1_000, 500, 500, 300, 300, 300, 300, 300)
"""The room for each goal of a chain, from the latest back. Older ones are left out."""
_MAX_AT_ONCE = 100


def legacy_of(stores: Stores, tenant: str, earlier_id: str, own_tree: str | None) -> Legacy | None:
    """None while the earlier goal has not ended. Raises `NotFound`, also for another tenant's."""
    storage = stores.blobs.of(tenant)
    with stores.database.snapshot() as connection:
        if (goal := queries.goal(connection, tenant, earlier_id)).ended_at is None:
            return None
        root, brief = queries.task(connection, goal.id, ROOT), commits.load_brief(connection, goal.id)
    planned = planned_of(root)
    latest = Exchange(
        goal.id,
        "\nThen: ".join([brief.goal or root.spec.purpose, *planned.directions]),
        f"It {goal.state}: {goal.reason.message}"
        if goal.reason
        else f"Result: {as_text(load_value(storage, goal.result))}",
        "\n".join(f"Source {each.source}: {each.quote}" for each in goal.summary.sources),
    )
    chain = [_condensed(*each) for each in zip([latest, *reversed(planned.earlier)], _CHARS_BY_AGE, strict=False)]
    return Legacy(chain[::-1], store_tree(storage, _files(storage, goal, load_tree(storage, own_tree))))


def due_follow_ups(stores: Stores) -> list[Change]:
    with stores.database.read() as connection:
        followers = blocked_goals.due_followers(connection, _MAX_AT_ONCE)
    changes: list[Change] = []
    for goal_id, tenant in followers:
        try:
            if (legacy := _legacy_for(stores, tenant, goal_id)) is not None:
                changes.append(SystemChange(goal_id, partial(follow, legacy=legacy)))
        except (Unreadable, InvalidInput) as error:
            changes.append(SystemChange(goal_id, partial(set_aside, cause=str(error))))
        except (NotFound, TooNew):
            continue
    return changes


def _legacy_for(stores: Stores, tenant: str, goal_id: str) -> Legacy | None:
    with stores.database.read() as connection:
        goal = queries.goal(connection, tenant, goal_id)
    try:
        return legacy_of(stores, tenant, str(goal.awaits), goal.tree)
    except NotFound:  # It was deleted while the follow-up lay cancelled.
        return Legacy([Exchange(str(goal.awaits), "unknown", "It was deleted.")], goal.tree)


def _condensed(exchange: Exchange, chars: int) -> Exchange:
    goal, sources = shorten(exchange.goal, chars // 3), shorten(exchange.sources, chars // 4)
    outcome = shorten(exchange.outcome, chars - len(goal) - len(sources))
    return replace(exchange, goal=goal, outcome=outcome, sources=sources)


def _files(storage: Storage, goal: GoalRecord, own: Tree) -> Tree:
    """The follow-up's own files win, also over a folder of the same name, and the other way round."""
    left = load_tree(storage, goal.tree) | {
        path: each.entry for path, each in load_changes(storage, goal.changes).items()
    }
    folders = {folder for path in own for folder in _folders(path)}
    kept = {
        path: entry
        for path, entry in left.items()
        if entry is not None and path not in folders and own.keys().isdisjoint(_folders(path))
    }
    return kept | own


def _folders(path: str) -> list[str]:
    return [path[:place] for place, char in enumerate(path) if char == "/"]
