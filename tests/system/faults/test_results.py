"""A result arrives whole or is refused by name, the same on both databases."""

import pytest

from tests.support import echo_task, lend, tool_task


@pytest.fixture(params=["breakable_service", "breakable_postgres_service"], ids=["sqlite", "postgres"])
def service(request):
    yield from lend(request.getfixturevalue(request.param))


def run(service, tool, **args):
    return service.run(tool_task("a", tool, args=args), echo_task("b", "${a}"), result="${b}")


def test_20_megabytes_arrive_whole(service):
    is_whole = run(service, "long_text", letter="é", count=10_000_000).result == "é" * 10_000_000
    assert is_whole


def test_nul_arrives_whole(service):
    assert run(service, "awkward", kind="nul").result == {"k\0": "a\0b"}


@pytest.mark.parametrize(("kind", "named"), [("nan", "NaN"), ("surrogate", "surrogate"), ("error", "a \0 and a ?")])
def test_what_json_cannot_carry_fails_its_task_by_name(service, kind, named):
    goal = run(service, "awkward", kind=kind)
    assert (goal.reason.code, service.outcomes(goal, "a")) == ("tool_error", ["failed"])
    assert named.lower() in goal.reason.message.lower()
