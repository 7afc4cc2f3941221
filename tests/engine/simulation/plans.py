"""Random goals that use every part of the plan format."""

from goalgraph_shared.contracts.plan import Plan
from goalgraph_shared.contracts.protocol import Heartbeat
from goalgraph_shared.contracts.roles import ToolInfo
from goalgraph_shared.contracts.submission import Brief
from goalgraph_shared.settings import Settings

LEASE_SECONDS = 10.0
LIMITED = "limited"
SIGNAL = "arrived"
EFFECTS = {"look": "read", "put": "idempotent", "pay": "irreversible", "post": "irreversible", "wire": "irreversible"}
NEEDS_APPROVAL, CAN_RECONCILE = "wire", "post"

SETTINGS = Settings(
    lease_seconds=LEASE_SECONDS,
    roles={"tester": {"tools": list(EFFECTS)}, LIMITED: {"tools": list(EFFECTS), "max_running": 1}},
)
_PARAMETERS = {"type": "object", "properties": {"value": {}}}
_INFOS = [
    ToolInfo(name=name, description="", parameters=_PARAMETERS, effect=effect, definition="1")
    for name, effect in EFFECTS.items()
]
TOOLS = {name: _INFOS if name in ("tester", LIMITED) else [] for name in SETTINGS.roles}
_NAMED = [tool for role in SETTINGS.roles.values() for tool in role.tools]
FIRST_HEARTBEAT = Heartbeat(
    worker="", roles=[], slots=0, tokens=[], tools=TOOLS, named=_NAMED, toolsets={name: name for name in TOOLS}
)
"""Each role's one toolset has the role's name as its id."""

_NAMES = "abcde"
_REVIEW = [{"review": "It is right."}]
_SMALL_BUDGETS = {
    "tool_calls": 4,
    "model_calls": 4,
    "tokens": 400,
    "tasks": 4,
    "replans": 1,
    "stages": 1,
    "depth": 0,
    "seconds": 20,
}


def random_plan(rng, earlier=None, most=5):
    """With `earlier`, a revision that keeps some of its tasks."""
    kept = sorted(earlier.to_data()["tasks"], key=lambda task: task["id"]) if earlier else []
    tasks = kept[: rng.randint(0, len(kept))]
    for name in _NAMES[len(tasks) : max(len(tasks) + 1, rng.randint(1, most))]:
        tasks.append(_random_task(rng, name, [task["id"] for task in tasks]))
    return Plan.parse({"tasks": tasks, "result": f"${{{tasks[-1]['id']}}}"})


def random_goal(rng):
    """A brief, and a person's plan or None."""
    unattended = rng.random() < 0.2
    brief = Brief(
        goal="Do it.",
        unattended=unattended,
        approve_plan=not unattended and rng.random() < 0.15,
        replan=rng.choice([None, None, True]),
        verify=rng.choice([None, None, None, True, False]),
        request_expiry_seconds=rng.choice([None, None, None, 3]),
        concurrency_key=rng.choice([None, None, "customer"]),
        checks=rng.choice([[], [], [], [{"expr": "true"}], _REVIEW]),
        budget={name: rng.randint(0, most) for name, most in _SMALL_BUDGETS.items() if rng.random() < 0.12},
    )
    return brief, None if rng.random() < 0.35 else random_plan(rng)


def _random_task(rng, name, earlier):
    needs = rng.sample(earlier, rng.randint(0, min(2, len(earlier))))
    if rng.random() < 0.15:
        waits = [{"seconds": rng.randint(0, 30)}, {"signal": SIGNAL}, {"signal": SIGNAL, "timeout_seconds": 5}]
        return {"id": name, "needs": needs, "wait": rng.choice(waits), "approval": rng.random() < 0.1}
    task = {"id": name, "role": LIMITED if rng.random() < 0.2 else "tester", "needs": needs, "writes": ["**"]}
    kind = rng.random()
    if kind < 0.5:
        task |= {"tool": rng.choice(list(EFFECTS)), "args": {"value": [f"${{{need}}}" for need in needs]}}
    else:
        task |= {"objective": "Work.", **({"role": "planner"} if kind > 0.88 else {})}
    if needs and rng.random() < 0.25:
        task |= {"for_each": f"${{{needs[0]}}}", "max_failures": rng.choice([None, 0, 1])}
    elif needs and rng.random() < 0.15:
        task["when"] = f"size({needs[0]}) > 1"
    options = {"checks": _REVIEW, "approval": True, "on_failure": "continue", "retries": 1, "writes": ["shared"]}
    return task | {field: value for field, value in options.items() if rng.random() < 0.12}
