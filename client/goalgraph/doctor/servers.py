"""The database and the broker."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from goalgraph.doctor.finding import Finding, first_line
from goalgraph.service.broker import redis_program
from goalgraph_orchestrator.coordinator.invariants import check_state
from goalgraph_orchestrator.errors import StoreUnavailable
from goalgraph_orchestrator.store.database import Database
from goalgraph_orchestrator.store.schema import current_revision, known_revisions
from goalgraph_shared.connection import broker_url
from goalgraph_shared.home import Home
from goalgraph_shared.settings import Settings

_MAX_BROKEN_RULES = 50
_ON_THE_SERVER = "run `goalgraph doctor` where `serve` runs"


def database(settings: Settings) -> Iterator[Finding]:
    if _is_absent(settings):
        if settings.url:
            yield Finding("skipped", f"it belongs to the service; {_ON_THE_SERVER}")
        else:
            yield Finding("ok", f"{_place(settings.database)} will be created at the first start")
        return
    try:
        with closing(Database(settings.database)) as opened, opened.read() as connection:
            revision, known = current_revision(connection), known_revisions()
    except StoreUnavailable as error:
        remedy = "start the database, and check the host, user, password and name in GOALGRAPH_DATABASE_URL"
        yield Finding("failed", first_line(error), remedy)
        return
    place = _place(settings.database)
    if revision == known[-1]:
        yield Finding("ok", f"{place}, schema {revision}")
    elif revision is None or revision in known:
        yield Finding("warning", f"{place} is not yet at schema {known[-1]}", "run `goalgraph migrate`, or `serve`")
    else:
        yield Finding("failed", f"{place} has schema {revision}, newer than this version's", "upgrade goalgraph")


def state(settings: Settings) -> Iterator[Finding]:
    if _is_absent(settings):
        yield Finding("failed", "there is no database here to check", _ON_THE_SERVER)
        return
    checked: dict[str, int] = {}
    with closing(Database(settings.database)) as opened:
        broken = check_state(opened, checked)
    remedy = "keep a copy of the database and report this as a bug; `goalgraph cancel` or `delete` clears the goal"
    yield from (Finding("failed", line, remedy) for line in broken[:_MAX_BROKEN_RULES])
    if len(broken) > _MAX_BROKEN_RULES:
        yield Finding("failed", f"and {len(broken) - _MAX_BROKEN_RULES:,} more")
    elif not broken:
        yield Finding("ok", f"every rule holds; goals checked: {len(checked):,}")


def broker(settings: Settings) -> Iterator[Finding]:
    if not settings.broker_url:
        is_up = Home(settings.home).running() is not None
        if settings.url and not is_up:
            yield Finding("skipped", "none is set here; a client needs none, and a worker needs GOALGRAPH_BROKER_URL")
            return
        if redis_program() is None:
            detail = "there is no redis-server, so `up` and `run` use a stand-in that is meant for trying out"
            yield Finding("warning", detail, "install Redis or Valkey, or set GOALGRAPH_BROKER_URL")
            return
        if not is_up:
            yield Finding("ok", f"`up` and `run` start a private {redis_program()}")
            return
    url = broker_url(settings)
    try:
        with redis.Redis.from_url(url, socket_timeout=5, retry=Retry(NoBackoff(), 0)) as client:
            client.eval("return 1", 0)  # Queues are set right by a script.
    except (redis.AuthenticationError, redis.ResponseError) as error:
        remedy = "check the password in GOALGRAPH_BROKER_URL, and that its user may run scripts"
        yield Finding("failed", f"{_place(url)} refuses: {first_line(error)}", remedy)
    except redis.RedisError as error:
        yield Finding("failed", first_line(error), "start Redis, or correct GOALGRAPH_BROKER_URL")
    else:
        yield Finding("ok", _place(url))


def _is_absent(settings: Settings) -> bool:
    """Connecting would create the file."""
    return settings.database.startswith("sqlite:///") and not Path(_place(settings.database)).exists()


def _place(url: str) -> str:
    """Without the user, the password and the query, which may hold one too."""
    if url.startswith("sqlite:///"):
        return url.removeprefix("sqlite:///")
    return f"{urlsplit(url).scheme}://{url.partition('://')[2].rpartition('@')[2].partition('?')[0]}"
