"""Many goals at once. Each has an idempotency key made from its content, so a batch can be sent again."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Unpack

from goalgraph.operations.calls import Operation, path_of, post_once
from goalgraph.operations.goals import Options, submission
from goalgraph.operations.plans import PlanSource, check_submission, naming_lines_of, read_plan
from goalgraph.operations.results import with_schemas
from goalgraph.operations.uploads import Files, upload
from goalgraph_shared.contracts.views import GoalView
from goalgraph_shared.jsondata import digest
from goalgraph_shared.problems import InvalidInput

LABEL = "batch"
_MERGED_FIELDS = ("inputs", "labels", "context", "budget", "files")
"""In these fields an item adds to what the batch gives. In any other it replaces it."""


def submit_many(
    items: Iterable[str | Mapping[str, Any]],
    *,
    name: str | None = None,
    plan: PlanSource = None,
    files: Files | None = None,
    on_submitted: Callable[[GoalView], None] | None = None,
    **options: Unpack[Options],
) -> Operation[list[GoalView]]:
    """Start a goal for each item, which is a goal in words or the arguments of `submit`. The options hold for all.

    The goals get the label `batch=NAME`. Under the same name, the same item gives the same goal. The default name is
    a digest of all the items.
    """
    shared, plan_file = yield from submission(None, plan, files, options)
    # Every item is checked first, so that a bad one stops the batch before any goal starts.
    bodies = []
    for number, item in enumerate(items):
        try:
            body = yield from _body_of(item, shared)
            check_submission(body)
        except InvalidInput as error:
            raise error.under("items", number) from None
        bodies.append(body)

    digests = [digest(body) for body in bodies]
    name = name or digest(digests)[:12]
    times_seen = Counter[str]()
    goals = []
    for number, (body, content) in enumerate(zip(bodies, digests, strict=True)):
        # Two equal items are two goals, so the key counts them.
        times_seen[content] += 1
        key = body.pop("idempotency_key", None) or f"batch-{digest([name, content, times_seen[content]])}"
        body["labels"] = {**body.get("labels", {}), LABEL: name}
        try:
            with naming_lines_of(plan_file):
                goal = yield from post_once(GoalView, path_of("goals"), body, key)
        except InvalidInput as error:
            raise error.under("items", number) from None
        goals.append(goal)
        if on_submitted is not None:
            on_submitted(goal)
    return goals


def _body_of(item: str | Mapping[str, Any], shared: dict[str, Any]) -> Operation[dict[str, Any]]:
    if isinstance(item, str):
        return shared | {"goal": item}
    own: dict[str, Any] = with_schemas(dict(item))
    if "plan" in own:
        own["plan"], _ = yield from read_plan(own["plan"])
    if own.get("files") is not None:
        own["files"] = yield from upload(own["files"])
    body = shared | own
    for field in _MERGED_FIELDS:
        if shared.get(field) and isinstance(own.get(field), Mapping):
            body[field] = {**shared[field], **own[field]}
    return body
