"""How long a page of the goal list takes among many goals: `python -m benchmarks.goal_search [GOALS]`.

Each goal has a label and 12 words, drawn from 20,000 with Zipf's frequencies. A figure is the quickest of seven
reads of 25 goals from the store, and its ratio is to the page with no filter in the same run.
"""

import random
import string
import sys
import tempfile
import timeit
from contextlib import closing
from functools import partial
from itertools import accumulate
from typing import Any

from sqlalchemy import insert, text

from goalgraph_orchestrator.engine.records import GoalRecord
from goalgraph_orchestrator.goals.admission import first_id_at
from goalgraph_orchestrator.store import codecs, queries
from goalgraph_orchestrator.store.database import Database
from goalgraph_orchestrator.store.schema import migrate
from goalgraph_orchestrator.store.tables import briefs, goals, labels, words
from goalgraph_orchestrator.store.words import words_of
from goalgraph_shared.contracts.submission import Brief
from tests.servers import Postgres

_BATCH = 2_000
_RANDOM = random.Random(0)
_WORDS = ["".join(_RANDOM.choices(string.ascii_lowercase, k=7)) for _ in range(20_000)]
_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))


def id_of(number: int) -> str:
    return first_id_at(number) + "0" * 10


def fill(database: Database, size: int) -> None:
    for start in range(0, size, _BATCH):
        rows: dict[Any, list[dict[str, Any]]] = {goals: [], briefs: [], labels: [], words: []}
        for number in range(start, min(size, start + _BATCH)):
            said = [*_RANDOM.choices(_WORDS, cum_weights=_WEIGHTS, k=11), "older" if number < size / 2 else "newer"]
            brief = Brief(goal=" ".join(said), labels={"customer": str(number % 5_000)})
            facts: dict[str, Any] = {"id": id_of(number), "tenant": "default", "state": "succeeded", "ended_at": number}
            goal = GoalRecord(**facts, submitted_by="benchmark", created_at=number, budget={})
            owner = {"goal_id": goal.id}
            rows[goals].append(facts | {"version": 1, "body": codecs.GOAL.dump(goal)})
            rows[briefs].append(owner | {"body": codecs.BRIEF.dump(brief)})
            rows[labels].append(owner | {"name": "customer", "value": brief.labels["customer"]})
            rows[words] += [owner | {"word": word} for word in words_of([*brief.labels.values(), brief.goal])]
        with database.write() as connection:
            for table, values in rows.items():
                connection.execute(insert(table), values)


def measure(database: Database, size: int) -> None:
    searches: dict[str, dict[str, Any]] = {
        "no filter": {},
        "a rare word": {"words": _WORDS[10_000]},
        "the commonest word": {"words": _WORDS[0]},
        "one letter": {"words": "q"},
        "a word that no goal has": {"words": "absentee"},
        "two words, each in 1 goal of 70": {"words": f"{_WORDS[70]} {_WORDS[71]}"},
        "a label": {"labelled": {"customer": "77"}},
        "a word, in one early hour": {"words": _WORDS[9], "since": id_of(0), "before": id_of(3_600)},
        "a word of the older half": {"words": "older"},
        "two words of half the goals, never together": {"words": "older newer"},
    }
    page = partial(queries.goal_page, tenant="default", states=[], labelled={}, before=None, limit=25)
    with database.read() as connection:
        plain = None
        for name, search in searches.items():
            read = partial(page, connection, **search)
            seconds = min(timeit.repeat(read, number=1, repeat=7))
            plain = plain or seconds
            print(f"  {name:<46}{len(read()):>3} found{seconds * 1_000:>8.1f} ms{seconds / plain:>8.1f}", flush=True)


def main(size: int = 100_000) -> None:
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres:
        for name, url in (("SQLite", f"sqlite:///{folder}/goals.db"), ("PostgreSQL", postgres.new_database())):
            with closing(Database(url)) as database:
                migrate(database)
                fill(database, size)
                if name == "PostgreSQL":
                    with database.write() as connection:
                        connection.execute(text("ANALYZE"))  # As autovacuum would have by now.
                print(f"{name}, {size:,} goals")
                measure(database, size)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
