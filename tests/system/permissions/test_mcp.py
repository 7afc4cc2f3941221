import asyncio
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from goalgraph import InvalidInput
from goalgraph.testing import call, finish
from goalgraph_shared.process.addresses import available_port
from goalgraph_shared.settings import Settings
from goalgraph_workers.tools.toolbox import Toolbox
from tests.support import Service, agent_task, eventually, tool_task

SERVER = [sys.executable, "-P", str(Path(__file__).with_name("mcp_server.py"))]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    config = tmp_path_factory.mktemp("mcp") / "goalgraph.toml"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        remote = subprocess.Popen([*SERVER, str(listener.fileno())], pass_fds=[listener.fileno()])
        config.write_text(f"""
            [mcp_servers.shop]
            command = {SERVER}
            variables = {{ SHOP_TOWN = "Leeds" }}
            secrets = ["SHOP_KEY"]
            effects = {{ price = "read", variables = "read" }}

            [mcp_servers.remote]
            url = "http://127.0.0.1:{listener.getsockname()[1]}/mcp"
            api_key_variable = "SHOP_KEY"
            approval = {{ order = true, price = false }}
            unwrap_results = true

            [mcp_servers.unused]
            command = ["no-such-program"]

            [roles.buyer]
            tools = ["shop_price", "shop_variables", "shop_order", "remote_price", "remote_order",
                "shop_shelves", "shop_stock", "shop_owner", "remote_shelves"]
        """)
    proxy = {"http_proxy": f"http://127.0.0.1:{available_port()}", "no_proxy": "", "NO_PROXY": ""}  # It is not used.
    try:
        with Service(config, roles=["buyer"], environment={"SHOP_KEY": "shop-key-77", **proxy}) as service:
            yield service
    finally:
        remote.kill()
        remote.wait()


def buy(tool, **args):
    return tool_task("a", tool, role="buyer", args=args)


@pytest.mark.parametrize("server", ["shop", "remote"])
def test_a_model_uses_the_tools_that_its_role_was_granted(shop, server):
    shop.model.reset()
    price = f"{server}_price"
    replies = [call(price, item="tea"), call(price, item="gin"), call(price, item=1), call(f"{server}_close_shop")]
    shop.model.on_task("Shop", *replies, finish("done"))
    goal = shop.run(agent_task("a", "Shop", role="buyer"))
    found, missing, malformed, other = [each for each in shop.client.task(goal.id, "a").steps if each.kind == "tool"]
    assert found.result["cents"] == 250 and "we have no gin" in missing.error
    assert malformed.refused and other.refused and f"{server}_close_shop" not in shop.model.calls[0].tools


def test_a_server_gets_only_its_own_variables_and_its_secret_is_hidden(shop):
    goal = shop.run(buy("shop_variables"), result="${a}")
    assert goal.result == {"SHOP_TOWN": "Leeds", "SHOP_KEY": "[secret SHOP_KEY]"}
    eventually(lambda: "the key is [secret SHOP_KEY]" in shop.logs())


def test_a_call_can_need_approval(shop, tmp_path):
    goal = shop.run(buy("remote_order", log=str(tmp_path / "log")))
    assert goal.state == "waiting" and not (tmp_path / "log").exists()
    shop.client.approve(shop.client.requests(goal.id)[0].id)
    assert shop.settle(goal).state == "succeeded" and (tmp_path / "log").read_text() == "ordered\n"


def test_a_server_that_dies_in_mid_call_is_not_asked_again_but_is_started_anew(shop, tmp_path):
    before = shop.run(buy("shop_price", item="tea"), result="${a.pid}").result
    goal = shop.run(buy("shop_order", log=str(tmp_path / "log"), then_die=True))
    assert [each.kind for each in shop.client.requests(goal.id)] == ["effect"]
    assert (tmp_path / "log").read_text() == "ordered\n"
    after = shop.run(buy("shop_price", item="tea"), result="${a.pid}").result
    assert after != before and psutil.pid_exists(after)


def test_a_server_that_cannot_start_is_named(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    settings = Settings(mcp_servers={"shop": {"command": ["no-such-program"]}}, roles={"buyer": {"tools": ["shop_a"]}})
    with pytest.raises(InvalidInput, match=r"shop cannot be reached.*no-such-program.*\[mcp_servers.shop\]"):
        asyncio.run(Toolbox(settings, ["buyer"]).open())


def test_a_result_keeps_its_text_and_its_structure_and_says_neither_twice(shop):
    calls = {
        "a": ("shop_shelves", {"count": 2}),
        "b": ("shop_shelves", {"count": 1}),
        "c": ("remote_shelves", {"count": 2}),
    }
    calls |= {"d": ("shop_stock", {}), "e": ("shop_owner", {})}
    tasks = [tool_task(name, tool, role="buyer", args=args) for name, (tool, args) in calls.items()]
    assert shop.run(*tasks, result=[f"${{{name}}}" for name in calls]).result == [
        {"result": ["tea", "jam"]},
        {"result": ["tea"]},
        ["tea", "jam"],
        {"tea": 3, "text": "Counted in May."},
        {"result": "Zoë"},
    ]
