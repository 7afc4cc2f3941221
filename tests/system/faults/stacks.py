"""Adding to a running stack: a second replica, and a balancer in front of the replicas."""

import asyncio
import threading
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path
from urllib.request import urlopen

from goalgraph.local.deployment import command
from goalgraph_shared.process.addresses import available_port
from tests.support import eventually

CONFIG = Path(__file__).parent / "goalgraph.toml"
LEASE_SECONDS = 2


def start_replica(service, name):
    """Its port."""
    port = available_port()
    service.supervisor.start(name, command("serve", "--port", str(port)), service.deployment.server_environment)
    eventually(lambda: is_ready(port))
    return port


def is_ready(port):
    with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/readyz", timeout=2):
        return True
    return False


def start_worker(service, name, role, *arguments, url=None, **variables):
    environment = service.deployment.worker_environment | variables | ({"GOALGRAPH_URL": url} if url else {})
    service.supervisor.start(name, command("worker", "--role", role, *arguments), environment)


@contextmanager
def extra_worker(service, role, *arguments, **options):
    start_worker(service, name := f"{role}.2", role, *arguments, **options)
    try:
        yield name
    finally:
        service.supervisor.stop([name], 0)


class Balancer:
    """Passes each connection to the next port that accepts. It hangs up instead of passing on a reply that `drops`."""

    def __init__(self, ports, drops=lambda _: False):
        self._ports, self._turns, self._drops = ports, cycle(range(len(ports))), drops
        self.url = f"http://127.0.0.1:{(port := available_port())}"
        self._listening, self._thread = (
            threading.Event(),
            threading.Thread(target=asyncio.run, args=[self._serve(port)]),
        )

    def __enter__(self):
        self._thread.start()
        self._listening.wait()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    async def _serve(self, port):
        self._loop, self._closing = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._connect, "127.0.0.1", port)
        self._listening.set()
        await self._closing.wait()
        server.close()

    async def _connect(self, reader, writer):
        first = next(self._turns)
        for port in self._ports[first:] + self._ports[:first]:
            with suppress(OSError):
                replies, requests = await asyncio.open_connection("127.0.0.1", port)
                with suppress(asyncio.CancelledError):
                    await asyncio.gather(_pipe(reader, requests, lambda _: False), _pipe(replies, writer, self._drops))
                break
        writer.close()


async def _pipe(reader, writer, drops):
    try:
        with suppress(OSError):
            while (data := await reader.read(1 << 16)) and not drops(data):
                writer.write(data)
                await writer.drain()
    finally:
        writer.close()
