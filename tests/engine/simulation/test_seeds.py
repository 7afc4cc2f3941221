from collections import Counter

import pytest

from tests.engine.simulation.world import World, open_store

SEEDS = 70


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    store = open_store(f"sqlite:///{tmp_path_factory.mktemp('simulation') / 'simulation.db'}")
    yield store
    store.close()


def run(database, seed):
    try:
        return World(database, seed).run()
    except Exception as error:
        error.add_note(f"Its story: python -m tests.engine.simulation --first {seed} --seeds 1")
        raise


def test_every_promise_holds_under_faults_and_every_goal_ends_after_them(database):
    counts = sum((run(database, seed) for seed in range(SEEDS)), Counter())
    reached = {"lease.expired", "request.expired", "goal.retried", "goal.cancelled", "task.dropped", "task.checking"}
    reached |= {"signal.received", "goal.steered", "deferred call", "error callback", "gateway error", "still running"}
    reached |= {"amend", "goal.rolled_back", "another stage", "task.reused", "step.refused", "reconciled"}
    reached |= {"effect.taken_over", "effect.undone", "effect request", "tool_call request"}
    reached |= {"goal.succeeded", "failed commit", "death after a call", "task.preparing"}
    assert reached - set(counts) == set()


def test_the_same_holds_on_postgres(postgres):
    database = open_store(postgres.new_database())
    counts = sum((run(database, seed) for seed in range(SEEDS, SEEDS + 8)), Counter())
    database.close()
    assert counts["goal.submitted"] >= 8


def test_a_seed_tells_the_same_story_every_time(database):
    def story(seed):
        (world := World(database, seed)).run()
        return world.story()

    assert story(7) == story(7) != story(8)
