"""How soon the dashboard shows a large goal, and how fast it answers afterwards.

    python -m benchmarks.dashboard [TASKS]

A first view starts in a new tab with an empty cache, and ends when the graph has been painted.
Each figure is the median of three, and the ratio is to a goal of 10 tasks in the same run.
"""

import sys
import time
from collections.abc import Callable
from statistics import median
from typing import Any

from playwright.sync_api import Page

from tests.support import Service, echo_task
from tests.system.dashboard.browsing import Visitor, chromium

_RUNS = 3
_PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def fan_out(size: int) -> list[dict[str, Any]]:
    return [echo_task("rows", list(range(size - 2))), echo_task("each", "${item}", for_each="${rows}")]


def layers(size: int, width: int) -> list[dict[str, Any]]:
    def needs(number: int) -> list[str]:
        above = number - number % width - width
        return sorted({f"t{above + (number + step) % width}" for step in (0, 1, 7)}) if above >= 0 else []

    return [echo_task(f"t{number}", number, needs=needs(number)) for number in range(size)]


def seconds_until(page: Page, act: Callable[[], object], selector: str) -> float:
    began = time.perf_counter()
    act()
    page.evaluate(
        "selector => new Promise(function look(done) {"
        "  document.querySelector(selector) ? done() : requestAnimationFrame(() => look(done)) })",
        selector,
    )
    page.evaluate(_PAINTED)
    return time.perf_counter() - began


def visit(visitor: Visitor, goal_id: str) -> list[float]:
    with visitor.context.new_page() as page:
        visitor.context.new_cdp_session(page).send("Network.clearBrowserCache")
        address = f"{visitor.service.url}/#/goals/{goal_id}"
        unfold = "document.querySelector('.fold[aria-expanded=false]')?.click()"
        return [
            seconds_until(page, lambda: page.goto(address), ".node"),
            seconds_until(page, lambda: page.evaluate(unfold), ".cells"),
            seconds_until(page, lambda: page.goto(f"{address}/timeline"), ".lane .span"),
            seconds_until(page, lambda: page.goto(f"{address}/tasks"), ".task-link"),
        ]


def main(size: int = 2_000) -> None:
    shapes = {
        "10 tasks": fan_out(10),
        f"fan-out of {size:,}": fan_out(size),
        f"{size:,} in layers of 100": layers(size, 100),
        f"chain of {size:,}": layers(size, 1),
    }
    with Service(roles=["tester"]) as service, chromium() as browser:
        goals = {name: service.settle(service.submit(*tasks), 900) for name, tasks in shapes.items()}
        visitor, smallest = Visitor(browser, service).sign_in(), None
        visitor.page.close()
        print(f"{'goal':<26}{'first view':>11}{'unfold':>11}{'timeline':>11}{'task list':>11}{'ratio':>8}")
        for name, goal in goals.items():
            assert goal.state == "succeeded", goal.reason
            runs = [visit(visitor, goal.id) for _ in range(_RUNS)]
            figures = [median(column) for column in zip(*runs, strict=True)]
            smallest = smallest or figures[0]
            print(
                f"{name:<26}{''.join(f'{each:>9.2f} s' for each in figures)}{figures[0] / smallest:>8.1f}", flush=True
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
