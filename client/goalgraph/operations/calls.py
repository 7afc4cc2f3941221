"""What operations yield, and the retries that they share."""

import json
import math
import random
import time
import uuid
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import BaseModel

from goalgraph.errors import ApiError, Unreachable
from goalgraph_shared.jsondata import encode
from goalgraph_shared.problems import InvalidInput, Problem

Result = TypeVar("Result")
Model = TypeVar("Model", bound=BaseModel)

OUTAGE_PATIENCE_SECONDS = 60.0
"""A goal outlives a restart of the service, so one who follows it should too."""
_PATIENCE_SECONDS = 2.0
_OVERLOAD_PATIENCE_SECONDS = 120.0


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    body: bytes | Callable[[], Iterator[bytes]] | None = None
    """A function gives a large body a piece at a time, afresh for each try."""
    query: dict[str, Any] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    timeout_seconds: float = 120.0
    is_streamed: bool = False
    """The body of a good answer is left for `Read`."""

    def is_left_open(self, status: int) -> bool:
        return self.is_streamed and 200 <= status < 300


@dataclass(frozen=True)
class Answer:
    status: int
    """0 if there was no answer; `body` then says why."""
    body: bytes
    retry_after: str | None = None
    was_sent: bool = True


class Read:
    """Gives the next piece of the latest answer, no bytes at its end, and an `Answer` if it breaks off."""


@dataclass(frozen=True)
class Emit:
    """An item for the caller to iterate over."""

    item: Any


@dataclass(frozen=True)
class Pause:
    seconds: float


@dataclass(frozen=True)
class Blocking:
    """Disk work, which an async client does in a thread."""

    work: Callable[[], Any]


Operation = Generator[Call | Read | Emit | Pause | Blocking, Any, Result]


def path_of(*parts: str) -> str:
    return "/v1/" + "/".join(quote(part, safe="") for part in parts)


def as_moment(moment: datetime | str | None) -> str | None:
    """A `datetime` without a time zone is in this machine's."""
    return moment.astimezone().isoformat() if isinstance(moment, datetime) else moment


def blocking(work: Callable[[], Result]) -> Operation[Result]:
    result: Result | OSError = yield Blocking(partial(_or_error, work))
    if isinstance(result, OSError):
        raise result
    return result


def _or_error(work: Callable[[], Result]) -> Result | OSError:
    try:
        return work()
    except OSError as error:
        return error


def send(call: Call, patience_seconds: float = _PATIENCE_SECONDS, deadline: float = math.inf) -> Operation[bytes]:
    """Every route is safe to repeat, so a call is repeated for as long as the patience lasts."""
    first_fault, may_be_done = math.inf, False
    while True:
        answer: Answer = yield call
        if 200 <= answer.status < 300 or (answer.status == 404 and call.method == "DELETE" and may_be_done):
            return answer.body
        if answer.status not in (0, 429, 502, 503, 504):
            raise _refusal(answer)
        now, is_overload = time.monotonic(), answer.status == 429
        first_fault, may_be_done = min(first_fault, now), may_be_done or (answer.was_sent and not is_overload)
        pause = min(1.0, 0.1 + (now - first_fault) / 2)
        with suppress(ValueError):
            pause = max(0.1, float(answer.retry_after or ""))
        if now + pause > min(deadline, first_fault + (_OVERLOAD_PATIENCE_SECONDS if is_overload else patience_seconds)):
            raise _refusal(answer) if is_overload else Unreachable(_detail(answer))
        yield Pause(pause * random.uniform(1, 1.25))


def fetch(model: type[Model], method: str, path: str, body: Any = None, **query: Any) -> Operation[Model]:
    given = {name: value for name, value in query.items() if value is not None}
    return model.model_validate_json(
        (yield from send(Call(method, path, None if body is None else encode(body), given)))
    )


def post_once(model: type[Model], path: str, body: Any, idempotency_key: str | None = None) -> Operation[Model]:
    """With a key, sending it again after a lost reply does nothing a second time."""
    key = idempotency_key or uuid.uuid4().hex
    if not (key.isascii() and key.isprintable()):
        raise InvalidInput("the idempotency key travels in a header, so it must be printable ASCII")
    call = Call("POST", path, encode(body), headers={"Idempotency-Key": key.strip()})
    return model.model_validate_json((yield from send(call)))


def fetch_all(model: type[Model], path: str, most: int | None = None, **query: Any) -> Operation[list[Model]]:
    """The items of every page of a list."""
    items: list[Model] = []
    query = {name: value for name, value in {**query, "limit": most and min(most, 1_000)}.items() if value is not None}
    while most is None or len(items) < most:
        page = json.loads((yield from send(Call("GET", path, query=query))))
        items += map(model.model_validate, page["items"])
        if page["next"] is None:
            break
        query = {**query, "cursor": page["next"]}
    return items[:most]


def _detail(answer: Answer) -> str:
    with suppress(ValueError, KeyError, TypeError):
        return str(json.loads(answer.body)["detail"])
    text = answer.body[:300].decode(errors="replace")
    return f"the service answered {answer.status}: {text}" if answer.status else text


def _refusal(answer: Answer) -> Exception:
    if answer.status not in (413, 422):
        return ApiError(answer.status, _detail(answer))
    problems = []
    with suppress(ValueError, KeyError, TypeError):
        problems = [Problem(tuple(each["place"]), each["message"]) for each in json.loads(answer.body)["errors"]]
    return InvalidInput(problems or _detail(answer))
