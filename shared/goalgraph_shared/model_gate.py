"""The gate to the local model, as workers see it.

A worker connects, and sends the key and a model's name as one line of JSON. When that model is served
and it is this caller's turn, one line comes back, with a `url` or an `error`. Hanging up ends the turn.
"""

import asyncio
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from goalgraph_shared.contracts.outcome import TaskFailed
from goalgraph_shared.home import write_private

LOCAL_CONTEXT_TOKENS = 4_096
INSTALL_EXTRA = "pip install 'goalgraph[local]'"

_FILE = "model-gate.json"


@dataclass(frozen=True)
class GateAddress:
    port: int
    key: str


def publish_gate(home: Path, address: GateAddress) -> None:
    write_private(home / _FILE, json.dumps(asdict(address)).encode())


def read_gate(home: Path) -> GateAddress:
    return GateAddress(**json.loads((home / _FILE).read_bytes()))


@dataclass(frozen=True)
class Turn:
    url: str
    key: str
    connection: asyncio.StreamWriter


async def wait_for_turn(home: Path, model: str) -> Turn:
    """Close the turn's connection when the call is over."""
    try:
        address = read_gate(home)
        reader, writer = await asyncio.open_connection("127.0.0.1", address.port)
    except OSError:
        message = (
            f"the model {model!r} is served only by `goalgraph up` and `goalgraph run`; for separate "
            "processes, run a model server and set GOALGRAPH_MODEL_URL, or name a hosted model"
        )
        raise TaskFailed("no_model", message, "final") from None
    try:
        writer.write(json.dumps({"key": address.key, "model": model}).encode() + b"\n")
        reply = json.loads(await reader.readline())
        if "error" in reply:
            raise TaskFailed("no_model", reply["error"], "final")
        return Turn(reply["url"], address.key, writer)
    except BaseException as error:
        writer.close()
        if isinstance(error, OSError | ValueError):
            raise TaskFailed("model_unreachable", "the local model's server has stopped", "passing") from None
        raise
