"""Python's garbage collector, set for a process that lives long."""

import gc


def settle_collector() -> None:
    """Call after start-up. Without it, every full collection walks all that the imports made."""
    gc.freeze()
    gc.set_threshold(20_000, 20, 50)
    gc.enable()
