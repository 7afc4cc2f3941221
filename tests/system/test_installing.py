import os
import site
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
TOOLS = """\
import shared, workers
from goalgraph import tool

@tool(effect="pure")
def greet(name: str) -> str:
    return f"{shared.WORD}, {name}{workers.MARK}"
"""
USERS_TEST = """\
from goalgraph.testing import call

pytest_plugins = ["goalgraph.testing.fixtures"]

def test_greeting(goalgraph_stack):
    goalgraph_stack.model.on_task("Greet", call("greet", name="Ada"), lambda asked: asked.last)
    assert "Hello, Ada!" in goalgraph_stack.client.submit("Greet Ada", role="greeter").wait().result
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """An environment with the built wheel, which borrows its dependencies from this one."""
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", folder, PROJECT], check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "venv/bin/python"]
    [wheel] = folder.glob("*.whl")
    subprocess.run([*pip, "install", "--no-deps", "--no-index", wheel], check=True, env=clean_variables())
    [packages] = folder.glob("venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(site.getsitepackages()[0])
    return folder / "venv" / "bin"


def clean_variables():
    return {name: value for name, value in os.environ.items() if not name.startswith(("GOALGRAPH_", "PYTHONPATH"))}


@pytest.fixture
def users_project(tmp_path):
    files = {
        "shared.py": "WORD = 'Hello'",
        "workers.py": "MARK = '!'",
        "my_tools.py": TOOLS,
        "goalgraph.toml": 'home = "home"\ntool_modules = ["my_tools"]\n[roles.greeter]\ntools = ["greet"]',
        "plan.yaml": "tasks: [{id: a, role: greeter, tool: greet, args: {name: Ada}}]\nresult: ${a}",
        "test_mine.py": USERS_TEST,
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    return lambda *command: subprocess.run(command, cwd=tmp_path, env=clean_variables(), capture_output=True, text=True)


def test_the_wheel_runs_a_goal_beside_modules_called_shared_and_workers(installed, users_project):
    where = users_project(installed / "python", "-c", "import goalgraph_workers; print(goalgraph_workers.__file__)")
    assert where.stdout.startswith(str(installed.parent))
    done = users_project(installed / "goalgraph", "run", "--plan", "plan.yaml")
    assert done.stdout == "Hello, Ada!\n", done.stderr


def test_a_user_tests_their_tools_with_the_fixture(installed, users_project):
    done = users_project(installed / "python", "-m", "pytest", "-q")
    assert "1 passed" in done.stdout, done.stdout
