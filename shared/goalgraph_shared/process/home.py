"""The files by which processes on one machine find a running service, and the gate to its local model."""

import json
import os
import secrets
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

LOCAL_CONTEXT_TOKENS = 4_096
INSTALL_EXTRA = "pip install 'goalgraph[local]'"
_FILE = "model-gate.json"


@dataclass(frozen=True)
class Addresses:
    url: str
    broker_url: str
    flower_url: str | None = None


class Home:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.lock = FileLock(path / "up.lock", timeout=0, thread_local=False)
        """Held by `up` for as long as it lives, so addresses of a killed one are never used."""

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    def secret(self, name: str) -> str:
        """A generated secret that only this user can read."""
        self.create()
        with FileLock(self.path / "secrets.lock"):
            if (known := self.known_secret(name)) is not None:
                return known
            value = "gg_" + secrets.token_urlsafe(32)
            write_private(self.path / name, value.encode())
            return value

    def known_secret(self, name: str) -> str | None:
        try:
            return (self.path / name).read_text().strip()
        except OSError:
            return None

    def announce(self, addresses: Addresses) -> None:
        write_private(self.path / "up.json", json.dumps(asdict(addresses)).encode())

    def withdraw(self) -> None:
        (self.path / "up.json").unlink(missing_ok=True)

    def running(self) -> Addresses | None:
        try:
            addresses = Addresses(**json.loads((self.path / "up.json").read_text()))
            with FileLock(self.lock.lock_file, timeout=0):
                return None
        except Timeout:
            return addresses
        except OSError:
            return None


def write_private(path: Path, content: bytes) -> None:
    """Write with mode 0600, so that a reader sees all of the content or none."""
    descriptor, temporary = tempfile.mkstemp(dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)


@dataclass(frozen=True)
class GateAddress:
    port: int
    key: str


def publish_gate(home: Path, address: GateAddress) -> None:
    write_private(home / _FILE, json.dumps(asdict(address)).encode())


def read_gate(home: Path) -> GateAddress:
    return GateAddress(**json.loads((home / _FILE).read_bytes()))
