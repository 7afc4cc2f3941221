"""Carrying out operations, with and without an event loop."""

import time
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import httpx2

from goalgraph.errors import Unreachable
from goalgraph.operations.calls import Answer, Blocking, Call, Operation, Pause
from goalgraph_shared.problems import InvalidInput

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _options(url: str | None, api_key: str | None) -> dict[str, Any]:
    if url is None or api_key is None:
        from goalgraph_shared.process.addresses import service_key, service_url
        from goalgraph_shared.settings import load_settings

        settings = load_settings(url=url)
        url, api_key = url or service_url(settings), api_key or service_key(settings)
    if url is None:
        raise Unreachable("no service is running; start one with `goalgraph up`, or set GOALGRAPH_URL")
    if not url.startswith(("http://", "https://")):
        raise InvalidInput(f"the service's address is {url!r}; GOALGRAPH_URL must start with http:// or https://")
    if api_key and not (api_key.isascii() and api_key.isprintable()):
        raise InvalidInput("the key has characters that no key has; check GOALGRAPH_API_KEY")
    is_loopback = httpx2.URL(url).host in ("127.0.0.1", "localhost", "::1")
    return {
        "base_url": url,
        "headers": {"Authorization": f"Bearer {api_key.strip()}"} if api_key else {},
        "limits": httpx2.Limits(max_connections=None, max_keepalive_connections=20),
        "trust_env": not is_loopback,
    }


def _request(http: httpx2.Client | httpx2.AsyncClient, call: Call) -> httpx2.Request:
    headers = {
        "Content-Type": "application/octet-stream" if call.method == "PUT" else "application/json",
        **call.headers,
    }
    timeout = httpx2.Timeout(call.timeout_seconds, connect=5)
    return http.build_request(
        call.method, call.path, content=call.body, params=call.query, headers=headers, timeout=timeout
    )


def _answer(outcome: httpx2.Response | httpx2.TransportError, url: str) -> Answer:
    if isinstance(outcome, httpx2.Response):
        return Answer(outcome.status_code, outcome.content, outcome.headers.get("Retry-After"))
    return Answer(0, f"cannot reach the service at {url}: {outcome}; is it running?".encode())


class SyncTransport:
    def __init__(self, url: str | None = None, api_key: str | None = None) -> None:
        """Without arguments: `GOALGRAPH_URL` and `GOALGRAPH_API_KEY`, or else those of a running `up`."""
        options = _options(url, api_key)
        self.url: str = options["base_url"]
        self._http = httpx2.Client(**options)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, operation: Operation[Result]) -> Result:
        outcome: Any = None
        while True:
            try:
                step = operation.send(outcome)
            except StopIteration as stop:
                result: Result = stop.value
                return result
            outcome = self._do(step)

    def _do(self, step: Call | Pause | Blocking) -> Any:
        if isinstance(step, Pause):
            return time.sleep(step.seconds)
        if isinstance(step, Blocking):
            return step.work()
        try:
            return _answer(self._http.send(_request(self._http, step)), self.url)
        except httpx2.TransportError as error:
            return _answer(error, self.url)


class AsyncTransport:
    def __init__(self, url: str | None = None, api_key: str | None = None) -> None:
        """Without arguments: `GOALGRAPH_URL` and `GOALGRAPH_API_KEY`, or else those of a running `up`."""
        options = _options(url, api_key)
        self.url: str = options["base_url"]
        self._http = httpx2.AsyncClient(**options)

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _run(self, operation: Operation[Result]) -> Result:
        outcome: Any = None
        while True:
            try:
                step = operation.send(outcome)
            except StopIteration as stop:
                result: Result = stop.value
                return result
            outcome = await self._do(step)

    async def _do(self, step: Call | Pause | Blocking) -> Any:
        import asyncio  # Commands never need it.

        if isinstance(step, Pause):
            return await asyncio.sleep(step.seconds)
        if isinstance(step, Blocking):
            return await asyncio.to_thread(step.work)
        try:
            return _answer(await self._http.send(_request(self._http, step)), self.url)
        except httpx2.TransportError as error:
            return _answer(error, self.url)


def sync_method(operation: Callable[Arguments, Operation[Result]]) -> Callable[Concatenate[Any, Arguments], Result]:
    def method(self: SyncTransport, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return self._run(operation(*args, **kwargs))

    return named_after(operation, method)


def async_method(
    operation: Callable[Arguments, Operation[Result]],
) -> Callable[Concatenate[Any, Arguments], Coroutine[Any, Any, Result]]:
    async def method(self: AsyncTransport, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return await self._run(operation(*args, **kwargs))

    return named_after(operation, method)


def named_after(operation: Callable[..., Any], method: Result) -> Result:
    for name in ("__name__", "__doc__"):
        setattr(method, name, getattr(operation, name))
    return method
