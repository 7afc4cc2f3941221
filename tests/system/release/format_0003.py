"""The goals in the homes of format 0003, each caught at a moment where an upgrade could repeat or lose a call."""

from types import SimpleNamespace

from goalgraph.testing import call, finish, propose
from tests.support import Service, eventually
from tests.system.faults.stacks import start_worker
from tests.system.release import homes
from tests.system.release.homes import LONG, agent, task

CONFIG = homes.HERE / "0003/goalgraph.toml"
_GATE = "upgraded"
_SOON_SECONDS = 60
"""The sleep and the schedule fall due after the home has been saved, and before any test opens it."""
_PATIENCE_SECONDS = 120


def script(model, *, is_mended):
    def finish_once_mended(asked):
        return finish("mended" if is_mended else "broken")

    def finish_with_last_result(asked):
        return finish("scene.png" if "scene.png" in asked.last else asked.last)

    model.on_task("Pay, then charge", call("pay", cents=1), call("charge", cents=2), finish("both"))
    model.on_task("Pay and fail", call("pay", cents=3), finish_once_mended)
    model.on_task("Charge and fail", call("charge", cents=100), finish_once_mended)
    model.on_task("Render", call("render"), finish_with_last_result)
    model.on_task("Pay and pause", call("pay", cents=4), call("relay", gate=_GATE), finish("paused"))
    plan = [agent("a", "Pay and pause"), task("b", "relay", value="${a}")]
    model.on_goal("Plan a payment", propose(*plan, result="${b}"))


def _submit(service, *tasks, **options):
    return service.submit(*tasks, budget=LONG, **options)


def _request(service, goal, kind):
    def of_that_kind():
        return [each for each in service.client.requests(goal.id) if each.kind == kind]

    [request] = eventually(of_that_kind, _PATIENCE_SECONDS)
    return request.id


def _add_unknown_outcomes(service, goals):
    """The worker is killed during two irreversible calls, one of which a person has amended."""
    goals.unknown = _submit(service, task("a", "pay", cents=5, gate=_GATE))
    goals.amended_unknown = _submit(service, task("a", "charge", cents=100, gate=_GATE))
    amended = {"cents": 40, "gate": _GATE}
    service.client.approve(_request(service, goals.amended_unknown, "tool_call"), arguments=amended)
    eventually(lambda: service.calls(goals.unknown) and service.calls(goals.amended_unknown))
    service.kill("workers.1")
    _request(service, goals.unknown, "effect")
    _request(service, goals.amended_unknown, "effect")


def _add_failures_and_approvals(service, goals):
    checked = {"checks": [{"expr": "output == 'mended'"}], "retries": 0}
    broken = {**task("b", "break_until", gate=_GATE), "needs": ["a"]}
    goals.failed_agent = _submit(service, agent("a", "Pay and fail", **checked))
    goals.failed_later = _submit(service, task("a", "pay", cents=6), broken)
    goals.amended_done = _submit(service, agent("a", "Charge and fail", **checked))
    service.client.approve(_request(service, goals.amended_done, "tool_call"), arguments={"cents": 30})
    for goal in (goals.failed_agent, goals.failed_later, goals.amended_done):
        assert service.settle(goal).state == "failed"

    goals.approval = _submit(service, agent("a", "Pay, then charge"))
    _request(service, goals.approval, "tool_call")
    goals.amended_unmade = _submit(service, {**task("a", "pay", cents=100), "role": "clerk", "approval": True})
    service.client.approve(_request(service, goals.amended_unmade, "task"), arguments={"cents": 20})


def _add_waits(service, goals):
    goals.callback = _submit(service, task("a", "render"))
    goals.agent_callback = _submit(service, agent("a", "Render it"))
    first = {"id": "first", "wait": {"signal": "late"}}
    second = {"id": "second", "wait": {"signal": "early"}, "needs": ["first"]}
    result = ["${first.payload}", "${second.payload}"]
    goals.signal = _submit(service, first, second, result=result, concurrency_key="ann")
    service.client.signal(goals.signal.id, "early", "kept")
    for goal in (goals.callback, goals.agent_callback, goals.signal):
        eventually(lambda goal=goal: service.client.get(goal.id).waits)
    goals.follow_up = _submit(service, task("a", "relay", value="followed"), follows=goals.signal.id)
    goals.queued = _submit(service, task("a", "relay", value="queued"), concurrency_key="ann")


def _add_running(service, goals):
    goals.in_flight = _submit(service, task("a", "pay", cents=7, gate=_GATE))
    goals.not_yet_deferred = _submit(service, task("a", "upload", gate=_GATE))
    goals.planned = service.client.submit("Plan a payment", budget=LONG)
    eventually(lambda: service.calls(goals.in_flight) and service.calls(goals.not_yet_deferred))
    eventually((service.folder / f"reached-{goals.planned.id}").exists)


def _save_schedule(service, name):
    plan = {"tasks": [task("a", "relay", value=name)]}
    service.client.save_schedule(name, plan=plan, budget=LONG, every_seconds=_SOON_SECONDS)


def _calls(service, goals):
    return {name: service.calls(goal) for name, goal in vars(goals).items()}


def _fill(service):
    """Returns what a test needs to know about the home."""
    goals = SimpleNamespace()
    script(service.model, is_mended=False)
    _add_unknown_outcomes(service, goals)
    _add_failures_and_approvals(service, goals)
    _add_waits(service, goals)
    _add_running(service, goals)
    _save_schedule(service, "paused")
    service.client.pause_schedule("paused")
    with service.http() as http:
        goal_ids = [goal.id for goal in vars(goals).values()]
        replies = homes.read_everything(http, goal_ids, ["/v1/requests?state=all", "/v1/schedules/paused"])
    # These two move on by themselves, so the replies leave them out.
    _save_schedule(service, "ticking")
    goals.sleep = _submit(service, {"id": "nap", "wait": {"seconds": _SOON_SECONDS}}, result="awake")
    eventually(lambda: service.client.get(goals.sleep.id).waits)
    ids = {name: goal.id for name, goal in vars(goals).items()}
    return {"goals": ids, "replies": replies, "calls": _calls(service, goals)}


def carry_on(service, expected):
    """Give each goal what it waits for. Returns the goals' results and the calls that were made, by goal."""
    client = service.client
    goals = SimpleNamespace(**{name: client.get(goal_id) for name, goal_id in expected["goals"].items()})
    client.answer(_request(service, goals.unknown, "effect"), "it was paid")
    client.approve(_request(service, goals.amended_unknown, "effect"))
    client.approve(_request(service, goals.approval, "tool_call"))
    for goal in (goals.failed_agent, goals.failed_later, goals.amended_done):
        client.retry(goal.id)
    client.signal(goals.signal.id, "late", "sent")
    client.answer(_request(service, goals.in_flight, "effect"), "it was paid too")
    eventually(lambda: service.calls(goals.not_yet_deferred), _PATIENCE_SECONDS)
    with service.http() as http:
        for name in ("callback", "agent_callback", "not_yet_deferred"):
            [earlier_call] = expected["calls"][name]
            http.post(f"/v1/callbacks/{earlier_call['callback']}", json={"result": "scene.png"}).raise_for_status()
    results = {name: client.wait(goal.id, _PATIENCE_SECONDS).result for name, goal in vars(goals).items()}
    return results, _calls(service, goals)


def start_workers(service):
    """Workers start only now, so that none finds the gate shut or the model without its script."""
    script(service.model, is_mended=True)
    service.open_gate(_GATE)
    start_worker(service, "workers.1", "tester", "--role", "clerk")


def build(new_database, folder):
    database_url = new_database()
    archive = homes.archive_of("0003", database_url)
    stored = {"database_url": database_url, "blob_url": folder / "blobs"}
    with Service(CONFIG, roles=["planner", "tester"], lease_seconds=10, **stored) as service:
        expected = _fill(service)
        sql = homes.dump(database_url)
        service.open_gate(_GATE)
    homes.save(archive, sql, folder / "blobs", expected)

    # The release carries a copy to its end, which shows the keys that it gives to the calls that are still to come.
    copy = {"database_url": new_database(), "blob_url": folder / "copy/blobs"}
    homes.restore("0003", copy["database_url"], folder / "copy")
    with Service(CONFIG, roles=["planner"], lease_seconds=5, **copy) as service:
        start_workers(service)
        _, expected["later_calls"] = carry_on(service, expected)
    homes.save(archive, sql, folder / "blobs", expected)
