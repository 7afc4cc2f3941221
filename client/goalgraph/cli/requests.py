"""`requests`, `approve`, `reject` and `answer`, and asking at the terminal."""

import getpass
import sys
from pathlib import Path
from typing import Any

from goalgraph.cli.connection import connect
from goalgraph.cli.terminal import Json, json_or_text, json_pairs, looks_like_json, note, readable, say, say_json
from goalgraph.client import Client
from goalgraph_shared.contracts.views import RequestView
from goalgraph_shared.problems import InvalidInput

_PROMPTS_THAT_TAKE_TEXT = {
    "question": "type your answer, or n to reject",
    "effect": "y if it did not happen, n to reject, or type its result if it did",
    "undo": "y to run the undo, n to leave the effect standing, or type how you undid it yourself",
    "failure": "y to approve, n to reject, or type your answer",
}
_NOT_SHOWN = ("why", "question", "caution", "repeats", "replaces")
"""A request's message says what these details do."""
_YES_OR_NO_PROMPT = "y to approve, n to reject"


def list_requests(*, goal: str | None = None, as_json: Json = False) -> None:
    """List what waits for a person.

    Args:
        goal: Only this goal's requests.
    """
    requests = connect().requests(goal)
    if as_json:
        say_json({"items": requests, "next": None})
    else:
        say("\n\n".join(map(_describe, requests)) or "Nothing waits for a person.")


def approve(
    id: str,
    /,
    *,
    by: str | None = None,
    note: str | None = None,
    plan: Path | None = None,
    budget: list[str] | None = None,
    arguments: str | None = None,
    as_json: Json = False,
) -> None:
    """Approve a request.

    Args:
        id: The request, or a goal that has exactly one.
        by: Who decides.
        note: Why.
        plan: Run the plan in this file instead of the proposed one.
        budget: A new limit, as NAME=VALUE. Default: what the request says is needed, and at least twice as much.
        arguments: Make the call with exactly these arguments instead, as a JSON object.
    """
    client = connect()
    limits = json_pairs("--budget", budget or []) or None
    amended = _read_arguments(arguments)
    request_id = _request_id(client, id)
    request = client.approve(request_id, by=by, note=note, plan=plan, budget=limits, arguments=amended)
    _confirm(request, as_json)


def _read_arguments(text: str | None) -> dict[str, Any] | None:
    if text is None:
        return None
    arguments = json_or_text(text)
    if not isinstance(arguments, dict):
        raise InvalidInput("""--arguments takes a JSON object of all the arguments, as in '{"cents": 500}'""")
    return arguments


def reject(id: str, /, *, by: str | None = None, note: str | None = None, as_json: Json = False) -> None:
    """Reject a request. An agent goes on without the call that you reject, and reads your note.

    Args:
        id: The request, or a goal that has exactly one.
        by: Who decides.
        note: Why.
    """
    client = connect()
    _confirm(client.reject(_request_id(client, id), by=by, note=note), as_json)


def answer(id: str, text: str, /, *, by: str | None = None, note: str | None = None, as_json: Json = False) -> None:
    """Answer a request.

    Args:
        id: The request, or a goal that has exactly one.
        text: The answer, advice for the planner, the result of a call that did happen (text or JSON), or how you
            undid an effect yourself.
        by: Who answers.
        note: A remark for the record.
    """
    client = connect()
    _confirm(client.answer(_request_id(client, id), text, result=_structured(text), by=by, note=note), as_json)


def ask_on_terminal(client: Client, request: RequestView) -> bool:
    """Return whether the person has decided the request, and not left it open."""
    note("\n" + _describe(request))
    prompt = _PROMPTS_THAT_TAKE_TEXT.get(request.kind, _YES_OR_NO_PROMPT)
    while True:
        note(f"{prompt}; Enter leaves it open:")
        reply = sys.stdin.readline().strip()
        if not reply:
            return False
        if _decide(client, request, reply):
            return True


def _decide(client: Client, request: RequestView, reply: str) -> bool:
    """Act on what the person typed, and return whether it made sense. To a question, yes and no are answers."""
    person = getpass.getuser()
    is_question = request.kind == "question"
    if reply.lower() in ("y", "yes") and not is_question:
        client.approve(request.id, by=person)
    elif reply == "n" or (reply.lower() == "no" and not is_question):
        client.reject(request.id, by=person)
    elif request.kind in _PROMPTS_THAT_TAKE_TEXT:
        client.answer(request.id, reply, result=_structured(reply), by=person)
    else:
        return False
    return True


def _structured(text: str) -> Any:
    if not looks_like_json(text):
        return None
    return json_or_text(text)


def _request_id(client: Client, name: str) -> str:
    """A goal's id stands for its only open request."""
    is_goal_id = name.startswith("g_") and "." not in name
    if not is_goal_id:
        return name
    found = [request.id for request in client.requests(name)]
    if len(found) != 1:
        raise InvalidInput(f"the goal {name} has {len(found)} open requests; name one of: {', '.join(found) or 'none'}")
    return found[0]


def _confirm(request: RequestView, as_json: bool) -> None:
    if as_json:
        say_json(request)
    else:
        say(f"{request.id} {request.state}")


def _describe(request: RequestView) -> str:
    from goalgraph_shared.plans.plan_file import dump_plan

    heading = f"{request.id}  {request.kind}"
    if request.task:
        heading += f"  task {request.task}"
    lines = [heading, request.message]
    for name, value in request.detail.items():
        if not value or name in _NOT_SHOWN:
            continue
        if name == "plan":
            lines.append(f"plan:\n{dump_plan(value).rstrip()}")
        elif name == "earlier":
            lines += [f"earlier call: {call}" for call in value]
        elif name == "failures" and request.kind == "undo":
            continue  # The message quotes the one failure.
        else:
            lines.append(f"{name}: {readable(value)}")
    return "\n".join(lines)
