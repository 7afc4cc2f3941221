"""Why a task's earlier work no longer stands. Each function gives a reason, or None."""

import re
from collections.abc import Iterable
from typing import Any

from pydantic_core import to_json

from goalgraph_orchestrator.engine.preparations import Given, Values
from goalgraph_orchestrator.engine.records import TaskRecord
from goalgraph_orchestrator.files.storage import Storage, load_value
from goalgraph_shared.contracts.budget import Limits
from goalgraph_shared.contracts.files import Read
from goalgraph_shared.contracts.plan import Plan
from goalgraph_shared.contracts.work import SURVEY, Step
from goalgraph_shared.file_view import View
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.plans.references import map_text, resolve
from goalgraph_shared.problems import InvalidInput

_WORD = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d]+")


def differs(first: Any, second: Any) -> bool:
    """As JSON, in which 1, 1.0 and true are three things."""
    return to_json(first) != to_json(second)


def changed_job(storage: Storage, task: TaskRecord, old: Given, new: Given) -> str | None:
    if differs(old.spec, new.spec) or (old.files.reads, old.files.writes) != (new.files.reads, new.files.writes):
        return "the plan states it differently"
    for part, now in new.setup.items():
        if task.setup.get(part) != now:
            return f"its {part} changed"
    if task.kind == "tool" and not new.spec.checks:
        # It never sees the parts of an output that its arguments leave out.
        before = _arguments(storage, old)
        if before is not None and not differs(before, _arguments(storage, new)):
            return None
    for name in sorted((old.inputs.keys() | new.inputs.keys()) - {SURVEY}):
        if differs(old.inputs.get(name), new.inputs.get(name)):
            return f"the output of {name} changed"
    for name, value in new.variables.items():
        if differs(old.variables.get(name), value):
            return f"the input {name} changed"
    return "the output that it is about changed" if differs(old.item, new.item) else None


def changed_read(reads: Iterable[Read], view: View) -> str | None:
    for read in reads:
        if read.kind == "page" or (now := view.observe(read.kind, read.source)) == read:
            continue
        if read.kind == "file":
            return f"{read.source} {'is new' if not read.hash else 'changed' if now.hash else 'is gone'}"
        files = f"the files that match {read.pattern}" if read.pattern else "the files that it can see"
        return f"{'the list of' if read.kind == 'listing' else 'something in'} {files} changed"
    return None


def changed_tool(steps: list[Step], new: Given, *, keep_reads: bool) -> str | None:
    for step in steps:
        if step.kind != "tool" or step.refused or step.name not in new.tools:
            continue
        if (info := new.tools[step.name]) is None or info.definition != step.definition:
            return f"the tool {step.name} changed"
        if info.effect == "read" and not keep_reads:
            return f"{step.name} looks at the outside world"
    return None


def changed_evidence(task: TaskRecord, old: Given, new: Given) -> str | None:
    """The `quotes` and `called` checks look at what the task's ancestors did."""
    cited = {each.source for each in task.sources} | {
        source.source for each in new.inputs.values() for source in each.sources if task.kind == "check"
    }
    before, after = old.evidence, new.evidence
    if cited - before.reads.keys() and before.scans - after.scans:
        return "the files that it quotes from changed"
    if names := sorted(name for name in cited if before.reads.get(name, set()) - after.reads.get(name, set())):
        return f"{names[0]}, which it quotes, changed"
    if any(check.called in before.called - after.called for check in new.spec.checks):
        return "a call that it checks for was not made"
    return None


def changed_survey(storage: Storage, plan: Plan, old: Given, new: Given) -> str | None:
    """A plan outlasts a change in what the files say, unless it seems to have copied from them."""
    before, after = (
        load_value(storage, each.inputs[SURVEY].value) if SURVEY in each.inputs else "" for each in (old, new)
    )
    if before == after:
        return None
    stated = _words([[spec.objective, spec.args] for spec in plan.tasks] + [plan.result], with_numbers=True)
    copied, remaining = (stated & _words(before)) - _words(old.spec.objective), _words(after)
    for word in sorted(copied):
        # A figure may still be there, and now stand for something else.
        if word not in remaining or (word[0].isdigit() and len(word) > 1):
            return f"the plan took {word!r} from files that changed"
    # A plan with a task for each name in a file is incomplete once the file names another.
    if any(len(word) > 3 for word in copied) and any(word.isalpha() for word in remaining - _words(before)):
        return "the plan drew on files that now say more"
    return None


def _words(data: Any, *, with_numbers: bool = False) -> set[str]:
    texts = re.findall(r"\d+(?:\.\d+)?", as_text(data)) if with_numbers else []
    map_text(data, texts.append)
    return set(_WORD.findall(" ".join(texts).lower()))


def _arguments(storage: Storage, given: Given) -> Any:
    try:
        return resolve(given.spec.args, Values(storage, given.inputs, given.variables, given.item), Limits())
    except InvalidInput:
        return object()  # Equal to nothing, so the task runs, and says what is wrong.
