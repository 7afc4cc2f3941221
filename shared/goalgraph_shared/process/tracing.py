"""One OpenTelemetry trace for each goal. Without `trace_url`, nothing is traced and OpenTelemetry is not loaded.

Spans carry ids, names, counts and codes, and never prompts, arguments or results.
"""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from goalgraph_shared.problems import InvalidInput

if TYPE_CHECKING:
    from goalgraph_shared.contracts.work import Assignment
    from goalgraph_shared.process.trace_export import Exporter

Attributes = dict[str, str | int | float]

_exporter: "Exporter | None" = None


def configure_traces(url: str | None, process: str) -> None:
    global _exporter
    if url is None or _exporter is not None:
        return
    if not url.startswith(("http://", "https://")):
        raise InvalidInput("GOALGRAPH_TRACE_URL must be an OTLP/HTTP address, such as http://collector:4318")
    try:
        from goalgraph_shared.process.trace_export import Exporter
    except ImportError:
        raise InvalidInput("traces need an extra; install it with `pip install 'goalgraph[otel]'`") from None
    _exporter = Exporter(url, process)


def flush_traces() -> None:
    if _exporter is not None:
        _exporter.flush()


def record_goal(
    goal_id: str, started_at: float, ended_at: float, error: str | None, facts: Mapping[str, str | int | float]
) -> None:
    if _exporter is None:
        return
    attributes: Attributes = {f"goalgraph.{name}": value for name, value in facts.items()}
    attributes["gen_ai.operation.name"] = "invoke_workflow"
    attributes["goalgraph.goal"] = goal_id
    if error:
        attributes["error.type"] = error
    _exporter.record_root(goal_id, started_at, ended_at, attributes)


def attempt_span(assignment: "Assignment") -> AbstractContextManager[Attributes]:
    """Each span in this module yields its attributes, for the caller to add to. `error.type` marks it as failed."""
    if _exporter is None:
        return nullcontext({})
    role = assignment.spec.role
    attributes: Attributes = {
        "goalgraph.goal": assignment.goal_id,
        "goalgraph.task": assignment.task_id,
        "goalgraph.attempt": assignment.attempt,
        "goalgraph.round": assignment.round,
        "goalgraph.role": role,
    }
    if assignment.kind not in ("agent", "plan", "review"):
        return _exporter.span(f"task {role}", attributes, goal_id=assignment.goal_id)
    attributes |= {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": role,
        "gen_ai.conversation.id": assignment.goal_id,
    }
    return _exporter.span(f"invoke_agent {role}", attributes, goal_id=assignment.goal_id)


_PROVIDERS = {
    "azure": "azure.ai.openai",
    "bedrock": "aws.bedrock",
    "compatible": "openai",
    "google": "gcp.gemini",
    "google-cloud": "gcp.vertex_ai",
    "mistral": "mistral_ai",
    "xai": "x_ai",
}
"""OpenTelemetry's names for the providers that Pydantic AI calls something else."""


def model_span(provider: str, model: str, max_tokens: int) -> AbstractContextManager[Attributes]:
    if _exporter is None:
        return nullcontext({})
    attributes: Attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": _PROVIDERS.get(provider, provider),
        "gen_ai.request.model": model,
        "gen_ai.request.max_tokens": max_tokens,
    }
    return _exporter.span(f"chat {model}", attributes, is_client=True)


def tool_span(tool: str, key: str) -> AbstractContextManager[Attributes]:
    if _exporter is None:
        return nullcontext({})
    attributes: Attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": tool,
        "gen_ai.tool.call.id": key,
    }
    return _exporter.span(f"execute_tool {tool}", attributes)


def note_usage(span: Attributes, model: str | None, input_tokens: int, output_tokens: int) -> None:
    span |= {"gen_ai.usage.input_tokens": input_tokens, "gen_ai.usage.output_tokens": output_tokens}
    if model:
        span["gen_ai.response.model"] = model
