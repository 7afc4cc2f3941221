"""A private broker, for a machine with no Redis configured. It stores nothing: SQL holds the state."""

import json
import secrets
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from goalgraph_shared.process.addresses import available_port
from goalgraph_shared.process.home import write_private

_CONFIG = """\
bind 127.0.0.1
port {port}
requirepass {password}
save ""
loglevel warning
logfile {log}
hz 2
dbfilename goalgraph-unused.rdb
"""


@dataclass(frozen=True)
class PrivateBroker:
    url: str
    command: list[str]
    is_stand_in: bool


def redis_program() -> str | None:
    return shutil.which("redis-server") or shutil.which("valkey-server")


def private_broker(home: Path) -> PrivateBroker:
    port = available_port()
    server = redis_program()
    if server is None:
        command = [sys.executable, "-P", "-m", __name__, str(port)]
        return PrivateBroker(f"redis://127.0.0.1:{port}/0", command, is_stand_in=True)
    password = secrets.token_hex(16)
    quoted_log = json.dumps(str(home / "redis.log"), ensure_ascii=False)
    config = home / "redis.conf"
    write_private(config, _CONFIG.format(port=port, password=password, log=quoted_log).encode())
    return PrivateBroker(f"redis://:{password}@127.0.0.1:{port}/0", [server, str(config)], is_stand_in=False)


def serve_stand_in(port: int) -> None:
    from fakeredis import TcpFakeServer

    server = TcpFakeServer(("127.0.0.1", port))
    # With Nagle's algorithm on, every dispatch waits 40 ms for an acknowledgement.
    server.RequestHandlerClass.disable_nagle_algorithm = True  # type: ignore[attr-defined]
    server.serve_forever()


if __name__ == "__main__":
    serve_stand_in(int(sys.argv[1]))
