"""How long the first query of a workbook takes: beside the first release, and at ten times the size.

    python -m benchmarks.workbook_loading RELEASE_CHECKOUT

Times are CPU seconds, with those of the readers' processes, and the least of three runs. Libraries are loaded before.
"""

import io
import os
import random
import subprocess
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path

import openpyxl

_COLUMNS = ["id", "day", "customer", "town", "item", "units", "price", "rate", "amount", "note"]
_MEASURE = """
import psutil, sys
from pathlib import Path
if Path("tests/files").is_dir():  # The first release.
    from goalgraph_workers.tools.tables import query_tables
    from tests.files.workspaces import context_of
else:
    from goalgraph_workers.tools.builtin.files import query_tables
    from tests.unit.files.workspaces import context_of

def cpu():
    me = psutil.Process()
    return sum(sum(each.cpu_times()[:2]) for each in [me, *me.children()])

def load(path):
    context, before = context_of({"t.xlsx": Path(path).read_bytes()}), cpu()
    assert query_tables(context, "SELECT sum(amount) AS s FROM t")[0]["s"] > 0
    return cpu() - before

load(sys.argv[1])
print(min(load(sys.argv[2]) for _ in range(3)))
"""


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


def seconds(checkout: Path, warm_up: Path, book: Path) -> float:
    path = os.pathsep.join(str(checkout / each) for each in ("client", "workers", "shared", "."))
    command = [sys.executable, "-c", _MEASURE, str(warm_up), str(book)]
    return float(subprocess.check_output(command, cwd=checkout, env={**os.environ, "PYTHONPATH": path}))


def main(release: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        tiny, small, large = books = [Path(folder, name) for name in ("tiny", "small", "large")]
        for book, cells in zip(books, (100, 300_000, 3_000_000), strict=True):
            book.write_bytes(workbook(cells))
        here = Path(__file__).parent.parent
        before, now, tenfold = seconds(release, tiny, small), seconds(here, tiny, small), seconds(here, tiny, large)
    print(f"300,000 cells: {now:.2f} s, which is {before / now:.1f} times as fast as the release's {before:.2f} s")
    print(f"3,000,000 cells: {tenfold:.2f} s, which is {tenfold / now:.1f} times as long")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
