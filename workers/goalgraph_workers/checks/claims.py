"""The files and commands that a model lists when it finishes are held against the journal."""

import re
from dataclasses import dataclass, field

from goalgraph_shared.contracts.outcome import CheckResult
from goalgraph_shared.contracts.roles import COMMAND_TOOLS
from goalgraph_shared.text import shorten
from goalgraph_workers.checks.draft import Draft, texts_in
from goalgraph_workers.tools.calls import Caller

_MAX_FAULTS = 10


@dataclass
class _Journal:
    """What the task's successful calls show."""

    called: set[str] = field(default_factory=set)
    commands: list[str] = field(default_factory=list)
    elsewhere: list[str] = field(default_factory=list)
    """The arguments and results of tools that are not built in, which may write and run things outside the task."""


async def check_claims(caller: Caller, draft: Draft) -> CheckResult | None:
    """The result is None if the task claims nothing."""
    if not draft.claimed_files and not draft.claimed_commands:
        return None
    journal = await _read_journal(caller)
    faults = []
    for path in dict.fromkeys(each.strip().removeprefix("./") for each in draft.claimed_files):
        if path and not _was_written(caller, journal, path):
            faults.append(f"the task says that it wrote {shorten(path, 200)}, but no call wrote it")
    for command in map(_single_spaced, draft.claimed_commands):
        if command and not _was_run(journal, command):
            faults.append(f"the task says that it ran {shorten(command, 200)!r}, but no call ran it")
    return CheckResult(check="claims", passed=not faults, detail="; ".join(faults[:_MAX_FAULTS]))


async def _read_journal(caller: Caller) -> _Journal:
    journal = _Journal()
    for step in caller.steps:
        if step.error is not None:
            continue
        journal.called.add(step.name)
        if step.name in COMMAND_TOOLS:
            journal.commands += texts_in(await caller.attempt.load(step.args))
        elif step.name not in caller.toolbox.built_in:
            journal.elsewhere += texts_in(await caller.attempt.load(step.args))
            journal.elsewhere += texts_in(await caller.attempt.load(step.result))
    return journal


def _was_written(caller: Caller, journal: _Journal, path: str) -> bool:
    """A claim may leave out the folders of a file."""
    if any(f"/{written}".endswith(f"/{path}") for written in caller.workspace.layer):
        return True
    return any(path in text for text in journal.elsewhere)


def _was_run(journal: _Journal, command: str) -> bool:
    """Models also list their tool calls as commands."""
    first_word = re.split(r"[ (:]", command)[0]
    if first_word in journal.called:
        return True
    return any(command in _single_spaced(text) for text in (*journal.commands, *journal.elsewhere))


def _single_spaced(text: str) -> str:
    return " ".join(text.split())
