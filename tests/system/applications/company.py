"""A company's own Celery app. Its broker and backend come from the `CELERY_` variables."""

import datetime
import os
import signal
import time
from decimal import Decimal
from pathlib import Path

from celery import Celery, shared_task
from pydantic import BaseModel

from goalgraph import ToolError

app = Celery("company")


@app.task(name="billing.invoice", bind=True)
def invoice(self, cents: int, due: datetime.date | None = None, gate: str | None = None) -> dict | None:
    """Send an invoice."""
    with Path("company.log").open("a") as log:
        log.write(f"{self.request.id}\n")
    while gate and not Path(f"gate-{gate}").exists():
        time.sleep(0.02)
    if cents < 0:
        raise ToolError("no such amount")
    return {"cents": cents, "year": due.year} if due else None


@app.task(name="billing.pay", bind=True, queue="payments", time_limit=3)
def pay(self, then: str = "") -> dict:
    """Pay, and then go wrong in some way. Its workers are started by the tests that need them."""
    with Path("company.log").open("a") as log:
        log.write(f"{self.request.id}\n")
    if then == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if then == "hang":
        time.sleep(60)
    if then == "raise":
        raise KeyError("receipt")
    return {"id": self.request.id}


@app.task(name="billing.pay_soon", bind=True, queue="payments", expires=4)
def pay_soon(self) -> dict:
    with Path("company.log").open("a") as log:
        log.write(f"{self.request.id}\n")
    return {"id": self.request.id}


@app.task(name="billing.void")
def void(cents: int, result: dict) -> None:
    time.sleep(2.5)  # That is longer than a call holds its slot.
    Path(f"void-{cents}").write_text(str(result["year"]))


class Line(BaseModel):
    price: Decimal


@app.task(name="billing.total")
def total(amounts: list[Decimal], days: dict[str, datetime.date], line: Line) -> list:
    return [str(amounts[0] * 2), days["due"].year, str(line["price"] * 2)]


@shared_task
def add(a, b):
    return a + b
