"""From a submission to a goal that may be accepted. Blocks: it validates, and stores blobs."""

import secrets
import time
from typing import Any

from goalgraph_orchestrator.engine.budget import ceiling, needs_price, require_within_ceiling
from goalgraph_orchestrator.engine.goals import NewGoal, Sender, single_task_plan
from goalgraph_orchestrator.engine.permissions import goal_catalogue
from goalgraph_orchestrator.files.storage import Storage, load_tree, store_tree, store_value
from goalgraph_orchestrator.goals.follow_ups import legacy_of
from goalgraph_orchestrator.goals.recipes import find_recipe
from goalgraph_orchestrator.store.stores import Stores
from goalgraph_shared.contracts.budget import Limits
from goalgraph_shared.contracts.files import Entry, Tree
from goalgraph_shared.contracts.plan import Plan
from goalgraph_shared.contracts.roles import Catalogue
from goalgraph_shared.contracts.submission import Brief, Submission
from goalgraph_shared.jsondata import digest, encode
from goalgraph_shared.paths import clean_path
from goalgraph_shared.plans.plan_file import require_task_limit
from goalgraph_shared.plans.validation import bind_inputs, contract_problems, validate_plan
from goalgraph_shared.plans.warnings import plan_warnings
from goalgraph_shared.problems import InvalidInput, Problem, unknown
from goalgraph_shared.settings import Settings
from goalgraph_shared.settings.prices import cost_usd, no_price

_MAX_CONTEXT_BYTES = 100_000
_BYTES_A_FILE = 400


def new_goal_id() -> str:
    """Ids sort by the time at which they were made."""
    return first_id_at(time.time()) + secrets.token_hex(5)


def first_id_at(seconds: float) -> str:
    return f"g_{min(max(0, int(seconds * 1_000)), 16**11 - 1):011x}"


def max_submission_bytes(limits: Limits) -> int:
    return limits.plan_bytes + limits.goal_bytes + limits.files * _BYTES_A_FILE


def parse_submission(data: Any, limits: Limits) -> Submission:
    if isinstance(data, dict) and data.get("plan") is not None:
        try:
            require_task_limit(data["plan"], limits)
            if excess := limits.excess("plan_bytes", len(encode(data["plan"]))):
                raise InvalidInput(f"is too large: {excess}")
        except InvalidInput as error:
            raise error.under("plan") from None
    return Submission.parse(data)


def admit(
    stores: Stores, known: Catalogue, sender: Sender, submission: Submission, idempotency_key: str | None
) -> NewGoal:
    settings, storage = stores.settings, stores.blobs.of(sender.tenant)
    brief = Brief(**{name: getattr(submission, name) for name in Brief.model_fields if name != "inputs"})
    catalogue = goal_catalogue(known, settings, sender.tenant, brief)
    _require_valid_brief(brief, settings, catalogue, sender.tenant)
    plan, inputs = submission.plan, submission.inputs
    if submission.recipe is not None:
        with stores.database.read() as connection:
            plan = Plan.parse(find_recipe(connection, sender.tenant, submission.recipe).plan)
        inputs = _with_goal(plan, inputs, brief.goal)
    if plan is not None:
        try:
            validate_plan(plan, catalogue)
        except InvalidInput as error:
            raise error.under("plan" if submission.recipe is None else "recipe") from None
        inputs = bind_inputs(plan, inputs)
        if len(plan.tasks) > (most := ceiling(settings, sender.tenant)["tasks"]):
            raise InvalidInput([Problem(("plan", "tasks"), f"this tenant's ceiling is {most:,} tasks a goal")])
    elif brief.role is not None:
        plan = single_task_plan(brief)
        try:
            validate_plan(plan, catalogue)
        except InvalidInput as error:
            raise InvalidInput([Problem(each.place[2:], each.message) for each in error.problems]) from None
    _require_prices(brief, plan, settings, catalogue, sender.tenant)
    tree = admit_files(storage, submission.files, settings.limits)
    warnings = plan_warnings(plan, catalogue, load_tree(storage, tree)) if submission.plan and plan else []
    fingerprint = idempotency_key and digest(
        [submission.model_dump(mode="json", exclude={"files"}, exclude_defaults=True), tree]
    )
    return NewGoal(
        id=new_goal_id(),
        tenant=sender.tenant,
        submitted_by=sender.name,
        brief=brief,
        plan=plan,
        variables={name: store_value(storage, value, settings.limits) for name, value in inputs.items()},
        tree=tree,
        idempotency_key=idempotency_key,
        fingerprint=fingerprint,
        warnings=list(map(str, warnings)),
        legacy=None if brief.follows is None else legacy_of(stores, sender.tenant, brief.follows, tree),
    )


def admit_files(storage: Storage, files: dict[str, str | Entry], limits: Limits) -> str | None:
    """The id of the tree. Every blob in it exists, so an accepted goal never misses data."""
    size = sum(len(each.encode()) if isinstance(each, str) else each.size for each in files.values())
    if excess := limits.excess("files", len(files)) or limits.excess("files_bytes", size):
        raise InvalidInput([Problem(("files",), excess)])
    tree: Tree = {}
    for path, given in files.items():
        try:
            if isinstance(given, str):
                given = Entry(storage.put(given.encode()), len(given.encode()))
            elif storage.size(given.hash) != given.size:
                raise InvalidInput(f"no blob has this hash and size; upload it with PUT /v1/blobs/{given.hash}")
            tree[clean_path(path)] = given
        except InvalidInput as error:
            raise error.under("files", path) from None
    for path in tree:
        folder = path
        while folder := folder.rpartition("/")[0]:
            if folder in tree:
                raise InvalidInput([Problem(("files", path), f"{folder!r} is both a file and a folder; rename one")])
    return store_tree(storage, tree)


def _with_goal(recipe: Plan, inputs: dict[str, Any], goal: str | None) -> dict[str, Any]:
    """A goal in words stands for the one text that a recipe still lacks."""
    missing = [name for name, schema in recipe.inputs.items() if name not in inputs and "default" not in schema]
    is_meant = goal and len(missing) == 1 and recipe.inputs[missing[0]].get("type") == "string"
    return {**inputs, missing[0]: goal} if is_meant else inputs


def _require_valid_brief(brief: Brief, settings: Settings, catalogue: Catalogue, tenant: str) -> None:
    problems = list(contract_problems(brief.output_schema, brief.checks))
    if excess := settings.limits.excess("goal_bytes", len((brief.goal or "").encode())):
        problems.append(Problem(("goal",), f"is too long; put the material in a file. {excess}"))
    if len(encode(brief.context)) > _MAX_CONTEXT_BYTES:
        problems.append(Problem(("context",), f"is over the limit of {_MAX_CONTEXT_BYTES:,} bytes; send less"))
    tools = {name for role in settings.roles.values() for name in role.tools}
    for kind, names, known in (("role", brief.allow.roles, settings.roles), ("tool", brief.allow.tools, tools)):
        problems += [
            Problem(("allow", f"{kind}s"), unknown(kind, name, known)) for name in names or () if name not in known
        ]
    if any(check.review for check in brief.checks) and "reviewer" not in catalogue.roles:
        problems.append(Problem(("checks",), "a review needs the reviewer role, which this goal may not use"))
    if problems:
        raise InvalidInput(problems)
    require_within_ceiling(brief.budget, settings, tenant)


def _require_prices(brief: Brief, plan: Plan | None, settings: Settings, catalogue: Catalogue, tenant: str) -> None:
    if not needs_price(brief.budget.given(), settings, tenant):
        return
    roles = catalogue.roles if plan is None else {spec.role for spec in plan.tasks if spec.objective is not None}
    for model in {catalogue.roles[name].model or settings.model for name in roles}:
        if model is not None and cost_usd(settings, model, 1, 1) is None:
            raise InvalidInput([Problem(("budget", "cost_usd"), no_price(model))])
