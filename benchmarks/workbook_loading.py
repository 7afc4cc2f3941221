"""How long the first query of a workbook takes, and how that grows with ten times the cells.

    python -m benchmarks.workbook_loading

Times are CPU seconds, with those of the readers' processes, and the least of three runs. Libraries are loaded before.
"""

import io
import random
from datetime import date, timedelta

import openpyxl
import psutil

from goalgraph_workers.tools.builtin.files import query_tables
from tests.unit.files.workspaces import context_of

_COLUMNS = ["id", "day", "customer", "town", "item", "units", "price", "rate", "amount", "note"]


def workbook(cells: int) -> bytes:
    chance, book = random.Random(1), openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Orders")
    sheet.append(_COLUMNS)
    for number in range(cells // len(_COLUMNS)):
        day = date(2024, 1, 1) + timedelta(chance.randrange(730))
        names = [
            f"{kind} {chance.randrange(many)}" for kind, many in (("Customer", 5_000), ("Town", 50), ("Item", 300))
        ]
        units, price = chance.randint(1, 99), chance.randint(100, 99_999) / 100
        sheet.append([number, day, *names, units, price, chance.random(), round(units * price, 2), f"Order {number}"])
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def cpu_seconds() -> float:
    me = psutil.Process()
    times = [each.cpu_times() for each in [me, *me.children()]]
    return sum(each.user + each.system for each in times)


def first_query_seconds(book: bytes) -> float:
    context = context_of({"t.xlsx": book})
    before = cpu_seconds()
    assert query_tables(context, "SELECT sum(amount) AS s FROM t")[0]["s"] > 0
    return cpu_seconds() - before


def least_seconds(cells: int) -> float:
    book = workbook(cells)
    return min(first_query_seconds(book) for _ in range(3))


def main(cells: int = 300_000) -> None:
    first_query_seconds(workbook(100))  # This loads the libraries.
    small = least_seconds(cells)
    large = least_seconds(10 * cells)
    print(f"{cells:,} cells: {small:.2f} s")
    print(f"{10 * cells:,} cells: {large:.2f} s, which is {large / small:.1f} times as long")


if __name__ == "__main__":
    main()
