"""Remove each guard in a copy of the source, and show that a test fails: `python -m tests.engine.guards [WORD]`."""

import io
import os
import re
import shutil
import sys
import tempfile
from contextlib import redirect_stdout
from importlib import import_module
from importlib.util import cache_from_source
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).parents[2]
PACKAGE = "goalgraph_orchestrator"
LOADED_ONCE = (
    "alembic.command",
    "alembic.autogenerate",
    "goalgraph.testing",
    "psycopg",
    "sqlmodel",
    "structlog",
    "sqlalchemy.dialects.postgresql",
    "sqlalchemy.dialects.sqlite",
)

SEEDS = "tests/engine/simulation/test_seeds.py::test_every_promise_holds_under_faults_and_every_goal_ends_after_them"
RULES, RACES, STORE, TURNS = (f"tests/engine/test_{name}.py" for name in ("rules", "races", "store", "turns"))


class Guard(NamedTuple):
    name: str
    file: str
    """Under the orchestrator's package."""
    text: str
    replacement: str
    test: str = SEEDS


GUARDS = [
    Guard("a stale token is refused", "engine/attempts.py", " and attempt.outcome is None else None", " else None"),
    Guard("a step is charged once", "engine/attempts.py", "if step.index not in attempt.recorded:", "if True:", RULES),
    Guard(
        "a late copy of a permit does nothing",
        "engine/attempts.py",
        "if asked.index in attempt.recorded:",
        "if False:",
        RULES,
    ),
    Guard(
        "the budget counts reservations",
        "engine/attempts.py",
        "with_reservations=True",
        "with_reservations=False",
        RACES,
    ),
    Guard("a dead attempt is charged", "engine/tasks.py", "if index in unspent:", "if True:"),
    Guard("a cut-off call is unknown", "engine/tasks.py", 'else "unknown"', 'else "absent"'),
    Guard("a recorded effect is replayed", "engine/effects.py", "and effect.outcome is not None", "and False", RULES),
    Guard("an unknown effect asks a person", "engine/effects.py", "if call.reconcile is None:", "if False:"),
    Guard("a replacement needs approval", "engine/effects.py", "elif replaces:", "elif False:", RULES),
    Guard("a tool that asks for approval gets it", "engine/effects.py", "if call.approval:", "if False:"),
    Guard("an approval is bound to the definition", "engine/effects.py", "[key, call.definition]", "[key]", RULES),
    Guard(
        "a stale outcome is accepted",
        "engine/attempts.py",
        "effect.task == attempt.task",
        "attempt.outcome is None",
        RULES,
    ),
    Guard(
        "a late preparation is ignored",
        "engine/flow.py",
        'task.state == "preparing" and task.preparation == job.number',
        "True",
        RULES,
    ),
    Guard("a lost preparation is repeated", "engine/timers.py", "prepare_again(graph, task)", "break", RULES),
    Guard("a task waits for its inputs", "engine/flow.py", "if not graph.index.unmet[task.id]:", "if True:"),
    Guard("a decision counts once", "engine/decisions.py", 'if request.state != "open":', "if False:", RACES),
    Guard(
        "only a lone task's deaths count",
        "engine/attempts.py",
        "task.deaths += attempt.is_alone if task.deaths else attempt.is_suspect",
        "task.deaths += 1",
        RULES,
    ),
    Guard(
        "a repeated claim renews its lease", "engine/attempts.py", " or attempt.claimed_at >= claimed_before", "", RULES
    ),
    Guard(
        "an ended attempt is not handed out again",
        "engine/attempts.py",
        "if attempt.outcome is not None:",
        "if False:",
        RULES,
    ),
    Guard(
        "a process holds one suspect",
        "coordinator/dispatch.py",
        "claimed.worker not in self._suspect_holders",
        "True",
        RULES,
    ),
    Guard(
        "a repeated claim gets its task",
        "coordinator/dispatch.py",
        "self._tokens_by_ticket.get(claimed.ticket)",
        "None",
        STORE,
    ),
    Guard(
        "replicas share a limit", "coordinator/capacity.py", "locks.acquire(database, connection, name)", "pass", RACES
    ),
    Guard(
        "an outage expires no lease",
        "coordinator/sweeper.py",
        "now - self._healthy_since >= self._lease_seconds",
        "True",
        RULES,
    ),
    Guard("a frozen replica expires no lease", "coordinator/sweeper.py", "self._lease_seconds * 2 / 3", "1e18", RULES),
    Guard("a heartbeat renews its leases", "store/workers.py", " if token not in renewed", "", RULES),
    Guard("a goal is locked", "store/commits.py", ".with_for_update(key_share=True)", "", RACES),
    Guard("a replica catches up", "coordinator/cache.py", "if graph.goal.version < version:", "if False:"),
    Guard(
        "a rollback leaves no trace",
        "coordinator/cache.py",
        "self._graphs.pop(goal_id, None)",
        "self._graphs.get(goal_id)",
    ),
    Guard("no call starts while a goal is steered", "engine/effects.py", "if graph.is_steered and", "if False and"),
    Guard("a key makes one signal", "engine/signals.py", " if idempotency_key else ()", " if False else ()"),
    Guard(
        "a turn is checked again",
        "coordinator/batch.py",
        "blocked_goals.still_next(connection, queued)",
        "queued",
        TURNS,
    ),
    Guard("a key makes one goal", "coordinator/batch.py", "if new.idempotency_key is None:", "if True:"),
]


class Failures:
    """A pytest plugin that sends the name of each test that fails."""

    def __init__(self, names):
        self._names = names

    def pytest_runtest_logreport(self, report):
        if report.failed:
            self._names.put(report.head_line)


def run_tests(folder, test, names):
    sys.path.insert(0, str(folder))
    # A changed file can have the size and the second of the old one, which would leave its bytecode in use.
    sys.dont_write_bytecode = True
    # Plugins are slow to load, and a timeout must not pass for a failure.
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    with redirect_stdout(io.StringIO()):
        pytest.main(["--exitfirst", "--tb=no", str(ROOT / test)], [Failures(names)])


def failing_test(guard, folder):
    """The first test that fails without the guard."""
    path = folder / PACKAGE / guard.file
    source = path.read_text()
    if guard.text not in source:
        raise SystemExit(
            f"{guard.file} no longer has the guard {guard.name!r}; bring tests/engine/guards.py up to date"
        )
    path.write_text(source.replace(guard.text, guard.replacement))
    Path(cache_from_source(path)).unlink(missing_ok=True)
    context = get_context("fork")
    process = context.Process(target=run_tests, args=(folder, guard.test, names := context.SimpleQueue()))
    process.start()
    process.join()
    path.write_text(source)
    return None if names.empty() else names.get()


def main(word=""):
    for name in LOADED_ONCE:
        import_module(name)
    assert PACKAGE not in sys.modules, "the tests would use the original, with all its guards"
    unnoticed = 0
    with tempfile.TemporaryDirectory(prefix="goalgraph-guards-") as folder:
        shutil.copytree(ROOT / "orchestrator" / PACKAGE, Path(folder, PACKAGE))
        for guard in (chosen := [each for each in GUARDS if re.search(word, each.name)]):
            test = failing_test(guard, Path(folder))
            unnoticed += test is None
            print(f"{guard.name}: {test or 'NO TEST FAILED'}", flush=True)
    print(f"{len(chosen) - unnoticed} of {len(chosen)} removals made a test fail")
    return 1 if unnoticed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
