"""What a model says that it wrote or ran, held against the journal."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from goalgraph_shared.contracts.outcome import CheckResult
from goalgraph_shared.contracts.roles import COMMAND_TOOLS
from goalgraph_shared.text import shorten
from goalgraph_workers.checks.draft import Draft
from goalgraph_workers.tools.calls import Caller

_MAX_TEXT_CHARS = 100_000

# Only plain statements about the task's own work count, since an output also reports what documents say.
_SUFFIXES = "md|txt|csv|tsv|xlsx|docx|pdf|html|json|ya?ml|toml|xml|sql|py|ts|go|rs|java|rb|sh|css|png|svg"
_PATH = rf"[`'\"*]{{0,2}}(?P<path>[\w./-]{{1,200}}\.(?:{_SUFFIXES}))\b"
_ALSO = "(?:(?:also|just|now|then|successfully) )*"
_I = rf"\bI(?:'ve|\u2019ve| have)? {_ALSO}"
_SENTENCE = rf"(?:^|(?<=[.!] ))(?=(?-i:[A-Z])){_ALSO}"
_STORED = "wrote|written|saved|exported"
_DEEDS = [
    rf"(?:{_STORED}|created|updated|edited|modified|generated) (?:(?:the|a|new|file) )*{_PATH}",
    rf"(?:{_STORED}) (?:[\w'-]+ ){{0,8}}?(?:to|into|as) (?:(?:the|a|new|file) )*{_PATH}",
    r"(?:re-?)?(?:ran|(?<=ve )run|executed) (?:(?:all|the|unit|full|whole) )*(?:tests|test suite|pytest)\b",
]
_PERSONAL = [_I + deed for deed in _DEEDS]
# From a task that may write nothing, these are a change log or a summary.
_IMPERSONAL = [
    *(_SENTENCE + deed for deed in _DEEDS),
    rf"\b(?:has|have) been {_ALSO}(?:{_STORED}) (?:to|into|as|in) (?:the file )?{_PATH}",
    rf"(?<![\w./-]){_PATH}[`'\"*]{{0,2}} has been {_ALSO}(?:{_STORED}|created|updated)",
]
_MAX_FAULTS = 10


@dataclass
class _Journal:
    """What the task's successful calls show."""

    called: set[str] = field(default_factory=set)
    commands: list[str] = field(default_factory=list)
    elsewhere: list[str] = field(default_factory=list)
    """Arguments and results of tools that are not built in, which may write and run things outside the task."""
    results: list[str] = field(default_factory=list)


async def check_claims(caller: Caller, draft: Draft, values: dict[str, Any]) -> CheckResult | None:
    """None if the task claims nothing."""
    spec, text = caller.attempt.assignment.spec, "\n".join(_texts(draft.output))[:_MAX_TEXT_CHARS]
    patterns = [*_PERSONAL, *(_IMPERSONAL if spec.writes else ())]
    said = [match for each in patterns for match in re.finditer(each, text, re.IGNORECASE | re.MULTILINE)]
    if not (said or draft.claimed_files or draft.claimed_commands):
        return None
    journal, inputs = await _read_journal(caller), list(_texts(values))
    # Words that the task was given, or read, are a quotation and not a claim.
    seen = [spec.objective or "", *inputs, *journal.results]
    said = [match for match in said if not any(match[0] in each for each in seen)]
    paths = _unwritten(caller, journal, draft.claimed_files, [match["path"] for match in said if match.lastgroup])
    faults = [f"the task says that it wrote {shorten(each, 200)}, but no call wrote it" for each in paths]
    commands = [each for each in draft.claimed_commands if not _was_run(journal, each)]
    faults += [f"the task says that it ran {shorten(each, 200)!r}, but no call ran it" for each in commands]
    if any(match.lastgroup is None for match in said) and not _may_have_tested(caller, journal, inputs):
        faults.append("the task says that it ran the tests, but no call ran anything")
    return CheckResult(check="claims", passed=not faults, detail="; ".join(faults[:_MAX_FAULTS]))


async def _read_journal(caller: Caller) -> _Journal:
    journal = _Journal()
    for step in caller.steps:
        if step.error is None:
            args, result = [list(_texts(await caller.attempt.load(each))) for each in (step.args, step.result)]
            journal.called.add(step.name)
            journal.results += result
            if step.name in COMMAND_TOOLS:
                journal.commands += args
            elif step.name not in caller.toolbox.built_in:
                journal.elsewhere += args + result
    return journal


def _unwritten(caller: Caller, journal: _Journal, listed: list[str], said: list[str]) -> Iterator[str]:
    for claim in dict.fromkeys([*listed, *said]):
        path = claim.strip().removeprefix("./")
        # An answer in words may speak for the tasks before it.
        written = [*caller.workspace.layer, *(() if claim in listed else caller.workspace.view.changes)]
        is_written = any(f"/{each}".endswith(f"/{path}") for each in written)
        if path and not is_written and not any(path in each for each in journal.elsewhere):
            yield path


def _was_run(journal: _Journal, command: str) -> bool:
    if not (command := _spaced(command)) or re.split(r"[ (:]", command)[0] in journal.called:
        return True
    return any(command in _spaced(each) for each in (*journal.commands, *journal.elsewhere))


def _may_have_tested(caller: Caller, journal: _Journal, inputs: list[str]) -> bool:
    can_run = any(name in COMMAND_TOOLS for name in caller.attempt.assignment.tools)
    reports_on_others = not can_run and any("test" in each.lower() for each in inputs)
    return bool(journal.commands or journal.called - caller.toolbox.built_in or reports_on_others)


def _texts(data: Any) -> Iterator[str]:
    if isinstance(data, dict | list):
        for each in data.values() if isinstance(data, dict) else data:
            yield from _texts(each)
    elif isinstance(data, str):
        yield data


def _spaced(text: str) -> str:
    return " ".join(text.split())
