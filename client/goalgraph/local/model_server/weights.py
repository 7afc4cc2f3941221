"""From a local model's name to a GGUF file: on disk, in the user's cache, or fetched into it."""

import os
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_cache_path

from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.text import describe_error

DEFAULT_CHECKPOINT = "ibm-granite/granite-3.3-2b-instruct"

_DESCRIPTIONS = ("config.json", "tokenizer.json", "tokenizer_config.json")
_SHARDS = {
    DEFAULT_CHECKPOINT: ("model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"),
    "HuggingFaceTB/SmolLM2-135M-Instruct": ("model.safetensors",),  # It cannot plan, but tests the wiring.
}
_REPORT_SECONDS = 5.0
_CONVERTED_SHARE = 0.35

Say = Callable[[str], None]


def find_weights(model: str, say: Say) -> Path:
    if model == "local":
        return converted(DEFAULT_CHECKPOINT, say)
    place = model.removeprefix("local:")
    path = Path(place).expanduser()
    if not path.is_file():
        if not _may_be_on_hub(place, path):
            raise InvalidInput(f"there is no file {place}; write local:PATH.gguf, or local:OWNER/REPOSITORY/FILE.gguf")
        [path] = _download("/".join(path.parts[:2]), ["/".join(path.parts[2:])], say)
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise InvalidInput(f"{place} is not a GGUF file")
    return path


def _may_be_on_hub(place: str, path: Path) -> bool:
    """OWNER/REPOSITORY/FILE.gguf looks like a path, so it counts only if no such folder is here."""
    has_the_form = len(path.parts) >= 3 and path.suffix == ".gguf" and place[0].isalnum()
    return has_the_form and not path.parent.is_dir()


def converted(repository: str, say: Say) -> Path:
    """Return a checkpoint of the hub at 4 bits. The file has its name only once it is whole."""
    target = user_cache_path("goalgraph") / "models" / f"{repository.partition('/')[2]}-Q4_0.gguf"
    if target.exists():
        return target
    from goalgraph.local.model_server.conversion import convert

    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():
            files = _download(repository, [*_DESCRIPTIONS, *_SHARDS[repository]], say)
            _require_room(target.parent, int(sum(each.stat().st_size for each in files) * _CONVERTED_SHARE))
            say(f"Converting it to 4 bits, once, into {target}")
            partial = target.with_suffix(".partial")
            convert(files[0].parent, partial, _Meter("Converting", say).show)
            partial.replace(target)
    return target


def _download(repository: str, names: Sequence[str], say: Say) -> list[Path]:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import huggingface_hub as hub

    with suppress(FileNotFoundError):
        return [Path(hub.hf_hub_download(repository, name, local_files_only=True)) for name in names]
    try:
        files = [hub.hf_hub_download(repository, name, dry_run=True) for name in names]
        size = sum(each.file_size or 0 for each in files if each.will_download)
        cache = Path(hub.constants.HF_HUB_CACHE)
        say(f"Downloading the local model {repository}, once: {_amount(size)}, into {cache}")
        cache.mkdir(parents=True, exist_ok=True)
        _require_room(cache, size)
        bar = _bar_for(_Meter("Downloading", say))
        return [Path(hub.hf_hub_download(repository, name, tqdm_class=bar)) for name in names]
    except InvalidInput:
        raise
    except Exception as error:  # The hub's client passes on the errors of several libraries.
        raise InvalidInput(
            f"cannot download {repository}: {describe_error(error)}; check the name and the network, and try again"
        ) from None


def _require_room(folder: Path, size_bytes: int) -> None:
    free = shutil.disk_usage(folder).free
    if free < size_bytes:
        raise InvalidInput(f"the model needs {_amount(size_bytes)} in {folder}, where {_amount(free)} are free")


def _amount(size_bytes: int) -> str:
    if size_bytes >= 1e9:
        return f"{size_bytes / 1e9:.1f} GB"
    return f"{size_bytes / 1e6:.0f} MB"


class _Meter:
    """A meter shows progress as a plain line now and then, which suits a terminal and a log alike."""

    def __init__(self, activity: str, say: Say) -> None:
        self._activity = activity
        self._say = say
        self._shown_at = time.monotonic()

    def show(self, share_done: float) -> None:
        if time.monotonic() - self._shown_at >= _REPORT_SECONDS:
            self._shown_at = time.monotonic()
            self._say(f"{self._activity} the model: {share_done:.0%}")


def _bar_for(meter: _Meter) -> Any:
    from tqdm import tqdm  # type: ignore[import-untyped]

    def display(bar: Any, *_: Any, **__: Any) -> None:
        if bar.total:
            meter.show(bar.n / bar.total)

    def start(bar: Any, *arguments: Any, **options: Any) -> None:
        tqdm.__init__(bar, *arguments, **{**options, "disable": False, "leave": False})

    return type("Bar", (tqdm,), {"__init__": start, "display": display})
