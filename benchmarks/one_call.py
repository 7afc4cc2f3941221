"""A baseline with no goalgraph in it: one call to the local model, with all of a case's files in the prompt.

    python -m benchmarks.one_call CASES.jsonl

It gets the instructions and examples that goalgraph's own agents get for a question.
"""

import argparse
import json
import os
from pathlib import Path
from statistics import fmean
from typing import Any

import xllamacpp

from benchmarks.cases import read_lines
from goalgraph.evaluation.scoring import f1, is_right
from goalgraph.model_server.weights import find_weights
from goalgraph_shared.model_gate import LOCAL_CONTEXT_TOKENS
from goalgraph_shared.models.conversation import json_object
from goalgraph_shared.models.forms import parse_form, record
from goalgraph_shared.models.local import grammar_for
from goalgraph_shared.phrases import title_of
from goalgraph_shared.prompts import read_prompt


def request_for(case: dict[str, Any]) -> dict[str, Any]:
    instructions, examples = parse_form(read_prompt("goalgraph_workers", "extract"))
    messages = [{"role": "system", "content": instructions}]
    for asked, reply in examples:
        messages += [{"role": "user", "content": asked}, {"role": "assistant", "content": reply}]
    documents = [f"[{title_of(path)}] {text}" for path, text in case["files"].items()]
    messages.append({"role": "user", "content": "\n".join([*documents, f"Question: {case['goal']}"])})
    grammar = grammar_for(record(answer={"type": "string", "maxLength": 200}))
    return {"messages": messages, "grammar": grammar, "temperature": 0, "max_tokens": 128}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    cases = read_lines(parser.parse_args().cases)
    options = xllamacpp.CommonParams()
    options.model.path, options.n_ctx, options.verbosity = str(find_weights("local", print)), LOCAL_CONTEXT_TOKENS, 1
    options.hostnames, options.api_keys = ["127.0.0.1"], [os.urandom(16).hex()]
    options.cpuparams.n_threads = options.cpuparams_batch.n_threads = len(os.sched_getaffinity(0))
    server, scores = xllamacpp.Server(options), []
    for case in cases:
        response = server.handle_chat_completions(request_for(case))
        answer = (json_object(response["choices"][0]["message"]["content"]) or {}).get("answer", "")
        expected, tokens = case["expected"], response["usage"]["total_tokens"]
        scores.append((is_right(answer, expected), f1(answer, expected), tokens))
        print(json.dumps({"case": case["id"], "answer": answer, "f1": scores[-1][1], "tokens": tokens}), flush=True)
    right, overlap, tokens = map(fmean, zip(*scores, strict=True))
    print(f"{len(cases)} cases: {right:.0%} right, F1 {overlap:.2f}, {tokens:,.0f} tokens a case")


if __name__ == "__main__":
    main()
