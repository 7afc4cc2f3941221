"""Many goals at once. Each has an idempotency key made from its content, so a batch can be sent again."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Unpack

from goalgraph.operations.calls import Operation, path_of, post_once
from goalgraph.operations.files import Files, upload
from goalgraph.operations.goals import Options, PlanSource, submission
from goalgraph.operations.results import with_schemas
from goalgraph_shared.contracts.submission import Submission
from goalgraph_shared.contracts.views import GoalView
from goalgraph_shared.jsondata import digest
from goalgraph_shared.problems import InvalidInput

LABEL = "batch"
_MERGED = ("inputs", "labels", "context", "budget", "files")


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
    shared, source = yield from submission(None, plan, files, options)
    bodies = []
    for number, item in enumerate(items):
        try:
            bodies.append((yield from _body(shared, item)))
        except InvalidInput as error:
            raise error.under("items", number) from None
    digests = [digest(body) for body in bodies]
    name, goals, seen = name or digest(digests)[:12], [], Counter[str]()
    for number, (body, content) in enumerate(zip(bodies, digests, strict=True)):
        seen[content] += 1
        key = body.pop("idempotency_key", None) or f"batch-{digest([name, content, seen[content]])}"
        body["labels"] = {**body.get("labels", {}), LABEL: name}
        try:
            goals.append((yield from post_once(GoalView, path_of("goals"), body, key)))
        except InvalidInput as error:
            raise (source.locate_submitted(error) if source else error).under("items", number) from None
        if on_submitted is not None:
            on_submitted(goals[-1])
    return goals


def _body(shared: dict[str, Any], item: str | Mapping[str, Any]) -> Operation[dict[str, Any]]:
    """Checked as far as it can be here, so that a bad item stops the batch before any goal starts."""
    from goalgraph_shared.plans.validation import bind_inputs

    own: dict[str, Any] = {"goal": item} if isinstance(item, str) else with_schemas(dict(item))
    if "plan" in own:
        own["plan"] = (yield from submission(None, own["plan"], None, {}))[0]["plan"]
    if own.get("files") is not None:
        own["files"] = yield from upload(own["files"])
    body = shared | own
    body |= {
        each: {**shared[each], **own[each]}
        for each in _MERGED
        if shared.get(each) and isinstance(own.get(each), Mapping)
    }
    parsed = Submission.parse({field: value for field, value in body.items() if field != "idempotency_key"})
    if parsed.plan is not None:
        bind_inputs(parsed.plan, parsed.inputs)
    return body
