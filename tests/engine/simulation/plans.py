"""Random goals that use every part of the plan format. Their calls share a few arguments, so that they often meet."""

from goalgraph_shared.contracts.plan import Plan
from goalgraph_shared.contracts.protocol import Heartbeat
from goalgraph_shared.contracts.roles import ToolInfo
from goalgraph_shared.contracts.submission import Brief
from goalgraph_shared.settings import Settings

LEASE_SECONDS = 10.0
LIMITED = "limited"
SIGNAL = "arrived"
DIRECTION = "Do it otherwise."
PAYEES = ["abe", "ada", "bob"]
EFFECTS = {
    "look": "read",
    "put": "idempotent",
    "seat": "idempotent",
    "pay": "irreversible",
    "post": "irreversible",
    "wire": "irreversible",
    "book": "irreversible",
    "hire": "irreversible",
}
NEEDS_APPROVAL = "wire"
CAN_RECONCILE = ("post", "hire")
CAN_UNDO = ("seat", "book", "hire")

SETTINGS = Settings(
    lease_seconds=LEASE_SECONDS,
    roles={"tester": {"tools": list(EFFECTS)}, LIMITED: {"tools": list(EFFECTS), "max_running": 1}},
)
_PARAMETERS = {"type": "object", "properties": {"value": {}, "seen": {}}}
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
_PERSONS_MARK = {"estimate_seconds": 1.5}
"""This marks the tool tasks that a person wrote, so that the engine's own word on that is not needed."""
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


def is_persons(spec):
    return spec.estimate_seconds == _PERSONS_MARK["estimate_seconds"]


def random_output(rng, by, receipts=()):
    """The list changes from one run of a task to the next, which reorders a `for_each` and flips a `when`."""
    return {"by": by, "payees": rng.choices(PAYEES, k=rng.randint(1, 3)), "receipts": list(receipts)}


def random_goal(rng, tools, customer):
    """Gives a brief, and a person's plan or None."""
    unattended = rng.random() < 0.2
    brief = Brief(
        goal="Do it.",
        context={"customer": customer},
        unattended=unattended,
        approve_plan=not unattended and rng.random() < 0.15,
        replan=rng.choice([None, None, True]),
        verify=rng.choice([None, None, None, True, False]),
        undo=rng.random() > 0.1,
        request_expiry_seconds=rng.choice([None, None, None, 3]),
        concurrency_key=rng.choice([None, None, "customer"]),
        checks=rng.choice([[], [], [], [{"expr": "true"}], _REVIEW]),
        budget={name: rng.randint(0, most) for name, most in _SMALL_BUDGETS.items() if rng.random() < 0.08},
    )
    if rng.random() < 0.35:
        return brief, None
    return brief, persons_plan(rng, tools)


def persons_plan(rng, tools):
    tasks = _random_tasks(rng, tools, 5)
    _mark_as_persons(tasks)
    return _plan_of(tasks)


def _mark_as_persons(tasks):
    for task in tasks:
        if "tool" in task:
            task |= _PERSONS_MARK
        elif "plan" in task:
            _mark_as_persons(task["plan"]["tasks"])


def _random_tasks(rng, tools, most):
    tasks = []
    for name in _NAMES[: rng.randint(1, most)]:
        tasks.append(_random_task(rng, tools, name, tasks))
    return tasks


def models_plan(rng, tools, earlier, most):
    """A revision keeps some tasks of the earlier plan, and may state one of its calls again under a new id."""
    old = []
    if earlier is not None:
        old = sorted(earlier.to_data()["tasks"], key=lambda task: task["id"])
    tasks = old[: rng.randint(0, len(old))]
    # These need only tasks that are kept.
    calls = [task for task in old[: len(tasks) + 1] if "tool" in task]
    for name in _NAMES[len(tasks) : max(len(tasks) + 1, rng.randint(1, most))]:
        if calls and rng.random() < 0.4:
            again = {field: value for field, value in rng.choice(calls).items() if field not in _PERSONS_MARK}
            tasks.append(again | {"id": f"{name}{rng.randint(2, 9)}"})
        else:
            tasks.append(_random_task(rng, tools, name, tasks))
    return _plan_of(tasks)


def _plan_of(tasks):
    return Plan.parse({"tasks": tasks, "result": _reference(tasks[-1]["id"])})


def _reference(path):
    return f"${{{path}}}"


def _random_task(rng, tools, name, earlier):
    needed = rng.sample(earlier, rng.randint(0, min(2, len(earlier))))
    needs = [task["id"] for task in needed]
    if rng.random() < 0.12:
        waits = [{"seconds": rng.randint(0, 30)}, {"signal": SIGNAL}, {"signal": SIGNAL, "timeout_seconds": 5}]
        return {"id": name, "needs": needs, "wait": rng.choice(waits), "approval": rng.random() < 0.1}
    task = {"id": name, "role": LIMITED if rng.random() < 0.2 else "tester", "needs": needs, "writes": ["**"]}
    value = rng.choice(PAYEES)
    if needed and rng.random() < 0.35:
        task |= {"for_each": _reference(_list_of(needed[0])), "max_failures": rng.choice([None, 0, 1])}
        value = "${item}"
    elif needed and rng.random() < 0.3:
        task["when"] = f"size({_list_of(needed[0])}) {rng.choice(['>', '<='])} 1"
    elif needed and _gives_payees(needed[0]) and rng.random() < 0.4:
        value = _reference(f"{needs[0]}.payees[0]")
    kind = rng.random()
    if kind < 0.6:
        # The tool passes over `seen`, which is there so that the task is given each output that it needs.
        task |= {"tool": rng.choice(tools), "args": {"value": value, "seen": list(map(_reference, needs))}}
    elif kind < 0.66:
        return _as_part(rng, tools, task, value) | _maybe_repeat(rng, [None])
    elif kind < 0.92:
        task |= {"objective": "Work.", "output_schema": {"type": "object"}}
    else:
        task |= {"objective": "Work.", "role": "planner"}
    if task["role"] != "planner":
        task |= _maybe_repeat(rng, [None, "size(output.payees) > 1"])
    options = {"checks": _REVIEW, "approval": True, "on_failure": "continue", "retries": 1, "writes": ["shared"]}
    return task | {field: value for field, value in options.items() if rng.random() < 0.12}


def _as_part(rng, tools, task, value):
    """The part's first task gets the value through the part's input, if it calls a tool."""
    tasks = _random_tasks(rng, tools, 2)
    if "tool" in tasks[0]:
        tasks[0]["args"]["value"] = "${inputs.payee}"
    plan = {"inputs": {"payee": {}}, "tasks": tasks, "result": _reference(tasks[-1]["id"])}
    part = {field: given for field, given in task.items() if field != "role"}
    return part | {"plan": plan, "args": {"payee": value}}


def _maybe_repeat(rng, conditions):
    if rng.random() > 0.1:
        return {}
    return {"repeat": {"max": rng.randint(1, 3), "until": rng.choice(conditions)}}


def _gives_payees(task):
    return "for_each" not in task and task.get("role") in ("tester", LIMITED)


def _list_of(task):
    if _gives_payees(task):
        return f"{task['id']}.payees"
    return task["id"]
