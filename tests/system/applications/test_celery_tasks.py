import sys

import pytest
from celery import Celery

from goalgraph import celery_tool
from goalgraph.testing import call
from tests.support import agent_task, eventually, tool_task
from tests.system.faults.stacks import extra_worker


@pytest.fixture(scope="module", autouse=True)
def company(application_service):
    worker = [sys.executable, "-m", "celery", "-A", "tests.system.applications.company", "worker", "--pool=threads"]
    options = ["--concurrency=8", "--without-mingle", "--without-gossip"]
    application_service.supervisor.start("company", worker + options, application_service.deployment.worker_environment)
    yield
    application_service.supervisor.stop(["company"], 0)


def runs(service, goal):
    """Of the company's task, under the keys of the goal's calls."""
    keys, log = {each.key for each in service.client.get(goal.id).effects}, service.folder / "company.log"
    return sum(line in keys for line in log.read_text().split()) if log.exists() else 0


def test_an_agent_sees_the_tasks_signature_result_and_error(service):
    replies = call("invoice", cents=-1), call("invoice", cents=5, due="2027-01-05"), lambda asked: asked.last
    service.model.on_task("Bill", *replies)
    goal = service.run(agent_task("a", "Bill them", tools=["invoice"]), result="${a}")
    assert '{"cents": 5, "year": 2027}' in goal.result and runs(service, goal) == 2
    offered = service.model.calls[0].body["tools"][0]["function"]
    assert offered["description"].startswith("Send an invoice.")
    assert list(offered["parameters"]["properties"]) == ["cents", "due", "gate"]
    assert "no such amount" in service.model.calls[1].last


@pytest.mark.parametrize("tool", ["invoice", "look_up"])
def test_the_task_runs_once_and_holds_no_slot_when_our_worker_dies(service, tool):
    goal = service.submit(tool_task("a", tool, args={"cents": 5, "gate": "g"}), result="${a}")
    eventually(lambda: runs(service, goal))
    service.kill("workers.1")
    [wait] = eventually(lambda: service.client.get(goal.id).waits)
    assert (wait.kind, wait.name) == ("result", tool)
    service.open_gate("g")
    ended = service.settle(goal)
    assert (ended.state, ended.result, ended.usage.tool_calls, runs(service, goal)) == ("succeeded", None, 1, 1)


def test_a_person_decides_about_an_irreversible_task_that_does_not_end_in_time(service):
    goal = service.run(tool_task("a", "overdue", args={"cents": 5, "gate": "g"}))
    assert [each.kind for each in service.client.requests(goal.id)] == ["effect"] and runs(service, goal) == 1


def test_a_tool_may_wait_for_a_shared_task_in_either_pool(service):
    tasks = [tool_task(role, "add_by_hand", role=role, args={"a": 1, "b": 2}) for role in ("tester", "forked")]
    with extra_worker(service, "forked", "--pool", "prefork", "--concurrency", "1"):
        assert service.run(*tasks).result == {"tester": 3, "forked": 3}


def test_a_task_that_could_not_work_is_refused_at_once():
    app = Celery("other", set_as_current=False)

    @app.task(name="mail.send", shared=False)
    def send():
        pass

    with pytest.raises(ValueError, match=r"did you mean 'mail\.send'"):
        celery_tool(app, "mail.sent")
    with pytest.raises(ValueError, match="give its app a result_backend"):
        celery_tool(app, "mail.send")


def test_nothing_is_sent_while_the_companys_broker_is_away_and_the_call_is_made_later(service):
    with service.stopped("company-redis"):
        goal = service.submit(tool_task("a", "invoice", args={"cents": 5}, retries=20))
        eventually(lambda: "failed" in service.outcomes(goal, "a"))
    assert service.settle(goal).state == "succeeded" and runs(service, goal) == 1
