"""How near the planner's graphs come to NESTFUL's gold graphs, by tools and by edges. Nothing is run.

    python -m benchmarks.nestful FOLDER [--count 20] [--model local]

Each catalogue of APIs becomes a role whose tools have the catalogue's names, descriptions and parameters.
"""

import argparse
import json
import keyword
import re
import tempfile
from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.cases import read_lines
from goalgraph import GoalNotSucceeded
from goalgraph.testing import Stack
from goalgraph_shared.contracts.plan import Plan
from goalgraph_shared.plans.graph import edges_of


def identifier(name: str) -> str:
    name = re.sub(r"\W|^(?=\d)", "_", name)
    return name + "_" if keyword.iskeyword(name) else name


def write_config(folder: Path, catalogues: dict[str, list[dict[str, Any]]]) -> Path:
    apis = {identifier(api["name"]): api for catalogue in catalogues.values() for api in catalogue}
    code = ["from goalgraph import tool"]
    for name, api in apis.items():
        declared = api.get("query_parameters") or api.get("parameters") or api.get("arguments") or {}
        parameters = "".join(f"{each}: str = '', " for each in dict.fromkeys(map(identifier, declared)))
        code.append(f"@tool(effect='read')\ndef {name}({parameters}) -> dict:\n    {api['description']!r}")
    (folder / "nestful_tools.py").write_text("\n\n".join(code), encoding="utf-8")
    lines = ['tool_modules = ["nestful_tools"]']
    for role, catalogue in catalogues.items():
        tools = json.dumps(sorted({identifier(api["name"]) for api in catalogue}))
        lines += [f"[roles.{identifier(role)}]", 'description = "Calls web APIs"', f"tools = {tools}"]
    (folder / "goalgraph.toml").write_text("\n".join(lines), encoding="utf-8")
    return folder / "goalgraph.toml"


def graph_of(tools: dict[str, str], edges: list[tuple[str, str]]) -> tuple[Counter[Any], Counter[Any]]:
    pairs = [(tools[first], tools[second]) for first, second in edges if first in tools and second in tools]
    return Counter(tools.values()), Counter(pairs)


def planned_graph(plan: Plan) -> tuple[Counter[Any], Counter[Any]]:
    """An agent task counts as the tool that it must call, or as the only one that it has."""
    tools = {}
    for spec in plan.tasks:
        only = spec.tools if spec.tools and len(spec.tools) == 1 else []
        if name := next(filter(None, [spec.tool, *(check.called for check in spec.checks), *only]), None):
            tools[spec.id] = name
    return graph_of(tools, [(need, name) for name, needs in edges_of(plan).items() for need in needs])


def overlap(found: Counter[Any], gold: Counter[Any]) -> float:
    return 2 * (found & gold).total() / (found.total() + gold.total()) if found or gold else 1.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--model", default="local")
    options = parser.parse_args()
    items = read_lines(options.folder / "goals.jsonl")
    items = items[:: max(1, len(items) // options.count)][: options.count]
    scores = []
    with tempfile.TemporaryDirectory() as folder:
        config = write_config(Path(folder), json.loads((options.folder / "tools.json").read_bytes()))
        with Stack(config, model=options.model, model_url="") as stack:
            for item in items:
                gold = graph_of({node["id"]: identifier(node["tool"]) for node in item["nodes"]}, item["edges"])
                allow = {"roles": ["planner", identifier(item["catalogue"])]}
                try:
                    goal = stack.client.submit(item["goal"], plan_only=True, unattended=True, allow=allow).wait()
                    found = planned_graph(Plan.parse(goal.result))
                    scores.append((1, overlap(found[0], gold[0]), overlap(found[1], gold[1]), found == gold))
                except GoalNotSucceeded as error:
                    scores.append((0, 0.0, 0.0, False))
                    print(error)
                print(f"{item['id']}: tools {scores[-1][1]:.2f}, edges {scores[-1][2]:.2f}", flush=True)
    planned, tools, edges, exact = map(fmean, zip(*scores, strict=True))
    print(f"{len(scores)} goals: {planned:.0%} planned, tool F1 {tools:.2f}, edge F1 {edges:.2f}, {exact:.0%} exact")


if __name__ == "__main__":
    main()
