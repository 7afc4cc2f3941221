"""Public data sets as cases for `goalgraph eval`.

python -m benchmarks.cases hotpotqa FOLDER --count 60 > hotpotqa.jsonl
"""

import argparse
import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Item = dict[str, Any]


def read_lines(path: Path) -> list[Item]:
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def as_files(documents: list[Item]) -> dict[str, str]:
    return {each["title"].replace("/", " ").replace("\\", " ") + ".txt": each["text"] for each in documents}


def hotpotqa(folder: Path, options: argparse.Namespace) -> Iterator[Item]:
    items = read_lines(folder / "questions.jsonl")
    everything = as_files([document for item in items for document in item["documents"]])
    for item in items:
        goal, files = item["question"].strip(), as_files(item["documents"])
        others = random.Random(item["id"]).sample(sorted(everything.keys() - files.keys()), options.more_documents)
        files |= {name: everything[name] for name in others}
        yield {"id": f"{item['type']}-{item['id']}", "goal": goal, "files": files, "expected": item["answer"]}


def wikitablequestions(folder: Path, options: argparse.Namespace) -> Iterator[Item]:
    for item in read_lines(folder / "questions.jsonl"):
        yield {
            "id": item["id"],
            "goal": item["question"],
            "files": {"data.csv": (folder / item["table"]).read_text(encoding="utf-8")},
            "expected": item["answer"],
            "also_right": [item["answer_canonical"]],
        }


def humaneval(folder: Path, options: argparse.Namespace) -> Iterator[Item]:
    for item in read_lines(folder / "tasks.jsonl"):
        name = item["entry_point"]
        yield {
            "id": item["task_id"],
            "goal": f"Write the body of the function {name} in solution.py.",
            "files": {"solution.py": item["prompt"]},
            "check_files": {"judge.py": f"from solution import *\n{item['test']}\ncheck({name})\n"},
            "checks": [{"command": "timeout 20 python3 judge.py"}],
        }


def gsm8k(folder: Path, options: argparse.Namespace) -> Iterator[Item]:
    for number, item in enumerate(read_lines(folder / "questions.jsonl")):
        yield {"id": number, "goal": item["question"], "output_schema": {"type": "number"}, "expected": item["answer"]}


LOADERS = {loader.__name__: loader for loader in (hotpotqa, wikitablequestions, humaneval, gsm8k)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", choices=LOADERS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--count", type=int)
    parser.add_argument("--more-documents", type=int, default=0)
    parser.add_argument("--seconds", type=int, default=180, help="a goal's budget; a small agent can loop for long")
    options = parser.parse_args()
    for case in list(LOADERS[options.set](options.folder, options))[options.skip :][: options.count]:
        print(json.dumps({**case, "budget": {"seconds": options.seconds}}))


if __name__ == "__main__":
    main()
