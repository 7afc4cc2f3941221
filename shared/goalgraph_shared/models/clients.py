"""Several clients for one model. An HTTP pool looks at all its connections for each request, so each is kept small."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

Client = TypeVar("Client")

MAX_CALLS_A_CLIENT = 32


class Clients(Generic[Client]):
    """Lives on the event loop."""

    def __init__(self, connect: Callable[[], Client]) -> None:
        self._connect = connect
        self.first = connect()
        self._places = [self.first] * MAX_CALLS_A_CLIENT

    @contextmanager
    def lend(self) -> Iterator[Client]:
        if not self._places:
            self._places += [self._connect()] * MAX_CALLS_A_CLIENT
        client = self._places.pop()
        try:
            yield client
        finally:
            self._places.append(client)
