"""`requests`, `approve`, `reject` and `answer`, and asking at the terminal."""

import getpass
import sys
from pathlib import Path
from typing import Any

from goalgraph.cli.connection import connect
from goalgraph.cli.terminal import Json, json_or_text, note, pairs, readable, say, say_json
from goalgraph.client import Client
from goalgraph_shared.contracts.views import RequestView
from goalgraph_shared.problems import InvalidInput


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
    from goalgraph_shared.plans.plan_file import PlanFile

    client, source = connect(), PlanFile(plan) if plan else None
    limits = {name: json_or_text(value) for name, value in pairs("--budget", budget).items()} if budget else None
    edited = source.load().to_data() if source else None
    amended = None if arguments is None else json_or_text(arguments)
    if arguments is not None and not isinstance(amended, dict):
        raise InvalidInput("""--arguments takes a JSON object of all the arguments, as in '{"cents": 500}'""")
    try:
        request_id = _request_id(client, id)
        _confirm(client.approve(request_id, by=by, note=note, plan=edited, budget=limits, arguments=amended), as_json)
    except InvalidInput as error:
        raise source.locate_submitted(error) if source else error from None


def reject(id: str, /, *, by: str | None = None, note: str | None = None, as_json: Json = False) -> None:
    """Reject a request.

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
        text: The answer, advice for the planner, or the result of an effect that did happen (text or JSON).
        by: Who answers.
        note: A remark for the record.
    """
    client = connect()
    _confirm(client.answer(_request_id(client, id), text, result=_structured(text), by=by, note=note), as_json)


def ask_on_terminal(client: Client, request: RequestView) -> bool:
    """False if the person leaves the request open."""
    note("\n" + _describe(request))
    choices = {"question": "type your answer, or n to reject"}
    choices |= dict.fromkeys(("effect", "failure"), "y to approve, n to reject, or type your answer")
    while True:
        note(f"{choices.get(request.kind, 'y to approve, n to reject')}; Enter leaves it open:")
        reply = sys.stdin.readline().strip()
        if not reply:
            return False
        if reply.lower() in ("y", "yes") and request.kind != "question":
            client.approve(request.id, by=getpass.getuser())
        elif reply == "n" or (reply.lower() == "no" and request.kind != "question"):
            client.reject(request.id, by=getpass.getuser())
        elif request.kind in choices:
            client.answer(request.id, reply, result=_structured(reply), by=getpass.getuser())
        else:
            continue
        return True


def _structured(text: str) -> Any:
    return json_or_text(text) if text.lstrip().startswith(("{", "[")) else None


def _request_id(client: Client, name: str) -> str:
    if "." in name or not name.startswith("g_"):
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

    lines = [f"{request.id}  {request.kind}" + (f"  task {request.task}" if request.task else ""), request.message]
    for name, value in request.detail.items():
        if value and name not in ("why", "question"):
            lines.append(f"plan:\n{dump_plan(value).rstrip()}" if name == "plan" else f"{name}: {readable(value)}")
    return "\n".join(lines)
