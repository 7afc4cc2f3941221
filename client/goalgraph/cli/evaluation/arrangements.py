"""The ways to run a case, and the service that each needs."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from goalgraph.cli.embedded import run_watched
from goalgraph.cli.evaluation.cases import Case
from goalgraph.client import Client
from goalgraph.local.deployment import Deployment, shared_pools
from goalgraph.operations.plans import open_plan
from goalgraph_shared.contracts.plan import PLANNER
from goalgraph_shared.contracts.roles import Role
from goalgraph_shared.problems import InvalidInput, unknown
from goalgraph_shared.setting_sources import PREFIX
from goalgraph_shared.settings import Settings

GENERALIST = "generalist"
"""The role of the single agent."""

_FORMS = ("planned", "single", "role:NAME", "plan:FILE", "recipe:NAME")
_GENERALIST_INSTRUCTIONS = "Take facts from the sources, and do all arithmetic with a tool."


@dataclass(frozen=True)
class Arrangement:
    name: str
    options: dict[str, Any]

    @property
    def is_recipe(self) -> bool:
        return "recipe" in self.options

    def submission(self, case: Case) -> dict[str, Any]:
        """Return all that a run gets of its case, which leaves out what it is judged by."""
        takes_inputs = "plan" in self.options or self.is_recipe
        recorded = None
        if case.calls is not None:
            recorded = [call.model_dump(exclude_defaults=True) for call in case.calls]
        return {
            "goal": case.goal,
            "files": case.files or None,
            "inputs": case.inputs if takes_inputs else {},
            "output_schema": case.output_schema,
            "budget": case.budget.given(),
            "recorded": recorded,
            "unattended": True,
            "labels": {"eval": self.name[:200]},
            **self.options,
        }


def parse_arrangement(name: str, settings: Settings) -> Arrangement:
    kind, _, argument = name.partition(":")
    if name == "planned":
        return Arrangement(name, _without_generalist(settings))
    if name == "single":
        return Arrangement(name, {"role": GENERALIST})
    if kind in ("role", "recipe") and argument:
        return Arrangement(name, {kind: argument})
    if kind == "plan" and argument:
        plan = open_plan(argument, settings.limits).load()
        return Arrangement(name, {"plan": plan.to_data()})
    raise InvalidInput(unknown("arrangement", name, _FORMS))


def _without_generalist(settings: Settings) -> dict[str, Any]:
    """Return the options that keep the planner from using the single agent's role."""
    if settings.url is not None and GENERALIST not in settings.roles:
        # The roles of a service elsewhere are not known here, unless its settings are.
        return {}
    return {"allow": {"roles": [role for role in settings.roles if role != GENERALIST]}}


def generalist(settings: Settings) -> Role:
    """Return one role that has the tools of all."""
    roles = [role for name, role in settings.roles.items() if name != PLANNER]
    return Role(
        description="Does a whole goal alone",
        instructions=_GENERALIST_INSTRUCTIONS,
        tools=list(dict.fromkeys(tool for role in roles for tool in role.tools)),
        hosts=list(dict.fromkeys(host for role in roles for host in role.hosts)),
        max_steps=max(role.max_steps for role in roles),
    )


@contextmanager
def own_service(settings: Settings, model: str | None) -> Iterator[Client]:
    """A service in a temporary home, with the single agent's role and, if one is given, this model for every role."""
    roles = {GENERALIST: generalist(settings), **settings.roles}
    if model is not None:
        roles = {name: role.model_copy(update={"model": model}) for name, role in roles.items()}
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="goalgraph-eval-")))
        # The user's database and broker may be those of a service that is running, so this one gets its own.
        changes = {"home": home, "port": 0, "roles": roles, "model": model or settings.model, "broker_url": None}
        variables = {
            PREFIX + "ROLES": json.dumps({name: role.model_dump(mode="json") for name, role in roles.items()}),
            PREFIX + "DATABASE_URL": f"sqlite:///{home / 'goalgraph.db'}",
            PREFIX + "BLOB_URL": str(home / "blobs"),
        }
        deployment = Deployment(
            settings.model_copy(update=changes), [], log_folder=home / "logs", environment={**os.environ, **variables}
        )
        deployment.pools = shared_pools(roles)
        yield stack.enter_context(run_watched(deployment))
