"""What a client uses of the shared package works without the service's libraries."""

import subprocess
import sys

from goalgraph_shared.process.home import Addresses, Home

PROGRAM = """
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

for library in "cachetools cel celery filelock jsonschema opentelemetry re2 redis referencing regex structlog".split():
    sys.modules[library] = None

from goalgraph_shared import contracts, setting_sources, tables
from goalgraph_shared.folder_rules import skipped_among
from goalgraph_shared.plans.plan_file import PlanFile
from goalgraph_shared.process.addresses import service_url

sys.modules["duckdb"] = None
for package in (contracts, tables):
    for module in pkgutil.iter_modules(package.__path__):
        import_module(f"{package.__name__}.{module.name}")
print(PlanFile(Path("plan.yaml")).parse().tasks[0].reads)
print(skipped_among(["a/b.log"], {"": b"**/*.log"}))
print(service_url(setting_sources.ClientSettings(Path("."), None, None, None)))
"""


def test_a_client_reads_a_plan_and_finds_its_service_with_no_heavy_library(tmp_path):
    def run():
        done = subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, stdout=subprocess.PIPE, text=True)
        return done.stdout.splitlines()

    (tmp_path / "plan.yaml").write_text("tasks: [{id: a, role: r, objective: x, reads: 'src/**/*.py'}]")
    home = Home(tmp_path)
    home.announce(Addresses("http://127.0.0.1:1", "redis://127.0.0.1:1"))
    with home.lock:
        assert run() == ["['src/**/*.py']", "{'a/b.log': 'named in .gitignore'}", "http://127.0.0.1:1"]
    assert home.running() is None
