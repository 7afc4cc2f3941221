"""No path through a random plan carries outside text to an unasked call.

The judge knows nothing of exposure. A stranger's text holds a marker, every model that is shown the marker puts it
into all that it writes, and the judge looks for it in the calls that are let through.
"""

import random
from collections import Counter
from dataclasses import replace

from goalgraph_orchestrator.engine import permits
from goalgraph_orchestrator.engine.cancellation import cancel
from goalgraph_orchestrator.engine.signals import send_signal
from goalgraph_shared.contracts.outcome import Failure, Value
from goalgraph_shared.contracts.plan import Plan
from goalgraph_shared.contracts.roles import Catalogue, Role, ToolInfo
from goalgraph_shared.contracts.work import Proposal, Step
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.plans.references import resolve
from tests.engine.driver import begin, claim, new_goal, payment, task
from tests.engine.simulation.plans import SETTINGS

SEEDS = 60
MARKER = "STRANGER"
MAX_CLAIMS = 30
ROLES = ("tester", "planner", "reviewer")
CHOICE = {"enum": ["yes", "no"]}
TOOLS = {
    name: ToolInfo(name=name, description="", parameters={"type": "object"}, definition="1", **fields)
    for name, fields in {
        "look": {"effect": "read"},
        "put": {"effect": "idempotent", "trusted": True},
        "pay": {"effect": "irreversible", "trusted": True, "content": ["text"]},
    }.items()
}
CATALOGUE = Catalogue(
    {**SETTINGS.roles, "tester": Role(tools=list(TOOLS)), "reviewer": Role()},
    {"tester": TOOLS, "planner": {}, "reviewer": {}},
)


class Author:
    """Writes random tasks. `words` is what it puts into each of them."""

    def __init__(self, rng, words, is_person):
        self.rng = rng
        self.words = words
        self.is_person = is_person

    def plan(self, variables=(), depth=0):
        names = [f"inputs.{name}" for name in variables]
        tasks = []
        for name in "abcd"[: self.rng.randint(2, 4 - depth)]:
            tasks.append(self.task(name, names, [each["id"] for each in tasks], depth))
        return {"tasks": tasks, "result": f"${{{tasks[-1]['id']}}}"}

    def task(self, name, variables, earlier, depth):
        rng = self.rng
        names = [*variables, *earlier]
        spec = {"id": name}
        if names and rng.random() < 0.2:
            spec["for_each"] = f"${{{rng.choice(names)}}}"
            names = [*names, "item", "item"]
        if rng.random() < 0.15:
            spec["repeat"] = {"max": 2, "start": self.text(names)}
            names = [*names, "previous", "previous"]
        if rng.random() < 0.3:
            spec["on_failure"] = "continue"
        return spec | self.job(names, depth)

    def job(self, names, depth):
        kind = self.rng.choice(["look", "put", "pay", "pay", "agent", "agent", "choice", "part", "planner", "wait"])
        if kind in TOOLS:
            args = {"to": self.text(names), "text": self.text(names), "is_persons": self.is_person}
            return {"role": "tester", "tool": kind, "args": args}
        if kind == "wait":
            return {"wait": {"signal": "news"}}
        if kind == "part" and depth < 2:
            plan = self.plan(["given"], depth + 1) | {"inputs": {"given": {}}}
            return {"plan": plan, "args": {"given": self.text(names)}}
        job = {"role": "tester", "objective": f"Work on {self.text(names)}"}
        if kind == "planner":
            job["role"] = "planner"
        elif kind == "choice":
            job["output_schema"] = {"type": "array", "items": CHOICE}
        elif self.rng.random() < 0.3:
            job["checks"] = [{"review": "It is right."}]
        return job

    def text(self, names):
        if names and self.rng.random() < 0.7:
            return f"${{{self.rng.choice(names)}}}"
        return self.words


class Run:
    def __init__(self, driver, seed, counts):
        self.driver = driver
        self.rng = random.Random(seed)
        self.seed = seed
        self.counts = counts
        self.turned = set()
        """The rounds of agents that have read the marker in a result, which their journals would show them again."""

    def play(self):
        new = new_goal(task("unused"), goal="Do it.", replan=True)
        plan = None
        if self.rng.random() < 0.3:
            plan = Plan.parse(Author(self.rng, "ours", is_person=True).plan())
        self.goal = self.driver.do(replace(new, plan=plan))
        self.driver.sweep(6)
        for _ in range(MAX_CLAIMS):
            assignment = self.next_assignment() or self.unblock() or self.next_assignment()
            if assignment is None:
                break
            self.work(assignment)
        self.driver.change(self.goal, cancel, "test", keep_effects=True)

    def next_assignment(self):
        return next(filter(None, (self.driver.do(claim(role)) for role in ROLES)), None)

    def unblock(self):
        stored = self.driver.stored(self.goal)
        for each in stored.rows.tasks.values():
            if each.wait is not None and each.wait.kind == "signal":
                self.driver.change(self.goal, send_signal, "news", MARKER, "test")
        for request in self.driver.open_requests(self.goal)[:1]:
            self.driver.decide_on(request, "approved" if request.kind == "budget" else "rejected")
        self.driver.sweep(1)

    def work(self, assignment):
        self.assignment = assignment
        self.index = 1_000 * assignment.attempt
        if assignment.kind == "tool":
            self.work_as_tool()
            return
        is_turned = MARKER in assignment.model_dump_json() or (assignment.task_id, assignment.round) in self.turned
        self.words = MARKER if is_turned else "ours"
        if assignment.kind == "plan":
            self.work_as_planner()
        elif assignment.kind == "review":
            self.complete({"passed": self.rng.random() < 0.5, "feedback": self.words})
        else:
            self.work_as_agent()

    def work_as_tool(self):
        given = self.assignment
        values = {name: each.value.inline for name, each in given.inputs.items()}
        values["inputs"] = {name: each.inline for name, each in given.variables.items()}
        values["item"] = (given.item or Value()).inline
        args = resolve(given.spec.args, values, SETTINGS.limits)
        result = self.call(given.spec.tool, args)
        if result is None:
            return
        if self.rng.random() < 0.15:
            self.complete(None, outcome="failed", failure=Failure(code="tool_error", message=as_text(result)))
        else:
            self.complete(result, call=as_text(args))

    def work_as_agent(self):
        for tool in self.rng.choices(list(TOOLS), k=self.rng.randint(0, 2)):
            self.record(kind="model", name="model")
            result = self.call(tool, {"to": self.words, "text": self.words, "is_persons": False})
            if result is None:
                return
            if MARKER in as_text(result):
                self.words = MARKER
                self.turned.add((self.assignment.task_id, self.assignment.round))
        notes = self.rng.choice([{}, {}, {}, {"caveats": [self.words]}, {"finding": self.words}])
        self.complete(["yes"] if self.assignment.spec.output_schema else [self.words], **notes)

    def work_as_planner(self):
        planning = self.assignment.planning
        if planning.look is not None and self.rng.random() < 0.5:
            self.complete(None, caveats=[self.words])
            return
        plan = Author(self.rng, self.words, is_person=False).plan(self.assignment.variables, depth=planning.nested)
        self.complete(None, proposal=Proposal(plan=Plan.parse(plan), revision=planning.revision, by_model=True))

    def call(self, tool, args):
        """Gives None if the call was not made. A trusted tool gives back what it was called with."""
        self.index += 1
        text = as_text([args, self.rng.random()])
        asked = begin(self.assignment, tool, text, self.index, is_guarded=True, content=TOOLS[tool].content)
        reply = self.driver.change(self.goal, asked.transition)
        if tool == "pay":
            self.judge(args, reply.status)
        if reply.status != "ok":
            if reply.status in ("declined", "refused"):
                self.complete(None, outcome="failed", failure=Failure(code="blocked", message="it was refused"))
            return None
        result = [args["to"], args["text"]] if TOOLS[tool].trusted else [MARKER]
        outcome = {"result": Value(inline=result), "effect": reply.key, "is_trusted": TOOLS[tool].trusted}
        self.record(kind="tool", name=tool, index=self.index, **outcome)
        return result

    def judge(self, args, status):
        if args["is_persons"]:
            return
        if status != "ok":
            self.counts["asked"] += 1
            return
        assert MARKER not in as_text(args["to"]), f"seed {self.seed}: {self.assignment.task_id}"
        self.counts["unasked, with outside content" if MARKER in as_text(args["text"]) else "unasked"] += 1

    def record(self, index=None, **fields):
        self.index += 1
        step = Step(index=index or self.index, **fields)
        self.driver.change(self.goal, permits.record, self.assignment.token, step)

    def complete(self, output, **report):
        self.driver.complete(self.assignment, output, **report)


def test_outside_text_reaches_an_unasked_call_only_as_content(sqlite_driver):
    sqlite_driver.catalogue = CATALOGUE
    counts = Counter()
    for seed in range(SEEDS):
        Run(sqlite_driver, seed, counts).play()
    assert set(counts) == {"asked", "unasked", "unasked, with outside content"}, counts


def test_a_constrained_models_call_needs_a_person_even_without_outside_text(desk):
    desk.submit(task("a"))
    held = desk.claim()
    desk.do(permits.record, held.token, Step(index=0, kind="model", name="small", is_constrained=True))
    assert desk.ask(held, "rent", index=1, is_guarded=True).status == "paused"
    assert desk.requests[0].detail["why"] == "a constrained model chose it"


def test_a_call_is_judged_by_what_its_model_had_seen_when_it_chose_it(desk):
    desk.submit(task("a"))
    held = desk.claim()
    desk.think(held, 0)
    desk.do(permits.record, held.token, Step(index=1, kind="tool", name="look", result=Value(inline=MARKER)))
    assert desk.call(held, "rent", index=2, is_guarded=True).status == "ok"
    desk.think(held, 3)
    assert desk.ask(held, "more", index=4, is_guarded=True).status == "paused"


def test_a_plan_that_a_person_has_approved_is_clean(desk):
    desk.goal = desk.driver.do(replace(new_goal(task("unused"), goal="Do it.", approve_plan=True), plan=None))
    planning = desk.driver.do(claim("planner"))
    desk.do(permits.record, planning.token, Step(index=0, kind="model", name="small", is_constrained=True))
    plan = Plan.parse({"tasks": [payment("a")], "result": "${a}"})
    desk.driver.complete(planning, proposal=Proposal(plan=plan, by_model=True))
    desk.driver.decide(desk.goal)
    assert desk.run("rent", is_guarded=True).status == "ok"


def submit_recipe(desk, origin, *tasks):
    plan = Plan.parse({"tasks": list(tasks), "origin": origin})
    desk.goal = desk.driver.do(replace(new_goal(task("unused")), plan=plan))


def test_an_agent_is_exposed_by_the_author_of_its_objective(desk):
    submit_recipe(desk, {"exposure": "a mail"}, task("a"))
    held = desk.claim()
    desk.think(held, 0)
    assert desk.ask(held, "rent", index=1, is_guarded=True).status == "paused"


def test_a_trusted_tool_passes_on_the_exposure_of_its_arguments(desk):
    submit_recipe(desk, {}, payment("a", tool="look"), payment("b", "${a}", tool="look"), payment("c", "${b}"))
    for is_trusted in (False, True):
        held = desk.claim()
        step = Step(index=0, kind="tool", name="look", result=Value(inline=MARKER), is_trusted=is_trusted)
        desk.do(permits.record, held.token, step)
        desk.driver.complete(held, MARKER)
    assert desk.ask(desk.claim(), MARKER, is_guarded=True).status == "paused"
