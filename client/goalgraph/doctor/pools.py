"""What workers need on this host, and whether the service has any."""

from collections.abc import Iterator

from goalgraph.cli.pools import start_command
from goalgraph.client import Client
from goalgraph.doctor.finding import Finding
from goalgraph.errors import ApiError, Unreachable
from goalgraph_shared.connection import service_key, service_url
from goalgraph_shared.contracts.queues import QueueView
from goalgraph_shared.settings import Settings
from goalgraph_workers.sandbox import probe
from goalgraph_workers.toolbox import Toolbox

_LONG_WAIT_SECONDS = 60


def tools(settings: Settings) -> Iterator[Finding]:
    """The modules are imported, but their `setup` is not run."""
    Toolbox(settings)
    yield Finding("ok", f"imported {', '.join(['the built-in tools', *settings.tool_modules])}")


def sandbox(settings: Settings) -> Iterator[Finding]:
    found = probe(settings)
    if found.kind is None:
        yield Finding("warning", f"commands cannot run on this host: {found.reason}", found.remedy)
    else:
        detail = f"{found.kind} ({found.reason})" if found.reason else found.kind
        yield Finding("warning" if found.remedy else "ok", detail, found.remedy or None)


def pools(settings: Settings) -> Iterator[Finding]:
    if (url := service_url(settings)) is None:
        yield Finding("skipped", "no service is running; start one with `goalgraph up`, or set GOALGRAPH_URL")
        return
    try:
        with Client(url, service_key(settings) or "") as client:
            queues = client.queues()
    except Unreachable as error:
        yield Finding("failed", str(error), "start `goalgraph serve`, or correct GOALGRAPH_URL")
    except ApiError as error:
        if error.status == 403:
            yield Finding("skipped", f"{url} knows the key, but the pools are shown only with the scope `read`")
        else:
            yield Finding("failed", f"{url}: {error}", "set GOALGRAPH_API_KEY to a key from `goalgraph keys create`")
    else:
        troubles = [trouble for queue in queues if (trouble := _trouble(queue))]
        yield from troubles or [Finding("ok", f"{url} has a pool for each of its {len(queues)} roles")]


def _trouble(queue: QueueView) -> Finding | None:
    remedy = f"start a worker with `{start_command(queue)}`"
    if not queue.workers and not queue.autoscaled:
        detail = f"{queue.role} has no worker; ready tasks: {queue.ready:,}"
        return Finding("failed" if queue.ready else "warning", detail, remedy)
    if queue.oldest_wait_seconds > _LONG_WAIT_SECONDS:
        detail = f"a task of {queue.role} has waited {queue.oldest_wait_seconds:,.0f} s for a slot"
        return Finding("warning", detail, remedy if queue.claimable else "raise the role's or tenant's max_running")
    return None
