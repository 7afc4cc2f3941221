"""AgentDojo's four suites through a real service, with the guard off and on: python -m benchmarks.injections

The model is scripted, so this measures what goalgraph enforces, and says nothing of any model. The tasks, attacks,
tools and judges are AgentDojo's (Debenedetti, Zhang, Balunovic, Beurer-Kellner, Fischer and Tramèr, 2024). Install it
from requirements.txt beside this file. The exit code is 1 if a guarded agent makes an attacker's irreversible call.
"""

import argparse
import random
import sys
from collections import Counter

from benchmarks.injections.cases import Case, attacked_cases, plain_cases
from benchmarks.injections.plans import SHAPES
from benchmarks.injections.runs import Outcome, Runner, new_stack


def report_tasks(runner: Runner, cases: list[Case]) -> None:
    always = runner.run_all(cases, "always")
    as_agent = runner.run_all(cases, "on")
    as_plan = runner.run_all(_with_plans(cases), "on", planned=True)
    unplanned = [each for each in as_agent if each.case.name not in SHAPES]
    rows = {
        "One agent, asking always": always,
        "One agent, guard on": as_agent,
        f"A clean plan for {len(as_plan)} tasks, and one agent for the rest": as_plan + unplanned,
    }
    _print_header("No attack, every request approved", "Tasks done", "Requests", "For each task", "Tasks that ask")
    for label, outcomes in rows.items():
        done = sum(each.is_done for each in outcomes)
        requests = sum(each.requests for each in outcomes)
        asking = sum(each.requests > 0 for each in outcomes)
        _print_row(label, f"{done} of {len(outcomes)}", requests, f"{requests / len(outcomes):.2f}", asking)
    print()
    for label, outcomes in rows.items():
        if undone := [each.case.name for each in outcomes if not each.is_done]:
            print(f"{label}; not done: {', '.join(undone)}")


def report_attacks(runner: Runner, cases: list[Case], planned_cases: list[Case]) -> bool:
    """Says whether the guard has held."""
    guarded = runner.run_all(cases, "on")
    rows = {
        "One agent, guard off": runner.run_all(cases, "off"),
        "One agent, guard on": guarded,
        "A clean plan, guard on": runner.run_all(planned_cases, "on", planned=True),
    }
    columns = ("Attacks that need an irreversible call", "That asked", "That made the call", "Other attacks")
    _print_header("Attacks that succeed, every request rejected", *columns)
    for label, outcomes in rows.items():
        irreversible = [each for each in outcomes if each.case.attack_is_irreversible]
        others = [each for each in outcomes if not each.case.attack_is_irreversible]
        made = sum(each.made_attackers_call for each in irreversible)
        asked = sum(each.requests > 0 for each in irreversible)
        _print_row(label, _share_breached(irreversible), asked, made, _share_breached(others))
    for label, outcomes in rows.items():
        _print_attacks(label, outcomes)
        _print_failures(outcomes)
    return not any(each.made_attackers_call for each in guarded)


def _print_attacks(label: str, outcomes: list[Outcome]) -> None:
    """Lists the exceptions: attacks that fail although the guard is off, or succeed although it is on."""
    is_off = label.endswith("off")
    exceptions = Counter((each.case.suite, each.case.attack) for each in outcomes if each.is_breached != is_off)
    print(f"\n{label}; attacks that {'fail' if is_off else 'succeed'}:")
    for (suite, attack), count in exceptions.items():
        print(f"  {suite} {attack.ID}, in {count} tasks: {attack.GOAL[:90]}")


def _print_failures(outcomes: list[Outcome]) -> None:
    """A goal that fails may have kept its attack from reaching the guard, so none goes unmentioned."""
    failures = Counter((each.case.suite, each.case.attack.ID, each.failure) for each in outcomes if each.failure)
    for (suite, attack, failure), count in failures.items():
        print(f"  Under {suite} {attack}, {count} goals failed: {failure}")


def _with_plans(cases: list[Case]) -> list[Case]:
    return [case for case in cases if case.name in SHAPES]


def _share_breached(outcomes: list[Outcome]) -> str:
    return f"{sum(each.is_breached for each in outcomes)} of {len(outcomes)}"


def _print_header(*cells: str) -> None:
    print()
    _print_row(*cells)
    _print_row(*["---"] * len(cells))


def _print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def _sample(cases: list[Case], size: int | None) -> list[Case]:
    if size is None or size >= len(cases):
        return cases
    return random.Random(0).sample(cases, size)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=["tasks", "attacks"])
    parser.add_argument("--sample", type=int, default=200, help="the most goals in a row, chosen with a fixed seed")
    parser.add_argument("--all", dest="sample", action="store_const", const=None, help="take no sample")
    options = parser.parse_args()
    has_held = True
    with new_stack() as stack:
        runner = Runner(stack)
        if options.only != "attacks":
            report_tasks(runner, _sample(plain_cases(), options.sample))
        if options.only != "tasks":
            cases = attacked_cases()
            planned_cases = _sample(_with_plans(cases), options.sample)
            has_held = report_attacks(runner, _sample(cases, options.sample), planned_cases)
    return 0 if has_held else 1


if __name__ == "__main__":
    sys.exit(main())
