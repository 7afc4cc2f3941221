"""Build the homes of one stored format with the release that wrote it: `python -m tests.system.release.build 0003`."""

import os
import shutil
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from uuid import uuid4

from tests.servers import Postgres
from tests.system.release.homes import HERE

RELEASES = {"0001": "23a8b47", "0003": "d0ded07"}
_PACKAGES = ("client", "orchestrator", "workers", "shared", "")


def main(stored_format):
    """Copy this folder into a checkout of the release, build there, and fetch the archives."""
    with tempfile.TemporaryDirectory() as checkout:
        source = subprocess.check_output(["git", "archive", RELEASES[stored_format]])
        subprocess.run(["tar", "-xC", checkout], input=source, check=True)
        copy = Path(checkout, "tests/system/release")
        shutil.copytree(HERE, copy, dirs_exist_ok=True)
        variables = {**os.environ, "PYTHONPATH": os.pathsep.join(f"{checkout}/{each}" for each in _PACKAGES)}
        code = f"from tests.system.release.build import build_both; build_both({stored_format!r})"
        subprocess.run([sys.executable, "-c", code], cwd=checkout, env=variables, check=True)
        for archive in (copy / stored_format).glob("*.zip"):
            shutil.copy(archive, HERE / stored_format)


def build_both(stored_format):
    build = import_module(f"tests.system.release.format_{stored_format}").build
    with tempfile.TemporaryDirectory() as folder:
        build(lambda: f"sqlite:///{folder}/{uuid4().hex}.db", Path(folder))
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres:
        build(postgres.new_database, Path(folder))


if __name__ == "__main__":
    main(sys.argv[1])
