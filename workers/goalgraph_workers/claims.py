"""What a model says that it wrote or ran, held against the journal."""

import re
from collections.abc import Iterator
from typing import Any

from goalgraph_shared.contracts.outcome import CheckResult
from goalgraph_shared.text import shorten
from goalgraph_workers.calls import Caller
from goalgraph_workers.draft import Draft

_RUNNERS = ("run_command", "run_python")
_MAX_TEXT_CHARS = 100_000

# Only plain statements about the task's own work count, since an output also reports what documents say.
_SUFFIXES = "md|txt|csv|tsv|xlsx|docx|pdf|html|json|ya?ml|toml|xml|sql|py|ts|go|rs|java|rb|sh|css|png|svg"
_PATH = rf"[`'\"*]{{0,2}}(?P<path>[\w./-]{{1,200}}\.(?:{_SUFFIXES}))\b"
_I = r"(?:\bI(?:'ve|\u2019ve| have)? |(?:^|(?<=[.!] ))(?=(?-i:[A-Z])))(?:(?:also|just|now|then|successfully) )*"
_STORED = "wrote|written|saved|exported"
_WRITING = [
    rf"{_I}(?:{_STORED}|created|updated|edited|modified|generated) (?:(?:the|a|new|file) )*{_PATH}",
    rf"{_I}(?:{_STORED}) (?:[\w'-]+ ){{0,8}}?(?:to|into|as) (?:(?:the|a|new|file) )*{_PATH}",
]
_PASSIVE = [
    rf"\b(?:has|have) been (?:successfully )?(?:{_STORED}) (?:to|into|as|in) (?:the file )?{_PATH}",
    rf"(?<![\w./-]){_PATH}[`'\"*]{{0,2}} has been (?:successfully )?(?:{_STORED}|created|updated)",
]
_TESTING = rf"{_I}(?:re-?)?(?:ran|(?<=ve )run|executed) (?:(?:all|the|unit|full|whole) )*(?:tests|test suite|pytest)\b"


async def check_claims(caller: Caller, draft: Draft, values: dict[str, Any]) -> CheckResult | None:
    """None if the task claims nothing."""
    spec = caller.attempt.assignment.spec
    text = draft.output if isinstance(draft.output, str) else "\n".join(_texts(draft.output))
    said = [
        match
        for pattern in (*_WRITING, *(_PASSIVE if spec.writes else ()), _TESTING)
        for match in re.finditer(pattern, text[:_MAX_TEXT_CHARS], re.IGNORECASE | re.MULTILINE)
    ]
    if not (said or draft.claimed_files or draft.claimed_commands):
        return None
    commands, other_calls, seen = [], [], [spec.objective or "", *_texts(values)]
    for step in caller.steps:
        if step.error is None:
            args = list(_texts(await caller.attempt.load(step.args)))
            result = list(_texts(await caller.attempt.load(step.result)))
            seen += result
            if step.name in _RUNNERS:
                commands += args
            elif step.name not in caller.toolbox.built_in:
                other_calls += args + result
    # Words that the task was given, or read, are a quotation and not a claim.
    said = [match for match in said if not any(match[0] in each for each in seen)]
    called = {step.name for step in caller.steps if step.error is None}
    faults = []
    for path in dict.fromkeys([*draft.claimed_files, *(match["path"] for match in said if match.lastgroup)]):
        written = [*caller.workspace.layer, *(() if path in draft.claimed_files else caller.workspace.view.changes)]
        is_written = any(f"/{each}".endswith(f"/{path.strip().removeprefix('./')}") for each in written)
        if path.strip() and not is_written and not any(path in each for each in other_calls):
            faults.append(f"the task says that it wrote {shorten(path, 200)}, but no call wrote it")
    for command in draft.claimed_commands:
        names_a_tool = re.split(r"[\s(:]", command.strip())[0] in called
        was_run = any(_spaced(command) in _spaced(each) for each in (*commands, *other_calls))
        if command.strip() and not names_a_tool and not was_run:
            faults.append(f"the task says that it ran {shorten(command, 200)!r}, but no call ran it")
    could_have_tested = commands or called - caller.toolbox.built_in
    if any(match.lastgroup is None for match in said) and not could_have_tested:
        faults.append("the task says that it ran the tests, but no call ran anything")
    return CheckResult(check="claims", passed=not faults, detail="; ".join(faults[:10]))


def _texts(data: Any) -> Iterator[str]:
    if isinstance(data, dict | list):
        for each in data.values() if isinstance(data, dict) else data:
            yield from _texts(each)
    elif isinstance(data, str):
        yield data


def _spaced(text: str) -> str:
    return " ".join(text.split())
