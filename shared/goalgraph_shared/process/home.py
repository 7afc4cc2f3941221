"""The files by which processes on one machine find a running service, and the gate to its local model."""

import json
import os
import secrets
import tempfile
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from filelock import BaseFileLock

LOCAL_CONTEXT_TOKENS = 4_096
INSTALL_EXTRA = "pip install 'goalgraph[local]'"
_GATE_FILE = "model-gate.json"


@dataclass(frozen=True)
class Addresses:
    url: str
    broker_url: str
    flower_url: str | None = None


class Home:
    """A client that was installed alone has no `filelock`, and uses only `running` and `known_secret`."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def lock(self) -> "BaseFileLock":
        """`up` holds this lock for as long as it lives, so the addresses of a killed one are never used."""
        from filelock import FileLock

        return FileLock(self.path / "up.lock", timeout=0, thread_local=False)

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    def secret(self, name: str) -> str:
        """Return a secret that only this user can read, and generate it if there is none yet."""
        from filelock import FileLock

        self.create()
        with FileLock(self.path / "secrets.lock"):
            known = self.known_secret(name)
            if known is not None:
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
        """Return the addresses of the service that `up` runs in this home, if one is running."""
        try:
            addresses = Addresses(**json.loads((self.path / "up.json").read_text()))
            if _is_locked(self.path / "up.lock"):
                return addresses
        except OSError:
            pass
        return None


def _is_locked(path: Path) -> bool:
    """Test the kind of lock that `filelock` takes on POSIX systems, which are the only ones that `up` runs on."""
    import fcntl

    with path.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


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
    """Where the gate to the local model listens, and the key that it asks for."""

    port: int
    key: str


def publish_gate(home: Path, address: GateAddress) -> None:
    write_private(home / _GATE_FILE, json.dumps(asdict(address)).encode())


def read_gate(home: Path) -> GateAddress:
    return GateAddress(**json.loads((home / _GATE_FILE).read_bytes()))
