"""A help page. It submits a goal for its user, streams the reply as it is written, and gives a typed result."""

import json
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path
from secrets import compare_digest
from typing import Annotated, Literal

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.responses import FileResponse, JSONResponse, StreamingResponse
from fastapi.security import HTTPBasic, HTTPBasicCredentials
from pydantic import BaseModel, Field

from goalgraph import ApiError, AsyncClient, GoalNotSucceeded, Unreachable


class Ticket(BaseModel):
    text: str = Field(min_length=1, max_length=5_000)


class Decision(BaseModel):
    action: Literal["refund", "replace", "explain"]
    cents: int = Field(ge=0)


class Resolution(BaseModel):
    decision: Decision
    reply: str


PLAN = {
    "inputs": {"ticket": {"type": "string"}},
    "tasks": [
        {
            "id": "decision",
            "role": "support",
            "objective": "Decide this ticket: ${inputs.ticket}",
            "output_schema": Decision,
        },
        {"id": "reply", "role": "support", "objective": "Write the reply to: ${inputs.ticket}", "needs": ["decision"]},
    ],
    "result": {"decision": "${decision}", "reply": "${reply}"},
}
goals = AsyncClient()


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[None]:
    async with goals:
        yield


app = FastAPI(lifespan=lifespan)


def signed_in(credentials: Annotated[HTTPBasicCredentials, Depends(HTTPBasic())]) -> str:
    """Put your own sign-in here."""
    if credentials.username not in ("ada", "bo") or not compare_digest(credentials.password, "demo"):
        raise HTTPException(401, headers={"WWW-Authenticate": "Basic"})
    return credentials.username


User = Annotated[str, Depends(signed_in)]


async def owned(ticket_id: str, user: User) -> str:
    """The application's key reads every goal of its tenant, so the application says whose each one is."""
    if (await goals.get(ticket_id)).labels.get("user") != user:
        raise HTTPException(404)
    return ticket_id


OwnTicket = Annotated[str, Depends(owned)]


@app.get("/")
def page(_: User) -> FileResponse:
    return FileResponse(Path(__file__).with_name("page.html"))


@app.post("/tickets", status_code=201)
async def open_ticket(ticket: Ticket, user: User) -> dict[str, str]:
    goal = await goals.submit(
        plan=PLAN,
        inputs={"ticket": ticket.text},
        result_type=Resolution,
        labels={"user": user},
        context={"user": user},
        budget={"tokens": 100_000},
        unattended=True,
    )
    return {"id": goal.id}


@app.get("/tickets/{ticket_id}/reply")
async def stream_reply(ticket_id: OwnTicket) -> StreamingResponse:
    async def events() -> AsyncIterator[str]:
        async with aclosing(goals.stream(ticket_id)) as stream:
            async for event in stream:
                # The rest, such as the model's calls, is not for customers.
                is_note = event.type == "task.progress" and not event.data["is_call"]
                if is_note or (event.task == "reply" and event.type.startswith("output.")):
                    yield f"event: {event.type}\ndata: {json.dumps(event.data.get('text', ''))}\n\n"
        yield "event: end\ndata: null\n\n"

    return StreamingResponse(events(), media_type="text/event-stream")


@app.get("/tickets/{ticket_id}")
async def resolution(ticket_id: OwnTicket) -> Resolution:
    try:
        return (await goals.wait(ticket_id, 30, result_type=Resolution)).result
    except GoalNotSucceeded as error:
        raise HTTPException(409, f"This ticket is not settled: its goal is {error.goal.state}.") from None


@app.exception_handler(ApiError)
@app.exception_handler(Unreachable)
def service_fault(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, ApiError) and error.status == 404:
        return JSONResponse({"detail": "Not Found"}, 404)
    return JSONResponse({"detail": "Support is not available just now."}, 503)
