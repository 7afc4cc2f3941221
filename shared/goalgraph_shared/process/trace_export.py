"""Spans over OTLP/HTTP. This module needs the extra `otel`.

The ids of a goal's trace and root span follow from the goal's id. So every process finds them with nothing
stored or passed along, and the trace holds together across restarts, replicas and days of waiting.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.trace import NonRecordingSpan, Span, SpanContext, SpanKind, StatusCode, TraceFlags

from goalgraph_shared.contracts.outcome import TaskFailed

Attributes = dict[str, str | int | float]

_EXPORT_SECONDS = 3
_NOT_FAILURES = ("HandBack", "AttemptOver", "CancelledError")
_root: ContextVar[SpanContext | None] = ContextVar("root", default=None)


class _IdGenerator(RandomIdGenerator):
    """Gives a goal's root span the ids that its children already refer to, and any other span random ones."""

    def generate_trace_id(self) -> int:
        root = _root.get()
        if root is None:
            return super().generate_trace_id()
        return root.trace_id

    def generate_span_id(self) -> int:
        root = _root.get()
        if root is None:
            return super().generate_span_id()
        return root.span_id


class Exporter:
    def __init__(self, url: str, process: str) -> None:
        resource = Resource.create()
        if str(resource.attributes["service.name"]).startswith("unknown_service"):
            resource = resource.merge(Resource({"service.name": f"goalgraph-{process}"}))
        self._provider = TracerProvider(resource=resource, id_generator=_IdGenerator())
        endpoint = url.rstrip("/").removesuffix("/v1/traces") + "/v1/traces"
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(endpoint, timeout=_EXPORT_SECONDS)))
        trace.set_tracer_provider(self._provider)  # The spans of users' tools then join the trace.
        self._tracer = self._provider.get_tracer("goalgraph")

    def record_root(self, goal_id: str, started_at: float, ended_at: float, attributes: Attributes) -> None:
        reset = _root.set(_root_of(goal_id))
        try:
            span = self._tracer.start_span("invoke_workflow goal", Context(), start_time=int(started_at * 1e9))
        finally:
            _root.reset(reset)
        _describe(span, attributes)
        span.end(int(ended_at * 1e9))

    @contextmanager
    def span(
        self, name: str, attributes: Attributes, *, goal_id: str | None = None, is_client: bool = False
    ) -> Iterator[Attributes]:
        parent = None
        if goal_id:
            parent = trace.set_span_in_context(NonRecordingSpan(_root_of(goal_id)))
        kind = SpanKind.CLIENT if is_client else SpanKind.INTERNAL
        # An exception's text may quote a prompt or a key, so only its kind is kept.
        with self._tracer.start_as_current_span(
            name, parent, kind, record_exception=False, set_status_on_exception=False
        ) as span:
            try:
                yield attributes
            except BaseException as error:
                if type(error).__name__ not in _NOT_FAILURES:
                    attributes["error.type"] = _error_type(error)
                raise
            finally:
                _describe(span, attributes)

    def flush(self) -> None:
        self._provider.force_flush(_EXPORT_SECONDS * 1_000)


def _error_type(error: BaseException) -> str:
    if isinstance(error, TaskFailed):
        return error.failure.code
    return type(error).__name__.lstrip("_")


def _root_of(goal_id: str) -> SpanContext:
    digest = hashlib.sha256(goal_id.encode()).digest()
    trace_id = int.from_bytes(digest[:16])
    span_id = int.from_bytes(digest[16:24])
    return SpanContext(trace_id, span_id, is_remote=True, trace_flags=TraceFlags(TraceFlags.SAMPLED))


def _describe(span: Span, attributes: Attributes) -> None:
    span.set_attributes(attributes)
    if "error.type" in attributes:
        span.set_status(StatusCode.ERROR)
