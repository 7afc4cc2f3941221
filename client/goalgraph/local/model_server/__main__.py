"""Fetch one model and serve it with llama.cpp. Arguments: the model, a port, context tokens, and the home."""

import os
import sys
import threading
from pathlib import Path
from typing import Any

import psutil

from goalgraph.local.model_gate import FAILURE_MARK, report_progress
from goalgraph.local.model_server.weights import find_weights
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.process.home import read_gate

_PROMPT_CACHE_MIB = 1_536


def main(model: str, port: int, context_tokens: int, home: Path) -> None:
    weights = find_weights(model, lambda line: report_progress(home, line))
    report_progress(home, f"Loading the local model {weights.name}")
    # Threads that spin while they wait slow the model tenfold on a busy machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    import xllamacpp  # type: ignore[import-untyped]

    options = xllamacpp.CommonParams()
    options.model.path = str(weights)
    options.n_ctx = context_tokens
    options.cache_ram_mib = _PROMPT_CACHE_MIB
    options.cpuparams.n_threads = _threads()
    options.cpuparams_batch.n_threads = _threads()
    # On a CPU, flash attention reads a little faster, but writes far more slowly after a long prompt.
    options.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    # Replies copy much from the prompt. Guessing from it, and checking several tokens at once, changes no reply.
    options.speculative.types = [xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
    options.speculative.ngram_simple.size_n = 3
    options.speculative.ngram_simple.size_m = 3
    options.warmup = False
    options.verbosity = 1
    _keep_private(options, port, read_gate(home).key)
    try:
        _server = xllamacpp.Server(options)
    except RuntimeError:
        raise InvalidInput(f"llama.cpp cannot load {weights}; it may be damaged, or too large for the memory") from None
    threading.Event().wait()


def _keep_private(options: Any, port: int, key: str) -> None:
    options.hostnames = ["127.0.0.1"]
    options.port = port
    options.api_keys = [key]
    options.cors_origins = ""
    options.cors_credentials = False
    options.ui = False
    options.endpoint_slots = False


def _threads() -> int:
    """Use a thread for each physical core that this process may run on, and two if it may run on two."""
    allowed = os.cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):
        allowed = len(os.sched_getaffinity(0))
    return min(allowed, max(2, psutil.cpu_count(logical=False) or allowed))


if __name__ == "__main__":
    try:
        main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4]))
    except (InvalidInput, OSError) as error:
        report_progress(Path(sys.argv[4]), f"{FAILURE_MARK}{error}")
        sys.exit(1)
