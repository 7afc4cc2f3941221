"""`serve`, `planner`, `worker` and `flower`: one process each."""

from typing import Annotated, Any, Literal

from cyclopts import Parameter, validators

from goalgraph_shared.contracts.plan import PLANNER
from goalgraph_shared.contracts.roles import Role
from goalgraph_shared.problems import InvalidInput, unknown
from goalgraph_shared.process import require_posix
from goalgraph_shared.process.logs import configure_logs
from goalgraph_shared.settings import Settings, load_settings

Slots = Annotated[int | None, Parameter(validator=validators.Number(gte=1), help="Tasks at once. Default: the role's.")]
Pool = Annotated[
    Literal["threads", "prefork"],
    Parameter(help="With prefork a slot is a process, and Flower can grow and shrink it."),
]


def _settings(**flags: Any) -> Settings:
    require_posix()
    settings = load_settings(**flags)
    configure_logs(settings.log_level)
    return settings


def serve(
    *,
    port: int | None = None,
    host: str | None = None,
    expect_role: Annotated[list[str] | None, Parameter(show=False)] = None,
) -> None:
    """Run the API and the coordinator.

    Args:
        port: Default: 8750.
        host: The address to listen on. Default: loopback.
    """
    settings = _settings(port=port, host=host)
    from goalgraph_orchestrator.api.server import serve

    serve(settings, expect_role or [])


def planner(*, concurrency: Slots = None, pool: Pool = "threads") -> int:
    """Run the planner service."""
    settings = _settings()
    from goalgraph_workers.planner.handler import PlannerHandler
    from goalgraph_workers.runtime.consumer import consume

    return consume(
        settings, PlannerHandler(settings), [PLANNER], concurrency or settings.roles[PLANNER].concurrency, pool
    )


def worker(
    *, role: Annotated[list[str], Parameter(consume_multiple=True)], concurrency: Slots = None, pool: Pool = "threads"
) -> int:
    """Run a worker for one or more roles.

    Args:
        role: A role to serve. May be repeated.
    """
    settings, roles = _settings(), list(dict.fromkeys(role))
    from goalgraph_workers.handler import RoleHandler
    from goalgraph_workers.runtime.consumer import consume

    if PLANNER in roles:
        raise InvalidInput("the planner is a service of its own; start it with `goalgraph planner`")
    for name in roles:
        # Roles are the server's to define, so a worker with only GOALGRAPH_TOOL_MODULES may serve any.
        if name not in settings.roles and (settings.config or not settings.tool_modules):
            raise InvalidInput(unknown("role", name, settings.roles))
    slots = concurrency or max(settings.roles.get(name, Role()).concurrency for name in roles)
    handler = RoleHandler(settings, roles, 1 if pool == "prefork" else slots)
    return consume(settings, handler, roles, slots, pool)


def flower(*, port: int | None = None, host: str | None = None) -> None:
    """Run Flower. Its user is `admin`; its password is GOALGRAPH_FLOWER_PASSWORD, or generated into the home.

    Args:
        port: Default: 5555.
        host: The address to listen on. Default: loopback.
    """
    from goalgraph.local.flower import serve_flower

    serve_flower(_settings(flower_port=port, host=host))
