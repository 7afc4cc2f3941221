"""Goals as the tools of an MCP server, with the rights of the caller's key. No tool approves anything."""

import asyncio
import re
import shlex
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from goalgraph import __version__
from goalgraph.client import AsyncClient
from goalgraph.errors import GoalgraphError
from goalgraph.operations.calls import fetch, path_of, post_once
from goalgraph.operations.goals import BUSY
from goalgraph.operations.uploads import upload
from goalgraph_shared.contracts.library import RecipeView
from goalgraph_shared.contracts.plan import JsonSchema
from goalgraph_shared.contracts.views import GoalSummary, GoalView, RequestView
from goalgraph_shared.jsondata import as_text, digest
from goalgraph_shared.plans.schemas import argument_problems
from goalgraph_shared.problems import InvalidInput, unknown
from goalgraph_shared.text import decode_text

_REPEAT_WINDOW = timedelta(hours=1)
_LABEL = "mcp_request"
_PAGE_CHARS = 40_000
_WAIT_SECONDS = 25
_SHOWN = {
    "id",
    "state",
    "reason",
    "progress",
    "sources",
    "caveats",
    "warnings",
    "files",
    "drafts",
    "waits",
    "held_up_by",
}
_TEXT: JsonSchema = {"type": "string"}
_ID: JsonSchema = {"type": "string", "minLength": 1}
_WAIT: dict[str, JsonSchema] = {
    "wait_seconds": {
        "type": "number",
        "minimum": 0,
        "maximum": 600,
        "default": _WAIT_SECONDS,
        "description": "After this long, return the goal as it is. It goes on.",
    }
}
_START: dict[str, JsonSchema] = {
    "files": {"type": "object", "additionalProperties": _TEXT, "description": "The text of input files, by path."},
    "verify": {
        "type": "boolean",
        "description": "Whether the planner looks at the outcome, and may plan on. Default: not for a recipe.",
    },
    "repeat_key": {
        "type": "string",
        "description": "The same arguments give the same goal for an hour. Change this to start a second one.",
    },
    **_WAIT,
}
_OFFSET: dict[str, JsonSchema] = {
    "offset": {"type": "integer", "minimum": 0, "description": "For a long text, an earlier reply's next_offset."}
}


@dataclass(frozen=True)
class _Tool:
    description: str
    run: Callable[..., Awaitable[dict[str, Any]]]
    required: dict[str, JsonSchema]
    optional: dict[str, JsonSchema]
    only_reads: bool = False

    @property
    def schema(self) -> JsonSchema:
        properties = self.required | self.optional
        schema: JsonSchema = {
            "type": "object",
            "properties": properties,
            "required": list(self.required),
            "additionalProperties": False,
        }
        # A `$ref` in a recipe's input is resolved from the top of the schema.
        for each in properties.values():
            for name, definition in each.get("$defs", {}).items():
                schema.setdefault("$defs", {})[name] = definition
        return schema


@dataclass(frozen=True)
class _Session:
    """What the tools do. There is one of these for each request."""

    client: AsyncClient
    context: ServerRequestContext[Any]
    folder: Path | None

    async def start_goal(
        self, wait_seconds: float = _WAIT_SECONDS, repeat_key: str = "", **given: Any
    ) -> dict[str, Any]:
        client = self.client
        given["files"] = await self._upload(given.get("files", {}))
        request = digest([client._options["headers"], repeat_key, given])[:32]
        # Two copies of a request that both find no goal to repeat get the same idempotency key.
        key = f"mcp-{request}-"
        for earlier in await client.list(labels={_LABEL: request}, limit=1):
            if _is_recent(earlier):
                return await self.get_goal(earlier.id, wait_seconds) | {"started_earlier": True}
            key += earlier.id
        body = given | {"labels": {_LABEL: request}}
        goal = await client._run(post_once(GoalView, path_of("goals"), body, key))
        return await self.get_goal(goal.id, wait_seconds)

    async def _upload(self, texts: dict[str, str]) -> dict[str, Any]:
        """Send the server's folder, with the call's own files on top."""
        files = {}
        if self.folder is not None:
            files = await self.client._run(upload(self.folder))
        return files | await self.client._run(upload(texts))

    async def get_goal(self, goal_id: str, wait_seconds: float = _WAIT_SECONDS, offset: int = 0) -> dict[str, Any]:
        goal = await self.client.get(goal_id)
        if goal.state in BUSY and wait_seconds:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._report_progress(goal), wait_seconds)
            goal = await self.client.get(goal_id)
        shown = {name: value for name, value in goal.model_dump(mode="json", include=_SHOWN).items() if value}
        if goal.effects:
            shown["effects"] = Counter(f"{effect.tool}: {effect.state}" for effect in goal.effects)
        if goal.state == "succeeded":
            text = as_text(goal.result)
            if len(text) > _PAGE_CHARS:
                return shown | _page("result", text, offset)
            return shown | {"result": goal.result}
        if goal.state in BUSY:
            shown["next"] = "It is still under way. Call get_goal with this id to go on waiting."
        if requests := await self.client.requests(goal_id):
            shown["requests"] = [_describe(request) for request in requests]
        return shown

    async def _report_progress(self, goal: GoalView) -> None:
        steps = count(1)
        async with aclosing(self.client.stream(goal.id, after=goal.last_event)) as events:
            async for event in events:
                if event.type == "task.progress":
                    what = event.data["text"]
                elif event.type in ("task.running", "task.succeeded", "task.failed"):
                    what = event.type.removeprefix("task.")
                else:
                    continue
                await self.context.session.report_progress(next(steps), message=f"{event.task}: {what}")

    async def list_goals(self, search: str | None = None) -> dict[str, Any]:
        goals = await self.client.list(search=search, limit=20)
        return {
            "goals": [each.model_dump(mode="json", include={"id", "state", "title", "created_at"}) for each in goals]
        }

    async def answer_question(self, request_id: str, text: str, wait_seconds: float = _WAIT_SECONDS) -> dict[str, Any]:
        request = await self.client._run(fetch(RequestView, "GET", path_of("requests", request_id)))
        # Other kinds take answers too, but those settle an effect or a failure.
        if request.kind != "question":
            raise InvalidInput(f"this is a {request.kind} request, and no question. {_describe(request)['next']}")
        await self.client.answer(request.id, text, by="MCP client")
        return await self.get_goal(request.goal, wait_seconds)

    async def cancel_goal(self, goal_id: str) -> dict[str, Any]:
        goal = await self.client.cancel(goal_id)
        return await self.get_goal(goal.id, wait_seconds=0)

    async def read_goal_file(
        self, goal_id: str, path: str, offset: int = 0, draft: str | None = None
    ) -> dict[str, Any]:
        content = await self.client.read_file(goal_id, path, draft=draft)
        if b"\0" in content[:8_000]:
            command = f"goalgraph result {goal_id} --out DIR"
            if draft is not None:
                command += f" --draft {shlex.quote(draft)}"
            raise InvalidInput(f"{path} is not text; the user can fetch it with: {command}")
        page = _page("text", decode_text(content), offset)
        if draft is not None:
            page["unchecked"] = True
        return page


_TOOLS = {
    "start_goal": _Tool(
        "Have a goal planned and carried out by goalgraph's workers. Returns its result, or its id to come back to.",
        _Session.start_goal,
        {"goal": {"type": "string", "description": "What is to be done, in words."}},
        {"follows": {"type": "string", "description": "The id of an earlier goal to build on."}, **_START},
    ),
    "get_goal": _Tool(
        "Wait for a goal, and return its state, its result and what it asks.",
        _Session.get_goal,
        {"goal_id": _ID},
        _WAIT | _OFFSET,
        only_reads=True,
    ),
    "list_goals": _Tool(
        "The latest goals, or those with all the words of `search`.",
        _Session.list_goals,
        {},
        {"search": _TEXT},
        only_reads=True,
    ),
    "answer_question": _Tool(
        "Answer a question that a goal asks. Ask the user if you do not know.",
        _Session.answer_question,
        {"request_id": _ID, "text": _TEXT},
        _WAIT,
    ),
    "cancel_goal": _Tool(
        "Stop a goal, and undo those of its effects that can be undone.", _Session.cancel_goal, {"goal_id": _ID}, {}
    ),
    "read_goal_file": _Tool(
        "The text of a file that a goal produced.",
        _Session.read_goal_file,
        {"goal_id": _ID, "path": _ID},
        {"draft": {**_ID, "description": "One of the goal's drafts, to read what failed its checks."}, **_OFFSET},
        only_reads=True,
    ),
}


async def _recipe_tools(client: AsyncClient) -> dict[str, _Tool]:
    tools = {}
    for recipe in await client.recipes():
        inputs: dict[str, JsonSchema] = recipe.plan.get("inputs", {})
        required = {name: schema for name, schema in inputs.items() if "default" not in schema}
        optional = {name: schema for name, schema in (_START | inputs).items() if name not in required}
        tools[_tool_name(recipe)] = _Tool(recipe.description, partial(_run_recipe, recipe), required, optional)
    return tools


def _tool_name(recipe: RecipeView) -> str:
    """Many hosts take only short ASCII names. A name that had to be changed gets a digest, which keeps it unique."""
    name = re.sub(r"[^\w-]", "_", recipe.name, flags=re.ASCII)[:48]
    if name != recipe.name:
        name += f"_{digest(recipe.name)[:8]}"
    return f"recipe_{name}"


async def _find_tool(client: AsyncClient, name: str) -> _Tool:
    if name in _TOOLS:
        return _TOOLS[name]
    tools = _TOOLS | await _recipe_tools(client)
    if name not in tools:
        raise InvalidInput(unknown("tool", name, tools))
    return tools[name]


def _run_recipe(recipe: RecipeView, session: _Session, /, **given: Any) -> Awaitable[dict[str, Any]]:
    inputs = {name: given.pop(name) for name in recipe.plan.get("inputs", {}) if name in given}
    return session.start_goal(recipe=recipe.name, inputs=inputs, **given)


def _is_recent(goal: GoalSummary) -> bool:
    return goal.ended_at is None or datetime.now(UTC) - goal.ended_at < _REPEAT_WINDOW


def _describe(request: RequestView) -> dict[str, Any]:
    shown = {"request_id": request.id, "kind": request.kind, "message": request.message, "detail": request.detail}
    if request.kind == "question":
        return shown | {"next": "Call answer_question."}
    return shown | {"next": "Only a person can decide this, in goalgraph's dashboard. Tell the user."}


def _page(name: str, text: str, offset: int) -> dict[str, Any]:
    start = int(offset)  # JSON Schema takes 2.0 for an integer.
    end = start + _PAGE_CHARS
    page: dict[str, Any] = {name: text[start:end]}
    if end < len(text):
        page["next_offset"] = end
    return page


async def serve(folder: Path | None) -> None:
    """Serve on standard input and output. Each request looks for the service anew, as an editor may start first."""

    async def list_tools(_: ServerRequestContext[Any], __: object) -> types.ListToolsResult:
        tools = dict(_TOOLS)
        # Without a service the fixed tools are still listed, and a call of one then says what is wrong.
        with suppress(GoalgraphError, InvalidInput):
            async with AsyncClient() as client:
                tools |= await _recipe_tools(client)
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=name,
                    description=each.description,
                    input_schema=each.schema,
                    annotations=types.ToolAnnotations(read_only_hint=each.only_reads, idempotent_hint=True),
                )
                for name, each in tools.items()
            ]
        )

    async def call_tool(context: ServerRequestContext[Any], call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            async with AsyncClient() as client:
                tool = await _find_tool(client, call.name)
                arguments = call.arguments or {}
                if problems := argument_problems(arguments, tool.schema):
                    raise InvalidInput(problems)
                reply = await tool.run(_Session(client, context, folder), **arguments)
        except (GoalgraphError, InvalidInput) as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        return types.CallToolResult(content=[types.TextContent(text=as_text(reply))], structured_content=reply)

    server: Server[Any] = Server("goalgraph", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())
