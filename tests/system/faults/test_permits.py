"""A worker's side of a permit."""

import asyncio
import time
from types import SimpleNamespace

import pytest

from goalgraph_shared.contracts.budget import Usage
from goalgraph_shared.contracts.protocol import Reply
from goalgraph_workers.runtime.attempt import Attempt, AttemptOver


def attempt_with(send):
    link = SimpleNamespace(send=send, api=SimpleNamespace(lease_seconds=0.01))
    return Attempt(SimpleNamespace(token="token", journal=[]), None, link, None, None)


def test_a_permit_for_an_effect_that_took_a_lease_to_arrive_is_asked_for_again():
    replies = [Reply(status="stale"), Reply(key="key")]

    async def send(_):
        time.sleep(0.01)  # The process is frozen.
        return replies.pop()

    with pytest.raises(AttemptOver):
        asyncio.run(attempt_with(send).permit(0).request(Usage(tool_calls=1)))


def test_a_call_that_is_cut_off_while_its_permit_is_on_the_way_is_reported_as_not_made():
    attempt = attempt_with(lambda _: asyncio.Event().wait())
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(attempt.permit(3).request(Usage(tool_calls=1)), 0.01))
    assert attempt.unspent == [3]
