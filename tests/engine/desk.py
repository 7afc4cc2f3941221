"""A worker that a test plays one message at a time."""

from dataclasses import replace

from goalgraph_orchestrator.engine.cancellation import cancel
from goalgraph_orchestrator.engine.ledger.callbacks import Address
from goalgraph_orchestrator.engine.messages import receive
from goalgraph_orchestrator.engine.reruns import retry
from goalgraph_shared.contracts.outcome import Failure, Value
from goalgraph_shared.contracts.plan import Plan
from goalgraph_shared.contracts.protocol import Record, callback_token
from goalgraph_shared.contracts.roles import Catalogue
from goalgraph_shared.contracts.work import Deferral, Proposal, Step
from tests.engine.driver import begin, claim, new_goal, task
from tests.engine.simulation.plans import SETTINGS, TOOLS

BROKEN = Failure(code="tool_error", message="broken")
PASSING = Failure(code="tool_error", message="the hotel is away", fault="passing")


class Desk:
    """A worker whose outside world is the list `made`."""

    def __init__(self, driver):
        self.driver, self.made, self.undone = driver, [], []
        tools = {role: {each.name: each for each in infos} for role, infos in TOOLS.items()}
        driver.catalogue = Catalogue(SETTINGS.roles, tools)

    def submit(self, *tasks, **brief):
        self.goal = self.driver.do(new_goal(*tasks, **brief))

    def plan(self, *tasks):
        """The planner's next proposal."""
        self.driver.sweep(1)
        planning = self.driver.do(claim("planner"))
        plan = Plan.parse({"tasks": list(tasks), "result": f"${{{tasks[-1]['id']}}}"})
        self.driver.complete(planning, proposal=Proposal(plan=plan, revision=planning.planning.revision, by_model=True))

    def submit_to_planner(self, *tasks, **brief):
        self.goal = self.driver.do(replace(new_goal(task("unused"), goal="Do it.", verify=False, **brief), plan=None))
        self.plan(*tasks)

    def claim(self):
        return self.driver.do(claim())

    def ask(self, held, args, **fields):
        return self.driver.do(begin(held, "pay", args, **fields))

    def send(self, message):
        return self.driver.change(self.goal, receive, message)

    def record(self, held, permit, index=0, **fields):
        fields = fields or {"result": Value(inline="receipt")}
        step = Step(index=index, kind="tool", name="pay", effect=permit.key, sending=permit.sending, **fields)
        self.send(Record(op="record", token=held.token, steps=[step]))

    def think(self, held, index):
        self.send(Record(op="record", token=held.token, steps=[Step(index=index, kind="model", name="m")]))

    def call(self, held, args, index=0, **fields):
        permit = self.ask(held, args, index=index, **fields)
        if permit.status == "ok":
            self.made.append(args)
        if permit.status in ("ok", "recorded"):
            self.record(held, permit, index)
        return permit

    def run(self, args, **fields):
        """One tool task, from its claim to its end or its pause."""
        held = self.claim()
        permit = self.call(held, args, **fields)
        self.driver.complete(held)
        return permit

    def run_all(self, **fields):
        """Each task pays its item, until none is ready."""
        for _ in range(3):
            while held := self.claim():
                self.call(held, held.item.inline, **fields)
                self.driver.complete(held)
            self.driver.sweep(1)

    def fail_next(self, failure=BROKEN):
        self.driver.complete(self.claim(), outcome="failed", failure=failure)

    def undo(self, **outcome):
        held = self.claim()
        permit = self.ask(held, "")
        self.record(held, permit, undoes=True, **outcome)
        if outcome:
            self.driver.complete(held, outcome="failed", failure=PASSING)
            self.driver.sweep(5)
        else:
            self.undone.append(held.undo.args.inline)
            self.driver.complete(held)

    def defer(self, held, permit, seconds=1_000):
        step = Step(index=0, kind="tool", name="pay")
        self.driver.complete(
            held, outcome="deferred", deferral=Deferral(key=permit.key, step=step, timeout_seconds=seconds)
        )
        return Address.parse(callback_token(held.callback_secret, self.goal, held.task_id, permit.key, permit.sending))

    def do(self, transition, *arguments, **options):
        return self.driver.change(self.goal, transition, *arguments, **options)

    def cancel_and_retry(self):
        self.do(cancel, "person")
        self.do(retry, "person")

    @property
    def stored(self):
        return self.driver.stored(self.goal).goal

    @property
    def effects(self):
        return sorted((each.args.inline, each.state) for each in self.driver.stored(self.goal).rows.effects.values())

    @property
    def requests(self):
        return self.driver.open_requests(self.goal)
