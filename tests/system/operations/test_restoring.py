"""The documented start after a restore from a backup."""

import json
import shutil

import pytest

from goalgraph import GoalWaiting
from tests.support import tool_task
from tests.system.operations.machine import Machine

PAY = {"tasks": [tool_task("pay", "refund", args={"cents": 5})]}


def start(machine, *flags):
    (machine.folder / "log").write_text("")
    up = machine.start("up", "--port", 0, "--no-flower", *flags)
    machine.wait_for_up(up)
    return up, machine.client()


def stop(up):
    up.terminate()
    up.wait(60)


def test_a_restored_service_pays_nothing_unasked_until_its_hold_is_ended(tmp_path):
    with Machine(tmp_path) as machine:
        up, client = start(machine)
        client.save_schedule("nightly", plan=PAY, every_seconds=3_600)
        stop(up)
        shutil.copytree(machine.home.path, tmp_path / "backup")
        (tmp_path / "pay.json").write_text(json.dumps(PAY))
        assert machine.run("run", "--plan", "pay.json", "--idempotency-key", "order 7").returncode == 0
        shutil.rmtree(machine.home.path)
        shutil.copytree(tmp_path / "backup", machine.home.path)

        up, client = start(machine, "--restored")
        assert "goalgraph hold --end" in machine.log()
        stop(up)
        up, client = start(machine)
        assert "nightly" in machine.run("hold").stdout and client.schedule("nightly").state == "paused"
        sent_again = client.submit(plan=PAY, idempotency_key="order 7")
        with pytest.raises(GoalWaiting, match="restored from a backup"):
            sent_again.wait(60)
        assert json.loads(machine.run("hold", "--end", "--json").stdout)["is_active"] is False
        client.submit(plan=PAY).wait(60)
        assert machine.calls(sent_again) == []
