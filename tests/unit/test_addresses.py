"""Ports that are chosen in one process and bound in another."""

from goalgraph_shared.process.addresses import available_port, listen


def test_a_chosen_port_is_given_to_no_one_else_but_can_be_bound():
    ports = [available_port() for _ in range(600)]  # Enough that chance alone would give one twice.
    assert len(set(ports)) == len(ports)
    with listen("127.0.0.1", ports[0], "--port") as listener:
        assert listener.getsockname()[1] == ports[0]
