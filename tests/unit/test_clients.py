from collections import Counter
from contextlib import ExitStack
from itertools import count

from goalgraph_workers.models.endpoints import MAX_CALLS_A_CLIENT, Clients


def test_more_clients_are_made_only_for_calls_that_overlap():
    clients = Clients(count().__next__)
    for _ in range(2):
        with ExitStack() as calls:
            lent = Counter(calls.enter_context(clients.lend()) for _ in range(2 * MAX_CALLS_A_CLIENT))
        assert lent == {0: MAX_CALLS_A_CLIENT, 1: MAX_CALLS_A_CLIENT}
