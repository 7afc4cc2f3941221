"""The dashboard under `up`."""

import re
from types import SimpleNamespace

from playwright.sync_api import expect

from goalgraph_shared.process.addresses import available_port
from tests.system.operations.machine import Machine, wait_for_workers


def test_the_link_that_up_prints_signs_in_and_a_pool_is_scaled(visit, tmp_path):
    with Machine(tmp_path) as machine:
        machine.wait_for_up(machine.start("up", "--port", available_port(), "--flower-port", available_port()))
        addresses = machine.home.running()
        visitor = visit(SimpleNamespace(url=addresses.url))
        visitor.page.goto(re.search(r"http\S+/#/sign-in/\S+", machine.log())[0])
        expect(visitor.page.get_by_text("No goals yet")).to_be_visible()
        visitor.open("pools")
        expect(visitor.page.get_by_role("link", name="Open Flower")).to_have_attribute("href", addresses.flower_url)
        visitor.button("One process fewer for tester").click()
        expect(visitor.page.get_by_label("Processes of tester")).to_have_text("0")
        with machine.client() as client:
            wait_for_workers(client, "tester", 0)
        expect(visitor.page.get_by_role("row", name="tester")).to_contain_text("no worker")
