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
USERS_PROGRAM = """\
from typing import Any, assert_type

from celery import Celery
from pydantic import BaseModel

from goalgraph import AsyncClient, Client, ToolContext, celery_tool, tool

class Resolution(BaseModel):
    cents: int

@tool(effect="pure")
def double(ctx: ToolContext, number: int) -> int:
    ctx.progress("doubling")
    return 2 * number

invoice = celery_tool(Celery(), "billing.invoice", effect="idempotent")
client = Client()
goal = client.submit("Settle", result_type=Resolution, labels={"user": "ada"})
assert_type(goal.wait().result, Resolution)
assert_type(client.submit("Settle", output_schema=Resolution).result, Any)
assert_type(client.get(goal.id, result_type=list[int]).result, list[int])
assert_type(client.tasks(goal.id, state="failed")[0].attempts, int)
assert_type([event.type for event in client.stream(goal.id)], list[str])

async def main(client: AsyncClient) -> None:
    goal = await client.submit("Settle", result_type=Resolution)
    assert_type((await goal.wait()).result, Resolution)
    assert_type((await client.retry(goal.id, note="again")).id, str)
    async for event in client.stream(goal.id):
        assert_type(event.id, int | None)
    await client.tasks(goal.id, stat="failed")  # type: ignore[call-arg]

# Under --strict, an ignore that hides no error is an error.
client.submit("Settle", prioriti=1)  # type: ignore[call-arg]
client.submit("Settle", priority="high")  # type: ignore[arg-type]
client.cancel()  # type: ignore[call-arg]
goal.wait().result.euros  # type: ignore[attr-defined]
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
        "program.py": USERS_PROGRAM,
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


def test_mypy_knows_the_types_of_a_users_program(installed, users_project):
    done = users_project(installed / "python", "-m", "mypy", "--strict", "program.py")
    assert done.returncode == 0, done.stdout


def test_init_writes_a_project_whose_tests_pass_and_overwrites_nothing(installed, users_project):
    assert users_project(installed / "goalgraph", "init", "shop").returncode == 0
    assert "2 passed" in users_project(installed / "python", "-m", "pytest", "-q", "shop").stdout
    refused = users_project(installed / "goalgraph", "init")
    assert (refused.returncode, "overwrite goalgraph.toml, plan.yaml" in refused.stderr) == (2, True)
    assert "greet" in users_project("cat", "plan.yaml").stdout
