"""Pictures on their way to a model, through real workers."""

import base64
import io
import shutil
import sys
from pathlib import Path

import pytest
from PIL import Image

from goalgraph.testing import call, finish
from tests.support import Service, agent_task
from tests.unit.files.samples import image


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    camera = shutil.copy(Path(__file__).with_name("camera.py"), folder)
    (folder / "goalgraph.toml").write_text(f"""
        tool_modules = ["camera"]
        [models.sighted]
        images = true
        context_tokens = 100_000
        tokens_per_image = 16_000
        [mcp_servers.cam]
        command = {[sys.executable, "-P", str(camera)]}
        effects = {{ snap = "read" }}
        [roles.sighted]
        model = "sighted"
        tools = ["read_file", "photograph", "cam_snap"]
        [roles.blind]
        tools = ["cam_snap"]
    """)
    with Service(folder / "goalgraph.toml", roles=["sighted", "blind"]) as service:
        yield service


def sizes(asked):
    parts = [
        part for each in asked.body["messages"] if isinstance(each.get("content"), list) for part in each["content"]
    ]
    urls = [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]
    return [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).size for url in urls]


def test_a_model_that_takes_images_gets_the_latest_also_after_its_worker_died(service):
    service.model.reset()
    service.model.on_task("Look", call("read_file", path="a.png"), call("photograph"), call("cam_snap"), finish("seen"))
    goal = service.run(agent_task("a", "Look", role="sighted"), files={"a.png": image(size=(3_136, 400))})
    service.kill("workers.1")
    service.client.approve(service.client.requests(goal.id)[0].id)
    assert service.settle(goal).state == "succeeded"
    scan, sign = (1_568, 200), (640, 200)
    assert list(map(sizes, service.model.calls)) == [[], [scan], [scan, sign], [sign, sign]]
    assert "picture 1 from read_file is left out" in service.model.calls[-1].text
    steps = [each.result for each in service.client.task(goal.id, "a").steps if each.kind == "tool"]
    assert [each.strip() for each in steps] == ["[picture 1, shown below]"] * 3


def test_a_picture_is_reserved_from_the_budget_by_its_estimate(service):
    service.model.reset()
    service.model.on_task("Look", call("cam_snap"), finish("seen"))
    goal = service.run(agent_task("a", "Look", role="sighted"), budget={"tokens": 16_000})
    assert ([each.kind for each in service.client.requests(goal.id)], len(service.model.calls)) == (["budget"], 1)


def test_another_model_gets_the_text(service):
    service.model.reset()
    service.model.on_task("Look", call("cam_snap"), finish("read"))
    assert service.run(agent_task("a", "Look", role="blind")).state == "succeeded"
    assert "[picture 1, read by OCR]\nGate 14 is closed\n" in service.model.calls[-1].text
    assert sizes(service.model.calls[-1]) == []
