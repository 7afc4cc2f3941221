"""Figures as Markdown tables."""

from benchmarks.speed.driver import Cost

_KINDS = ["server", "workers", "client", "PostgreSQL", "Redis"]


def print_table(heads: list[str], rows: list[list[str]]) -> None:
    print(*(f"| {' | '.join(row)} |" for row in [heads, ["---"] * len(heads), *rows]), "", sep="\n", flush=True)


def print_cpu(title: str, costs: dict[str, tuple[Cost, int]]) -> None:
    """Each cost comes with the number of units that it paid for."""
    rows = []
    for name, (cost, units) in costs.items():
        seconds = [cost.cpu_seconds.get(kind, 0) for kind in _KINDS]
        rows.append([name, *(f"{each * 1_000 / units:.2f}" for each in [*seconds, sum(seconds)])])
    print_table([title, *_KINDS, "in all"], rows)
