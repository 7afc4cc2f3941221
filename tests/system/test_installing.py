import os
import shutil
import site
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import goalgraph
from goalgraph import cli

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
CLIENTS_PLAN = """\
inputs: {word: {type: string}}
tasks:
  - {id: a, role: tester, tool: echo, args: {value: "${inputs.word}"}, when: "inputs.word != ''"}
result: ${a}
"""
CLIENTS_PROGRAM = """\
import asyncio
from goalgraph import AsyncClient, Client, tool

async def main():
    goal = await AsyncClient().submit(plan="plan.yaml", inputs={"word": "async"})
    return (await goal.wait()).result

goal = Client().submit(plan="plan.yaml", inputs={"word": "sync"}, files="folder", result_type=str)
print(goal.wait().result, asyncio.run(main()), tool(lambda number: 2 * number)(2))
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


def build_wheel(source, folder, *options):
    subprocess.run([sys.executable, "-m", "build", *options, "--no-isolation", "-o", folder, source], check=True)
    [wheel] = folder.glob("*.whl")
    return wheel


def install(requirement, folder):
    """Install into a new environment, without dependencies, and return its site-packages."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "venv/bin/python"]
    subprocess.run([*pip, "install", "--no-deps", "--no-index", requirement], check=True, env=clean_variables())
    [packages] = folder.glob("venv/lib/*/site-packages")
    return packages


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """An environment with the built wheel, which borrows its dependencies from this one."""
    folder = tmp_path_factory.mktemp("installed")
    packages = install(build_wheel(PROJECT, folder, "--wheel"), folder)
    (packages / "borrowed.pth").write_text(site.getsitepackages()[0])
    return folder / "venv" / "bin"


def needed_by(requirements):
    """The installed distributions that these requirements bring with them, by name."""
    found = {}
    for requirement in map(Requirement, requirements or ()):
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            distribution = metadata.distribution(requirement.name)
            found |= {distribution.name: distribution, **needed_by(distribution.requires)}
    return found


@pytest.fixture(scope="module")
def client_alone(tmp_path_factory):
    """An environment with the client's wheel, built by way of its sdist, and links to only what that requires."""
    folder = tmp_path_factory.mktemp("client")
    packages = install(build_wheel(PROJECT / "client", folder), folder)
    [client] = metadata.distributions(path=[str(packages)])
    for distribution in needed_by(client.requires).values():
        for name in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            (packages / name).symlink_to(distribution.locate_file(name))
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


def test_mypy_passes_plans_in_python_and_catches_their_mistakes(installed, users_project, tmp_path):
    shutil.copytree(PROJECT / "examples/vendors", tmp_path / "vendors")
    users_project(installed / "goalgraph", "init", "shop")
    done = users_project(installed / "python", "-m", "mypy", "--strict", "vendors", "shop")
    assert done.returncode == 0, done.stdout


def test_init_writes_a_project_whose_tests_pass_and_overwrites_nothing(installed, users_project):
    assert users_project(installed / "goalgraph", "init", "shop").returncode == 0
    assert "2 passed" in users_project(installed / "python", "-m", "pytest", "-q", "shop").stdout
    refused = users_project(installed / "goalgraph", "init")
    assert (refused.returncode, "overwrite goalgraph.toml, plan.yaml" in refused.stderr) == (2, True)
    assert "greet" in users_project("cat", "plan.yaml").stdout


def test_the_client_alone_is_at_most_25_packages_and_the_whole_does_not_depend_on_it(client_alone):
    [packages] = client_alone.parent.glob("lib/*/site-packages")
    names = {each.name.lower() for each in metadata.distributions(path=[str(packages)])}
    assert "goalgraph-client" in names and len(names) <= 25
    assert not names & {"celery", "kombu", "redis"}
    whole, client = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"]["dependencies"]
        for folder in (PROJECT, PROJECT / "client")
    )
    assert set(client) <= set(whole)
    assert not any("goalgraph" in each for each in whole)


def test_the_client_alone_loads_each_of_its_commands(client_alone, users_project):
    names = [name for group in cli.COMMANDS.values() for name in group if name not in cli.SERVER_COMMANDS]
    code = f"from goalgraph import *; from goalgraph import cli; print({{cli._run([n, '--help']) for n in {names}}})"
    done = users_project(client_alone / "python", "-c", code)
    assert done.stdout.endswith("{0}\n"), done.stderr
    assert users_project(client_alone / "goalgraph", "--version").stdout == f"{goalgraph.__version__}\n"
    misspelt = users_project(client_alone / "goalgraph", "stauts")
    assert (misspelt.returncode, "Traceback" in misspelt.stderr) == (2, False)


def test_the_client_alone_turns_a_plan_function_into_yaml(client_alone, users_project):
    source = f"{PROJECT}/examples/vendors/vendor_plans.py:onboard_vendors"
    done = users_project(client_alone / "goalgraph", "plan", "--plan", source)
    assert "for_each: ${inputs.names}" in done.stdout, done.stderr


def test_what_needs_the_server_says_what_to_install(client_alone, users_project):
    for arguments, code in [(["up"], 2), (["worker", "--role", "greeter"], 2), (["run", "--plan", "plan.yaml"], 4)]:
        done = users_project(client_alone / "goalgraph", *arguments)
        assert (done.returncode, "install goalgraph in place of goalgraph-client" in done.stderr) == (code, True)
    done = users_project(client_alone / "python", "-c", "import goalgraph.testing")
    assert "install goalgraph in place of goalgraph-client" in done.stderr
    assert "goalgraph-client[mcp]" in users_project(client_alone / "goalgraph", "mcp").stderr


def test_the_client_alone_works_with_a_service(client_alone, service, users_project, tmp_path):
    def command(*arguments):
        done = users_project(client_alone / "goalgraph", *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    (tmp_path / ".env").write_text(f"GOALGRAPH_URL={service.url}\nGOALGRAPH_API_KEY={service.api_key}")
    (tmp_path / "plan.yaml").write_text(CLIENTS_PLAN)
    (tmp_path / "broken.yaml").write_text(CLIENTS_PLAN.replace("${a}", "${b}"))
    (tmp_path / "rows.csv").write_text("word\nbatched\n")
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/.gitignore").write_text("*.log")
    (tmp_path / "folder/notes.txt").write_text("notes")

    goal_id = command("submit", "--plan", "plan.yaml", "--input", "word=sent", "--files", "folder")
    assert command("watch", goal_id) == "sent"
    assert "rests on" in command("why", goal_id)
    assert command("refresh", goal_id, "--input", "word=again") == "again"
    assert "batched" in command("batch", "rows.csv", "--plan", "plan.yaml")
    assert users_project(client_alone / "python", "-c", CLIENTS_PROGRAM).stdout == "sync async 4\n"
    refused = users_project(client_alone / "goalgraph", "run", "--plan", "broken.yaml", "--input", "word=never")
    assert (refused.returncode, "broken.yaml:4: result" in refused.stderr) == (2, True), refused.stderr


@pytest.mark.parametrize(
    ("name", "fragment", "has_server"), [("goalgraph", "", True), ("goalgraph-client", "#subdirectory=client", False)]
)
def test_both_install_from_a_git_url(name, fragment, has_server, tmp_path):
    repository, target = tmp_path / "repository", tmp_path / "target"
    for folder in ("client", "orchestrator", "shared", "workers"):
        shutil.copytree(PROJECT / folder, repository / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(PROJECT / file, repository)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "All"]):
        subprocess.run([*git, *arguments], cwd=repository, check=True)

    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--no-build-isolation", "--no-compile"]
    subprocess.run([*pip, "--target", target, f"git+{repository.as_uri()}{fragment}"], check=True)
    [distribution] = metadata.distributions(path=[str(target)])
    assert (distribution.name, distribution.version) == (name, goalgraph.__version__)
    assert (target / "goalgraph/client.py").is_file() and (target / "goalgraph_shared/toolkit.py").is_file()
    assert (target / "goalgraph_orchestrator").is_dir() == has_server
