"""A call that returned has happened, whatever becomes of its result."""

import pytest

from goalgraph.testing import call, finish
from goalgraph_workers.runtime.blobs import BlobCache
from tests.support import agent_task, tool_task


@pytest.mark.parametrize("receipt", ["nan", "bytes", "object", "surrogate"])
def test_a_result_that_cannot_be_stored_leaves_the_call_done_and_a_retry_does_not_pay_again(service, receipt):
    goal = service.run(tool_task("pay", "pay_oddly", args={"receipt": receipt}))
    [effect], [caveat] = goal.effects, goal.caveats
    assert (goal.state, effect.state) == ("succeeded", "done") and "cannot be stored" in caveat
    service.settle(service.client.retry(goal.id, from_task="pay"))
    assert len(service.calls(goal, "pay_oddly")) == 1


def test_an_agent_is_told_that_the_call_was_made(service):
    service.model.on_task("Pay", call("pay_oddly", receipt="nan"), finish("paid"))
    assert service.run(agent_task("a", "Pay it")).state == "succeeded"
    assert "was made, so do not repeat it" in service.model.calls[-1].last


def test_a_call_that_crashed_may_have_happened_so_a_retry_asks_a_person(service):
    goal = service.run(tool_task("pay", "pay_oddly", args={"receipt": "crash"}))
    assert (goal.state, goal.effects[0].state) == ("failed", "unknown")
    service.settle(service.client.retry(goal.id))
    [request] = service.client.requests(goal.id)
    assert (request.kind, len(service.calls(goal))) == ("effect", 1)
    assert "raised KeyError" in request.message


def test_a_workers_cache_that_cannot_be_written_is_only_a_miss(tmp_path):
    cache = BlobCache(tmp_path / "gone")
    cache.put("name", b"content")
    assert cache.get("name") is None
