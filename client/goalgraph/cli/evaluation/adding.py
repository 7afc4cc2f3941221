"""`eval CASES --add ID`: a goal that has run becomes a case, with its files and its recorded calls."""

import json
import shutil
import stat
import tempfile
import textwrap
import zipfile
from pathlib import Path
from typing import Any

from goalgraph.cli.evaluation.cases import load_cases
from goalgraph.cli.evaluation.scoring import would_be_effects
from goalgraph.client import Client
from goalgraph_shared.contracts.budget import Limits
from goalgraph_shared.contracts.provenance import CallView
from goalgraph_shared.contracts.submission import RecordedCall
from goalgraph_shared.contracts.views import ENDED_GOAL_STATES, GoalView
from goalgraph_shared.paths import clean_path
from goalgraph_shared.plans.plan_file import dump_plan
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.text import decode_text


def add_case(client: Client, cases: Path, goal_id: str, limits: Limits) -> dict[str, Any]:
    """Append the case and return it. The file is replaced only once its new text has been read back."""
    goal = client.get(goal_id)
    if goal.state not in ENDED_GOAL_STATES:
        raise InvalidInput(f"the goal is {goal.state}; wait for it or cancel it, and then add it")
    try:
        text = _text_without(cases, goal.id, limits)
        cases.parent.mkdir(parents=True, exist_ok=True)
        folder = f"{cases.stem}-files/{goal.id}"
        with tempfile.TemporaryDirectory(prefix="goalgraph-") as scratch:
            path = client.export(goal.id, Path(scratch) / "goal.zip")
            with zipfile.ZipFile(path) as archive:
                case = _case_of(goal, json.loads(archive.read("submission.json")), client.calls(goal.id))
                if _extract_inputs(archive, cases.parent / folder):
                    case["files"] = folder
        _replace_if_readable(cases.resolve(), _appended(text, case, cases.suffix), cases.parent, limits)
    except OSError as error:
        raise InvalidInput(f"cannot add to {cases}: {error.strerror}") from None
    return case


def _text_without(cases: Path, case_id: str, limits: Limits) -> str:
    """Return the text of the cases, which must not have this one yet."""
    if not cases.exists():
        return ""
    text = decode_text(cases.read_bytes())
    if text.strip() in ("", "[]"):
        return ""
    if case_id in text and any(each.id == case_id for each in load_cases(cases, limits)):
        raise InvalidInput(f"{cases} already has the case {case_id}; to add it afresh, delete it there")
    return text


def _case_of(goal: GoalView, submission: dict[str, Any], calls: list[CallView]) -> dict[str, Any]:
    case: dict[str, Any] = {"id": goal.id, "goal": (goal.goal or "").strip() or goal.title}
    case |= {name: submission[name] for name in ("inputs", "output_schema", "budget") if submission.get(name)}
    if goal.state == "succeeded":
        case["expected"] = goal.result
        case["effects"] = [each.model_dump() for each in would_be_effects(calls)]
    else:
        # What the goal should have given is not known, so the case asks only that it succeeds.
        case["checks"] = [{"expr": "true"}]
    case["calls"] = [_as_record(call) for call in calls if _can_be_recorded(call)]
    return case


def _can_be_recorded(call: CallView) -> bool:
    """A case holds only results. A read that also gave pages, files or pictures is harmless, so it is made again."""
    if call.effect == "read" and call.has_attachments:
        return False
    return call.in_replay != "not_made"


def _as_record(call: CallView) -> dict[str, Any]:
    record = RecordedCall(**call.model_dump(include=set(RecordedCall.model_fields)))
    return record.model_dump(exclude_defaults=True)


def _extract_inputs(archive: zipfile.ZipFile, folder: Path) -> bool:
    members = [each for each in archive.infolist() if each.filename.startswith("inputs/")]
    for member in members:
        target = folder / clean_path(member.filename.removeprefix("inputs/"))
        target.parent.mkdir(parents=True, exist_ok=True)
        with archive.open(member) as source, target.open("wb") as file:
            shutil.copyfileobj(source, file)
        if (member.external_attr >> 16) & stat.S_IXUSR:
            target.chmod(target.stat().st_mode | stat.S_IXUSR)
    return bool(members)


def _appended(text: str, case: dict[str, Any], suffix: str) -> str:
    """The case is written in the form that the file has or, in a new file, that its name suggests."""
    text = text.rstrip("\n")
    start = text.lstrip()[:1] or {".jsonl": "{", ".json": "["}.get(suffix.lower())
    line = json.dumps(case, ensure_ascii=False)
    if start == "[" and not text:
        return f"[\n{line}\n]\n"
    if start == "[":
        return f"{text.rstrip().removesuffix(']').rstrip().removesuffix(',')},\n{line}\n]\n"
    if text:
        text += "\n"
    if start == "{":
        return f"{text}{line}\n"
    first_item = next((each for each in text.split("\n") if each.lstrip().startswith("- ")), "-")
    margin = first_item.partition("-")[0]
    return f"{text}{margin}- {textwrap.indent(dump_plan(case), margin + '  ').lstrip()}"


def _replace_if_readable(cases: Path, text: str, base: Path, limits: Limits) -> None:
    """The draft lies in `base`, because that is where the cases' folders are looked for."""
    draft = base / f".{cases.name}.new"
    try:
        draft.write_text(text, encoding="utf-8")
        load_cases(draft, limits)
        if cases.exists():
            shutil.copymode(cases, draft)
        draft.replace(cases)
    except InvalidInput as error:
        raise InvalidInput(f"nothing was added: {str(error).replace(str(draft), cases.name)}") from None
    finally:
        draft.unlink(missing_ok=True)
