"""A company's own Celery app. Its broker and backend come from the `CELERY_` variables."""

import datetime
import time
from pathlib import Path

from celery import Celery, shared_task

app = Celery("company")


@app.task(name="billing.invoice", bind=True)
def invoice(self, cents: int, due: datetime.date | None = None, gate: str | None = None) -> dict | None:
    """Send an invoice."""
    with Path("company.log").open("a") as log:
        log.write(f"{self.request.id}\n")
    while gate and not Path(f"gate-{gate}").exists():
        time.sleep(0.02)
    if cents < 0:
        raise ValueError("no such amount")
    return {"cents": cents, "year": due.year} if due else None


@shared_task
def add(a, b):
    return a + b
