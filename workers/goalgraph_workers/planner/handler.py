"""The planner as a worker. It has no tools."""

import asyncio
import importlib

from goalgraph_shared.contracts.plan import PLANNER
from goalgraph_shared.contracts.work import Report
from goalgraph_shared.settings import Settings
from goalgraph_workers.planner.functions import PlannerFunctions
from goalgraph_workers.runtime.attempt import Attempt
from goalgraph_workers.runtime.handling import Offer


class PlannerHandler:
    def __init__(self, settings: Settings) -> None:
        self._functions = PlannerFunctions(settings)

    async def start(self) -> Offer:
        return Offer({PLANNER: [self._functions.describe()]})

    async def run(self, attempt: Attempt) -> Report:
        if report := await self._functions.propose(attempt):
            return report
        # Model code takes seconds and much memory to import, which an idle planner need not pay.
        with attempt.outside_deadline():
            await asyncio.to_thread(importlib.import_module, "goalgraph_workers.planner.loop")
        from goalgraph_workers.planner.loop import run_planner

        return await run_planner(attempt)

    async def stop(self) -> None:
        """There is nothing to release."""
