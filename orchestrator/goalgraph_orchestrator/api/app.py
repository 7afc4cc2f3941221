"""The ASGI application."""

import importlib
import pkgutil
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from goalgraph_orchestrator.api import routes
from goalgraph_orchestrator.api.bodies import documented_models
from goalgraph_orchestrator.api.grants import Grants
from goalgraph_orchestrator.api.overload import Intake
from goalgraph_orchestrator.api.problems import ProblemDocument, answer_with_problems
from goalgraph_orchestrator.service import Service
from goalgraph_orchestrator.store.database import Database
from goalgraph_shared.settings import Settings

_PROBLEM: dict[str, Any] = {
    "description": "A problem document",
    "content": {"application/problem+json": {"schema": {"$ref": "#/components/schemas/ProblemDocument"}}},
}


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        if self.openapi_schema is None:
            models: set[type[BaseModel]] = {ProblemDocument, *documented_models}
            _, schemas = models_json_schema(
                [(each, "validation") for each in models], ref_template="#/components/schemas/{model}"
            )
            components = super().openapi()["components"]
            components["schemas"] = schemas["$defs"] | components["schemas"]
        return super().openapi()


def create_app(settings: Settings, database: Database, expected_roles: Sequence[str] = ()) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        app.state.service = service = Service(settings, database)
        app.state.grants, app.state.intake = Grants(service), Intake(service)
        app.state.started_at, app.state.expected_roles = database.now(), expected_roles
        async with service.running():
            yield

    # The interactive docs would load scripts from another host.
    app = _App(
        title="goalgraph",
        version=version("goalgraph"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # A trace is of a goal, not of a request.
        responses={"4XX": _PROBLEM, "5XX": _PROBLEM},
    )
    answer_with_problems(app)
    # Routes are tried in order, and the workers' are by far the busiest.
    for module in sorted(pkgutil.iter_modules(routes.__path__), key=lambda each: each.name != "work"):
        app.include_router(importlib.import_module(f"{routes.__name__}.{module.name}").router)
    return app
