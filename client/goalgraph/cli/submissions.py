"""`run`, `submit` and `plan`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Self

from cyclopts import Parameter

from goalgraph.cli.connection import configured_limits, connect, connect_or_start
from goalgraph.cli.progress import follow_or_cancel, report
from goalgraph.cli.results import save_files
from goalgraph.cli.terminal import Json, json_or_text, json_pairs, note, pairs, say, say_json
from goalgraph.client import Client, Goal
from goalgraph.errors import ApiError
from goalgraph.operations.calls import without_nulls
from goalgraph.operations.plans import check_submission, load_plan, naming_lines_of, open_plan
from goalgraph_shared.contracts.plan import PLANNER, JsonSchema, Plan
from goalgraph_shared.plans.graph import with_inner_tasks
from goalgraph_shared.plans.plan_file import dump_plan
from goalgraph_shared.plans.written_plan import WrittenPlan
from goalgraph_shared.problems import InvalidInput


@Parameter(name="*")
@dataclass(kw_only=True)
class Flags:
    plan: Path | None = None
    """Run the plan in this YAML or JSON file, or this plan function, as in my_plans.py:settle."""
    recipe: str | None = None
    """Run the plan that is kept under this name."""
    files: Path | None = None
    """The folder that the goal works on. It is never changed."""
    input: list[str] = field(default_factory=list)
    """An input of the plan, as NAME=VALUE."""
    role: str | None = None
    """Run the goal as one task of this role, with no planning."""
    check: list[str] = field(default_factory=list)
    """A command that must succeed in the sandbox, on the goal's files."""
    budget: list[str] = field(default_factory=list)
    """A limit, as NAME=VALUE: tokens, cost_usd, seconds, model_calls, tool_calls, tasks, replans, stages or depth."""
    label: list[str] = field(default_factory=list)
    """A label to filter by, as NAME=VALUE."""
    priority: int = 0
    """Higher runs first."""
    approve_plan: bool = False
    """Ask before the plan runs."""
    replan: bool = False
    """Let the planner change a plan that you wrote."""
    verify: Annotated[bool | None, Parameter(negative="--no-verify")] = None
    """Whether the planner looks at the outcome, and may plan on. Default: only for a plan that a model wrote."""
    unattended: bool = False
    """Fail instead of waiting for a person."""
    no_undo: bool = False
    """Leave the effects standing if the goal fails or is cancelled."""
    follows: str | None = None
    """Start from this earlier goal's text, result, sources and files."""
    concurrency_key: str | None = None
    """Of the goals with this key, one runs at a time."""
    idempotency_key: str | None = None
    """Submitting again with this key gives the same goal."""


class PreparedSubmission:
    """A submission from the command line, checked as far as possible before anything starts."""

    def __init__(self, goal: str | None, flags: Flags, *, plan_only: bool = False) -> None:
        self.flags = flags
        self.plan_file: WrittenPlan | None = None
        self.plan: Plan | None = None
        self._declared_inputs: dict[str, JsonSchema] = {}
        limits = configured_limits()
        if flags.plan is not None:
            self.plan_file = open_plan(flags.plan, limits)
            self.plan = load_plan(self.plan_file)
            self._declared_inputs = self.plan.inputs
        if flags.files is not None and not flags.files.exists():
            raise InvalidInput(f"there is no folder {flags.files}; check --files")
        self.options: dict[str, Any] = {
            "goal": goal,
            "recipe": flags.recipe,
            "inputs": typed_inputs(flags.input, self._declared_inputs),
            "role": flags.role,
            "checks": [{"command": each} for each in flags.check],
            "budget": json_pairs("--budget", flags.budget),
            "labels": pairs("--label", flags.label),
            "priority": flags.priority,
            "approve_plan": flags.approve_plan,
            "replan": flags.replan or None,
            "unattended": flags.unattended,
            "plan_only": plan_only,
        }
        # Version 0.1.0 made a batch's keys from the options above. A newer one is left out unless it is given, so
        # that such a batch still finds its goals.
        optional = {
            "follows": flags.follows or None,
            "concurrency_key": flags.concurrency_key or None,
            "verify": flags.verify,
        }
        self.options |= without_nulls(optional)
        if flags.no_undo:
            self.options["undo"] = False

    def check(self) -> Self:
        check_submission({**self.options, "plan": self.plan})
        return self

    def roles(self) -> set[str] | None:
        """Return the pools that an embedded service must start, or None if it needs them all."""
        if self.flags.replan or self.flags.verify:
            return None
        if self.plan is not None:
            return _roles_of(self.plan)
        if self.flags.role is not None:
            return {self.flags.role}
        return None

    @property
    def needs_home(self) -> bool:
        """The submission refers to what the home has stored, so a temporary home would not do."""
        flags = self.flags
        return bool(flags.idempotency_key or flags.concurrency_key or flags.follows or flags.recipe)

    def declared_inputs(self, client: Client) -> dict[str, JsonSchema]:
        """Return the inputs of the plan or the recipe. The --input flags are read again by a recipe's types."""
        if not self.flags.recipe:
            return self._declared_inputs
        try:
            recipe = client.recipe(self.flags.recipe)
        except (ApiError, InvalidInput):
            return self._declared_inputs  # The submission will get an error that names the nearest recipe.
        declared: dict[str, JsonSchema] = recipe.plan.get("inputs", {})
        self._declared_inputs = declared
        self.options["inputs"] = typed_inputs(self.flags.input, declared)
        return declared

    def send(self, client: Client) -> Goal:
        plan = self.plan.to_data() if self.plan else None
        if self.flags.input:
            self.declared_inputs(client)
        with naming_lines_of(self.plan_file):
            goal = client.submit(
                plan=plan, files=self.flags.files, idempotency_key=self.flags.idempotency_key, **self.options
            )
        for warning in goal.warnings:
            note(f"warning: {warning}")
        return goal


def _roles_of(plan: Plan) -> set[str] | None:
    """Return the roles that a plan uses, or None if it has a sub-planner or names a recipe, which may use any."""
    roles = set()
    for spec in with_inner_tasks(plan.tasks):
        if spec.recipe is not None:
            return None
        if spec.role:
            roles.add(spec.role)
        if any(check.review for check in spec.checks):
            roles.add("reviewer")
    if PLANNER in roles:
        return None
    return roles


def run(
    goal: str | None = None,
    /,
    *,
    flags: Flags | None = None,
    out: Annotated[Path | None, Parameter(help="Put the files that the goal produced in this folder.")] = None,
    as_json: Json = False,
) -> int:
    """Submit a goal, show its progress and print its result.

    Uses GOALGRAPH_URL or a running `up`. Otherwise it starts what the goal needs, and stops it afterwards.

    Args:
        goal: What you want done, in words.
    """
    submission = PreparedSubmission(goal, flags or Flags()).check()
    with connect_or_start(submission.roles(), needs_home=submission.needs_home) as client:
        ended = follow_or_cancel(client, submission.send(client))
        if out is not None and ended.state == "succeeded":
            save_files(client, ended, out)
        return report(ended, as_json)


def submit(goal: str | None = None, /, *, flags: Flags | None = None, as_json: Json = False) -> None:
    """Submit a goal to a running service and print its id.

    Args:
        goal: What you want done, in words.
    """
    submission = PreparedSubmission(goal, flags or Flags()).check()
    submitted = submission.send(connect())
    if as_json:
        say_json(submitted)
    else:
        say(submitted.id)


def plan(
    goal: str | None = None, /, *, plan: Path | None = None, files: Path | None = None, as_json: Json = False
) -> int:
    """Print the plan for a goal, in the format that --plan reads, and run nothing.

    Args:
        goal: What you want done, in words.
        plan: In place of a goal: a plan function to print, as in my_plans.py:settle.
        files: The folder that the goal would work on.
    """
    if goal is None and plan is not None:
        _print_plan(load_plan(open_plan(plan, configured_limits())).to_data(), as_json)
        return 0
    if plan is not None:
        raise InvalidInput("give either a goal for the planner, or --plan; drop one")
    submission = PreparedSubmission(goal, Flags(files=files), plan_only=True).check()
    with connect_or_start(roles=None, needs_home=False) as client:
        ended = follow_or_cancel(client, submission.send(client))
    if ended.state != "succeeded":
        return report(ended, as_json)
    _print_plan(ended.result, as_json)
    return 0


def _print_plan(data: dict[str, Any], as_json: bool) -> None:
    if as_json:
        say_json(data)
    else:
        say(dump_plan(data).rstrip())


def typed_inputs(given: list[str], declared: dict[str, JsonSchema]) -> dict[str, Any]:
    return {name: typed_input(text, declared.get(name, {})) for name, text in pairs("--input", given).items()}


def typed_input(text: str, schema: JsonSchema) -> Any:
    """An input that the plan declares as a string stays text, even if it looks like a number."""
    if schema.get("type") == "string":
        return text
    return json_or_text(text)
