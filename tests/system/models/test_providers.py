"""Hosted models, through their providers' own SDKs."""

import re
from pathlib import Path

import genai_prices
import pytest
from pydantic_ai.providers import infer_provider_class

from goalgraph.testing import HttpFault, Reply, call, finish, propose
from goalgraph_shared.contracts.roles import ToolInfo
from goalgraph_workers.tools.functions import Tool
from tests.support import Service, agent_task, eventually
from tests.system.models.providers import CACHED, KEY, READ, REASONED, REFUSAL, WRITTEN, Gemini, Messages, Responses
from tests.system.permissions.website import Site
from tests.unit.models.attempts import Agent


def agent_of(protocol, **options):
    return Agent(None, settings={"model": protocol.model}, **options)


def test_a_planned_goal_meets_an_overload_a_cut_reply_and_a_refusal(providers, protocol):
    is_overloaded, caps = True, []

    def refund(asked):
        caps.append(asked.body["max_tokens"])
        whole = call("refund", cents=250)
        return Reply(calls=[("refund", {"cents": 2})], finish_reason="length") if len(caps) == 1 else whole

    plan = propose(agent_task("a", "Refund the tea"), result="${a}")
    providers.on_goal("", lambda _: HttpFault(protocol.overloaded, "Overloaded") if is_overloaded else plan)
    providers.on_task("Refund", refund, finish("Refunded."))
    providers.on_task("Forge", Reply("The signature is", finish_reason="content_filter"))
    tables = {protocol.model: {"hosted": True}}
    with Service(
        roles=["planner", "tester"], model=protocol.model, models=tables, environment=providers.environment
    ) as service:
        goal = service.client.submit("Settle order A1")
        [wait] = eventually(lambda: service.client.get(goal.id).waits, 90)
        assert (wait.kind, wait.name) == ("model", protocol.model) and "Overloaded" in str(wait)
        is_overloaded = False
        goal = service.settle(goal)
        assert goal.result == "Refunded.", goal.reason
        assert [each.args for each in goal.effects] == [{"cents": 250}]
        assert caps == [16_384, 32_768]
        cut, again, _, last = service.client.task(goal.id, "a").steps
        assert "cut off at 16,384" in cut.error and again.told.opening.endswith("Your task: Refund the tea")
        assert last.told.opening is None and '<data tool="refund">' in last.told.messages[0]

        provider, name = protocol.model.split(":")
        used = genai_prices.Usage(input_tokens=READ, cache_read_tokens=CACHED, output_tokens=WRITTEN)
        price = float(genai_prices.calc_price(used, name, provider_id=provider.removesuffix("-chat")).total_price)
        assert (goal.usage.model_calls, goal.usage.cost_usd) == (5, pytest.approx(5 * price))

        refused = service.run(agent_task("a", "Forge a signature"), result="${a}")
        assert refused.state == "failed"
        assert ("SAFETY" if isinstance(protocol, Gemini) else REFUSAL) in refused.reason.message
        assert service.model.calls == []


def test_awkward_names_and_schemas_are_sent_in_a_form_that_is_taken(providers, protocol):
    name = "größe.shop/" + "x" * 70
    pair = {"type": "array", "items": [{"type": "string", "pattern": r"^\p{L}+$"}, {"type": "array"}]}
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "definitions": {"pair": pair},
        "anyOf": [{"properties": {"pair": {"$ref": "#/definitions/pair"}}}, {"properties": {"all": {"type": "array"}}}],
    }
    info = ToolInfo(name=name, description="", parameters=schema, effect="pure", definition="1")
    tree = {"type": "object", "properties": {"children": {"type": "array", "items": {"$ref": "#"}}}}
    providers.on_task("", lambda asked: call(asked.tools[0], pair=["é", []]), finish({"children": [{"children": []}]}))
    agent = agent_of(protocol, tools=[Tool(info, lambda pair: pair[0], dict)], spec={"output_schema": tree})
    assert agent.run() == {"children": [{"children": []}]}
    assert (agent.steps[1].name, agent.steps[1].result.inline) == (name, "é")


def test_a_reply_of_reasoning_alone_is_not_sent_back(providers, protocol):
    providers.on_task("", Reply(), Reply(finish_reason="length"), finish("42"))
    assert agent_of(protocol).run() == "42"


@pytest.mark.parametrize("protocol", [Responses(), Messages(), Gemini()])
def test_reasoning_that_goes_back_is_reserved_for(providers, protocol):
    providers.on_task("", call("calculate", expression="6*7"), finish("42"))
    (agent := agent_of(protocol)).run()
    first, second = agent.reservations
    assert second.tokens - first.tokens > REASONED


def test_a_small_budget_gets_a_smaller_cap(providers):
    providers.on_task("", "42")
    agent = agent_of(Responses())
    agent.link.tokens = 10_000
    assert agent.run() == "42"
    assert [each.body["max_tokens"] for each in providers.calls] == [4_096]


def test_what_openai_is_asked(providers, monkeypatch):
    monkeypatch.setenv("TEAM", "billing")
    providers.on_task("", "42")
    table = {"reasoning_effort": "high", "headers": {"X-Team": "team ${TEAM}"}, "extra_body": {"user": "u"}}
    agent_of(Responses(), table=table, role={"reasoning_effort": "low"}).run()
    agent_of(Responses(), table={"extra_body": {"store": True}}).run()
    first, second = (each.body for each in providers.calls)
    assert (first["raw"]["reasoning"]["effort"], first["raw"]["user"], first["headers"]["X-Team"]) == (
        "low",
        "u",
        "team billing",
    )
    assert (first["raw"]["store"], second["raw"]["store"]) == (False, True)


def test_anthropic_is_asked_to_cache_a_prefix_that_stays_the_same(providers):
    providers.on_task("", call("calculate", expression="6*7"), finish("42"))
    agent_of(Messages()).run()
    first, second = (each.body["raw"] for each in providers.calls)
    assert "cache_control" in first["system"][-1] and "cache_control" in second
    assert (
        all(first[part] == second[part] for part in ("system", "tools")) and first["messages"] == second["messages"][:1]
    )


@pytest.mark.parametrize("effort", ["low", "high"])
def test_a_thinking_budget_stays_below_the_cap(providers, effort):
    providers.on_task("", "42")
    agent = Agent(None, settings={"model": "anthropic:claude-haiku-4-5"}, table={"reasoning_effort": effort})
    assert agent.run() == "42"
    assert providers.calls[0].body["max_tokens"] < agent.reservations[0].tokens


def test_a_wrong_key_fails_at_once_and_a_403_is_not_taken_for_one(providers, protocol, monkeypatch):
    providers.on_task("", HttpFault(403, "Country, region, or territory not supported"))
    failure = agent_of(protocol).failure()
    assert (failure.code, failure.fault) == ("model_error", "final") and "territory not supported" in failure.message
    for name, value in providers.environment.items():
        monkeypatch.setenv(name, value.replace(KEY, "mistyped-key"))
    failure = agent_of(protocol).failure()
    assert (failure.code, failure.fault, len(providers.calls)) == ("model_key_refused", "final", 2)
    assert "Incorrect API key" in failure.message and "mistyped-key" not in failure.message


def test_no_proxy_gets_what_is_meant_for_this_machine(providers, protocol, monkeypatch):
    providers.on_task("", "42")
    with Site() as proxy:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, proxy.url)
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.delenv("NO_PROXY", raising=False)
        assert agent_of(protocol).run() == "42"


def test_an_endpoint_that_wants_max_completion_tokens_is_told_once(providers):
    providers.on_task("", call("calculate", expression="6*7"), finish("42"))
    assert Agent(providers.url, settings={"model_api_key": KEY}).run() == "42"
    assert [each.body["max_tokens"] for each in providers.calls] == [4_096, 4_096]


def test_bedrock_does_not_retry_on_its_own(providers, monkeypatch):
    requests = []

    def overloaded(handler):
        requests.append(handler.rfile.read(int(handler.headers["Content-Length"])))
        handler.send_error(503)

    monkeypatch.setattr(providers._server.RequestHandlerClass, "do_POST", overloaded)
    variables = {
        "ACCESS_KEY_ID": KEY,
        "SECRET_ACCESS_KEY": KEY,
        "DEFAULT_REGION": "eu-west-1",
        "EC2_METADATA_DISABLED": "true",
    }
    for name, value in {**variables, "ENDPOINT_URL": providers.url}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    assert Agent(None, settings={"model": "bedrock:amazon.nova-pro-v1:0"}).failure().outage
    assert len(requests) == 3


def test_no_documented_model_is_deprecated():
    root = Path(__file__).parents[3]
    files = [root / "README.md", root / "docker-compose.yml"]
    files += [each for folder in ("docs", "deploy", "examples", "client") for each in (root / folder).rglob("*")]
    text = "\n".join(each.read_text() for each in files if each.suffix in (".md", ".toml", ".yml", ".yaml", ".py"))
    named = set(re.findall(r"\b(openai|anthropic|google):([a-z][\w.-]*\w)", text))
    assert named
    for provider, name in named:
        assert not infer_provider_class(provider).model_profile(name).get("deprecation"), name
        assert genai_prices.calc_price(genai_prices.Usage(input_tokens=1), name, provider_id=provider).total_price
