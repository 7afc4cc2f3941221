"""Records to the JSON text of a `body` column, and back."""

from typing import Generic, TypeVar

from pydantic import TypeAdapter

from goalgraph_orchestrator.engine import records
from goalgraph_shared.contracts.roles import ToolInfo
from goalgraph_shared.contracts.submission import Brief
from goalgraph_shared.contracts.views import RevisionView
from goalgraph_shared.contracts.work import Step

Record = TypeVar("Record")


class Codec(Generic[Record]):
    """Defaults are left out, so a default is part of the stored format and must not change."""

    def __init__(self, kind: type[Record]) -> None:
        self._adapter = TypeAdapter(kind)

    def dump(self, record: Record) -> str:
        return self._adapter.dump_json(record, exclude_defaults=True).decode()

    def load(self, body: str) -> Record:
        return self._adapter.validate_json(body)


GOAL = Codec(records.GoalRecord)
BRIEF = Codec(Brief)
TASK = Codec(records.TaskRecord)
ATTEMPT = Codec(records.AttemptRecord)
EFFECT = Codec(records.EffectRecord)
REQUEST = Codec(records.RequestRecord)
EVENT = Codec(records.EventRecord)
STEP = Codec(Step)
REVISION = Codec(RevisionView)
TOOLS = Codec(list[ToolInfo])
