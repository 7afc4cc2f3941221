"""`run`, `submit` and `plan`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Self

from cyclopts import Parameter

from goalgraph.cli.connection import connect
from goalgraph.cli.embedded import service_for
from goalgraph.cli.progress import report, see_through
from goalgraph.cli.terminal import Json, json_or_text, note, pairs, say, say_json
from goalgraph.client import Client, Goal
from goalgraph_shared.contracts.plan import PLANNER, JsonSchema
from goalgraph_shared.contracts.submission import Submission
from goalgraph_shared.contracts.views import GoalView
from goalgraph_shared.plans.plan_file import PlanFile, dump_plan
from goalgraph_shared.plans.validation import bind_inputs
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.settings import Settings, load_settings


@Parameter(name="*")
@dataclass(kw_only=True)
class Flags:
    plan: Path | None = None
    """Run the plan in this YAML or JSON file."""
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
    """A limit, as NAME=VALUE: tokens, cost_usd, seconds, model_calls, tool_calls, tasks, replans or depth."""
    label: list[str] = field(default_factory=list)
    """A label to filter by, as NAME=VALUE."""
    priority: int = 0
    """Higher runs first."""
    approve_plan: bool = False
    """Ask before the plan runs."""
    replan: bool = False
    """Let the planner change a plan that you wrote."""
    unattended: bool = False
    """Fail instead of waiting for a person."""
    follows: str | None = None
    """Start from this earlier goal's text, result, sources and files."""
    concurrency_key: str | None = None
    """Of the goals with this key, one runs at a time."""
    idempotency_key: str | None = None
    """Submitting again with this key gives the same goal."""


class Order:
    """A submission from the command line, checked as far as possible before anything starts."""

    def __init__(self, goal: str | None, flags: Flags, settings: Settings, *, plan_only: bool = False) -> None:
        self.flags, self.settings = flags, settings
        self.source = PlanFile(flags.plan, settings.limits) if flags.plan else None
        self.plan = self.source.load() if self.source else None
        if flags.files is not None and not flags.files.exists():
            raise InvalidInput(f"there is no folder {flags.files}; check --files")
        self.options: dict[str, Any] = {
            "goal": goal,
            "recipe": flags.recipe,
            "inputs": typed_inputs(flags.input, self.plan.inputs if self.plan else {}),
            "role": flags.role,
            "checks": [{"command": each} for each in flags.check],
            "budget": {name: json_or_text(value) for name, value in pairs("--budget", flags.budget).items()},
            "labels": pairs("--label", flags.label),
            "priority": flags.priority,
            "approve_plan": flags.approve_plan,
            "replan": flags.replan or None,
            "unattended": flags.unattended,
            "plan_only": plan_only,
        }
        # A service from before these fields would refuse even a null.
        self.options |= {name: value for name in ("follows", "concurrency_key") if (value := getattr(flags, name))}

    def check(self) -> Self:
        Submission.parse({**self.options, "plan": self.plan})
        if self.plan is not None:
            bind_inputs(self.plan, self.options["inputs"])
        return self

    def roles(self) -> set[str] | None:
        """The pools that an embedded service must start. None means all."""
        if self.flags.replan or (self.plan is None and self.flags.role is None):
            return None
        if self.plan is None:
            return {str(self.flags.role)}
        roles = {spec.role for spec in self.plan.tasks if spec.wait is None}
        roles |= {"reviewer" for spec in self.plan.tasks for check in spec.checks if check.review}
        return None if PLANNER in roles else roles

    def declared_inputs(self, client: Client) -> dict[str, JsonSchema]:
        """Those of the plan, or of the recipe, by which the flags' inputs are then read again."""
        declared = self.plan.inputs if self.plan else {}
        for recipe in client.recipes() if self.flags.recipe else ():
            if recipe.name == self.flags.recipe:
                declared = recipe.plan.get("inputs", {})
                self.options["inputs"] = typed_inputs(self.flags.input, declared)
        return declared

    def send(self, client: Client) -> Goal:
        plan = self.plan.to_data() if self.plan else None
        if self.flags.input:
            self.declared_inputs(client)
        try:
            goal = client.submit(
                plan=plan, files=self.flags.files, idempotency_key=self.flags.idempotency_key, **self.options
            )
        except InvalidInput as error:
            raise self.source.locate_submitted(error) if self.source else error from None
        for warning in goal.warnings:
            note(f"warning: {warning}")
        return goal

    def carry_out(self, client: Client) -> GoalView:
        goal = self.send(client)
        note(f"Goal {goal.id}")
        try:
            return see_through(client, goal.id)
        except KeyboardInterrupt:
            note(f"Cancelling {goal.id}")
            goal.cancel()
            raise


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
    from goalgraph.cli.goals import save_files

    request = Order(goal, flags or Flags(), load_settings()).check()
    with service_for(request.settings, request.roles()) as client:
        ended = request.carry_out(client)
        if out is not None and ended.state == "succeeded":
            save_files(client, ended, out)
        return report(ended, as_json)


def submit(goal: str | None = None, /, *, flags: Flags | None = None, as_json: Json = False) -> None:
    """Submit a goal to a running service and print its id.

    Args:
        goal: What you want done, in words.
    """
    submitted = Order(goal, flags or Flags(), load_settings()).check().send(connect())
    if as_json:
        say_json(submitted)
    else:
        say(submitted.id)


def plan(goal: str, /, *, files: Path | None = None, as_json: Json = False) -> int:
    """Print the plan for a goal, in the format that --plan reads, and run nothing.

    Args:
        goal: What you want done, in words.
        files: The folder that the goal would work on.
    """
    request = Order(goal, Flags(files=files), load_settings(), plan_only=True).check()
    with service_for(request.settings, None) as client:
        ended = request.carry_out(client)
    if ended.state != "succeeded":
        return report(ended, as_json)
    if as_json:
        say_json(ended.result)
    else:
        say(dump_plan(ended.result).rstrip())
    return 0


def typed_inputs(given: list[str], declared: dict[str, JsonSchema]) -> dict[str, Any]:
    return typed(pairs("--input", given), declared)


def typed(texts: dict[str, str], declared: dict[str, JsonSchema]) -> dict[str, Any]:
    """An input that the plan declares as a string stays text, even if it looks like a number."""
    return {
        name: text if declared.get(name, {}).get("type") == "string" else json_or_text(text)
        for name, text in texts.items()
    }
