"""What operations yield, and the retries that they share."""

import json
import random
import uuid
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import BaseModel

from goalgraph.errors import ApiError, Unreachable
from goalgraph_shared.jsondata import encode
from goalgraph_shared.problems import InvalidInput, Problem

Result = TypeVar("Result")
Model = TypeVar("Model", bound=BaseModel)

_PATIENCE_SECONDS = 2.0
_OVERLOAD_PATIENCE_SECONDS = 120.0


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    body: bytes | None = None
    query: dict[str, Any] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    timeout_seconds: float = 120.0


@dataclass(frozen=True)
class Answer:
    status: int
    """0 if there was no answer; `body` then says why."""
    body: bytes
    retry_after: str | None = None


@dataclass(frozen=True)
class Pause:
    seconds: float


@dataclass(frozen=True)
class Blocking:
    """Disk work, which an async client does in a thread."""

    work: Callable[[], Any]


Operation = Generator[Call | Pause | Blocking, Any, Result]


def path_of(*parts: str) -> str:
    return "/v1/" + "/".join(quote(part, safe="") for part in parts)


def as_moment(moment: datetime | str | None) -> str | None:
    """A `datetime` without a time zone is in this machine's."""
    return moment.astimezone().isoformat() if isinstance(moment, datetime) else moment


def blocking(work: Callable[[], Result]) -> Operation[Result]:
    result: Result = yield Blocking(work)
    return result


def send(call: Call, patience_seconds: float = _PATIENCE_SECONDS) -> Operation[bytes]:
    """Every route is safe to repeat, so a call is repeated for as long as the patience lasts."""
    waited = 0.0
    while True:
        answer: Answer = yield call
        if 200 <= answer.status < 300:
            return answer.body
        if answer.status not in (0, 429, 502, 503, 504):
            raise _refusal(answer)
        pause = min(1.0, 0.1 + waited / 2)
        with suppress(ValueError):
            pause = max(0.1, float(answer.retry_after or ""))
        if waited + pause > (
            max(patience_seconds, _OVERLOAD_PATIENCE_SECONDS) if answer.status == 429 else patience_seconds
        ):
            raise _refusal(answer) if answer.status == 429 else Unreachable(_detail(answer))
        yield Pause(pause * random.uniform(1, 1.25))
        waited += pause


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
