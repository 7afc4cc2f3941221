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
Restored = Annotated[
    bool,
    Parameter(help="Give this once after a restore from a backup. It pauses schedules and holds irreversible calls."),
]


def _set_up_process(**flags: Any) -> Settings:
    """Load the settings and set up the logs. This comes before the slow imports, so a mistake is reported at once."""
    require_posix()
    settings = load_settings(**flags)
    configure_logs(settings.log_level)
    return settings


def serve(
    *,
    port: int | None = None,
    host: str | None = None,
    restored: Restored = False,
    private: Annotated[bool, Parameter(show=False)] = False,
    expect_role: Annotated[list[str] | None, Parameter(show=False)] = None,
) -> None:
    """Run the API and the coordinator.

    Args:
        port: Default: 8750.
        host: The address to listen on. Default: loopback.
    """
    settings = _set_up_process(port=port, host=host)
    from goalgraph_orchestrator.api.server import serve

    serve(settings, expect_role or [], is_private=private, is_restored=restored)


def planner(*, concurrency: Slots = None, pool: Pool = "threads") -> int:
    """Run the planner service."""
    settings = _set_up_process()
    from goalgraph_workers.planner.handler import PlannerHandler
    from goalgraph_workers.runtime.consumer import consume

    slots = concurrency or settings.roles[PLANNER].concurrency
    return consume(settings, PlannerHandler(settings), [PLANNER], slots, pool)


def worker(
    *, role: Annotated[list[str], Parameter(consume_multiple=True)], concurrency: Slots = None, pool: Pool = "threads"
) -> int:
    """Run a worker for one or more roles.

    Args:
        role: A role to serve. May be repeated.
    """
    settings = _set_up_process()
    from goalgraph_workers.handler import RoleHandler
    from goalgraph_workers.runtime.consumer import consume

    roles = list(dict.fromkeys(role))
    if PLANNER in roles:
        raise InvalidInput("the planner is a service of its own; start it with `goalgraph planner`")
    # Roles are the server's to define, so a worker with only GOALGRAPH_TOOL_MODULES may serve any.
    may_serve_any = settings.tool_modules and not settings.config
    for name in roles:
        if name not in settings.roles and not may_serve_any:
            raise InvalidInput(unknown("role", name, settings.roles))
    slots = concurrency or max(settings.roles.get(name, Role()).concurrency for name in roles)
    slots_a_process = 1 if pool == "prefork" else slots
    handler = RoleHandler(settings, roles, slots_a_process)
    return consume(settings, handler, roles, slots, pool)


def flower(*, port: int | None = None, host: str | None = None) -> None:
    """Run Flower. Its user is `admin`; its password is GOALGRAPH_FLOWER_PASSWORD, or generated into the home.

    Args:
        port: Default: 5555.
        host: The address to listen on. Default: loopback.
    """
    from goalgraph.local.flower import serve_flower

    serve_flower(_set_up_process(flower_port=port, host=host))
