import shutil
import venv
from pathlib import Path

import pytest

from goalgraph_shared.settings import Settings
from goalgraph_workers.sandbox import probe
from tests.support import Service, require
from tests.system.permissions.website import Site


@pytest.fixture(scope="package")
def site():
    with Site() as site:
        yield site


@pytest.fixture(scope="package")
def guarded(site, tmp_path_factory):
    require(probe(Settings()).kind, "a sandbox")
    home = tmp_path_factory.mktemp("home")
    venv.create(home / "environment", symlinks=True)
    libraries = next(home.glob("environment/lib/python*/site-packages"))
    (libraries / "coins.py").write_text("SMALLEST = 1\n")
    # An installed copy of the project, with the bug still in it.
    shutil.copytree(Path(__file__).parents[3] / "examples/bug-fix/repository/src/billing", libraries / "billing")
    variables = {"HOME": str(home), "BANK_KEY": 'sk/live+4f9a77"c1 é', "GOALGRAPH_WEB__SEARCH_URL": site.url}
    with Service(Path(__file__).with_name("goalgraph.toml"), environment=variables) as service:
        yield service


@pytest.fixture
def service(guarded, site):
    guarded.model.reset()
    site.requests.clear()
    return guarded
