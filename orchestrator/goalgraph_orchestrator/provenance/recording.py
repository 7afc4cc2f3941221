"""A goal's calls to the outside world: listing them, storing them for a replay, and finding one again.

Pure tools are left out. They work on the task's own files, which a replay may have written differently, so they run.
"""

import threading
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from cachetools import LRUCache, cached
from pydantic import TypeAdapter

from goalgraph_orchestrator.engine.graph import Graph
from goalgraph_orchestrator.engine.records import TaskRecord
from goalgraph_orchestrator.files.storage import Storage, load_value, store_value
from goalgraph_orchestrator.store import queries
from goalgraph_orchestrator.store.database import Connection
from goalgraph_shared.contracts.budget import Limits
from goalgraph_shared.contracts.protocol import ToolCall
from goalgraph_shared.contracts.roles import Catalogue, EffectKind
from goalgraph_shared.contracts.submission import RecordedCall
from goalgraph_shared.contracts.work import Step
from goalgraph_shared.jsondata import digest

_MAX_KEPT = 8


@dataclass(frozen=True)
class JournalEntry:
    task: TaskRecord
    round: int
    step: Step


@dataclass(frozen=True)
class Record:
    task: str | None
    digests: list[str]
    """Each spelling of the call's arguments."""
    step: Step


_RECORDS = TypeAdapter(list[Record])


class Recording:
    def __init__(self, records: list[Record]) -> None:
        self.records = records
        self._places: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        for place, record in enumerate(records):
            for each in record.digests:
                self._places[record.step.name, each].append(place)

    def outcome_of(self, task_id: str, call: ToolCall) -> Step | None:
        """A call that is made again gets the next outcome. Nothing is used up, so a new attempt finds the same one."""
        places = {place for each in call.digests for place in self._places.get((call.tool, each), ())}
        same = [self.records[place] for place in sorted(places)]
        own = [record for record in same if record.task == task_id]
        candidates = own or same
        if call.occurrence not in range(len(candidates)):
            return None
        return candidates[call.occurrence].step


def journals(connection: Connection, graph: Graph) -> list[JournalEntry]:
    """Gives the steps of every round of every task, in the order in which the tasks started."""
    tasks = [task for task in graph.tasks.values() if not task.is_group and task.kind != "undo"]
    tasks.sort(key=lambda task: (task.launch.started_at or 0.0, task.position))
    return [JournalEntry(task, *each) for task in tasks for each in queries.steps(connection, graph.goal.id, task.id)]


def effect_of(graph: Graph, entry: JournalEntry) -> EffectKind:
    """A tool that no worker offers any more is judged by the ledger."""
    step = entry.step
    effect = graph.effects.get(step.effect or "")
    if effect is not None and effect.is_irreversible:
        return "irreversible"
    tool = graph.world.catalogue.tool(entry.task.spec.role, step.name)
    if tool is not None:
        return tool.effect
    if effect is not None:
        return "idempotent"
    return "read"


def outside_calls(graph: Graph, entries: list[JournalEntry]) -> Iterator[JournalEntry]:
    """A refused call never happened, but one that a replay held back is what the run would have done."""
    for entry in entries:
        step = entry.step
        if step.kind == "tool" and (step.in_replay or not step.refused) and effect_of(graph, entry) != "pure":
            yield entry


def records_of(storage: Storage, graph: Graph, entries: list[JournalEntry]) -> list[Record]:
    """Where several rounds of a task made the same call, the last round counts. A crash is no outcome."""
    latest: dict[tuple[str, str, str], tuple[int, list[Record]]] = {}
    for entry in outside_calls(graph, entries):
        step = entry.step
        if step.refused or step.crashed:
            continue
        digests = _spellings(graph.world.catalogue, step.name, load_value(storage, step.args))
        if effect := graph.effects.get(step.effect or ""):
            # These include the arguments as they were before a person amended them.
            digests = list(dict.fromkeys([*digests, *effect.digests]))
        call = (entry.task.id, step.name, digests[0])
        if call not in latest or latest[call][0] != entry.round:
            latest[call] = (entry.round, [])
        latest[call][1].append(Record(entry.task.id, digests, step))
    return [record for _, records in latest.values() for record in records]


def submitted_record(storage: Storage, catalogue: Catalogue, limits: Limits, call: RecordedCall) -> Record:
    step = Step(index=0, kind="tool", name=call.tool, error=call.error, is_trusted=call.trusted)
    step.result = store_value(storage, call.result, limits)
    return Record(call.task, _spellings(catalogue, call.tool, call.args), step)


def _spellings(catalogue: Catalogue, tool: str, args: dict[str, object]) -> list[str]:
    """The arguments with their defaults come first, and then the arguments as they were given."""
    versions = (tools[tool] for tools in catalogue.tools.values() if tool in tools)
    schemas: dict[str, object] = next((each.parameters.get("properties", {}) for each in versions), {})
    defaults = {name: each["default"] for name, each in schemas.items() if isinstance(each, dict) and "default" in each}
    return list(dict.fromkeys([digest(defaults | args), digest(args)]))


def store_recording(storage: Storage, records: list[Record]) -> str:
    return storage.put(_RECORDS.dump_json(records, exclude_defaults=True))


@cached(LRUCache(_MAX_KEPT), key=lambda storage, name: name, lock=threading.Lock())
def load_recording(storage: Storage, name: str) -> Recording:
    """A blob is named by its content, so a kept recording is never stale."""
    return Recording(_RECORDS.validate_json(storage.get(name)))
