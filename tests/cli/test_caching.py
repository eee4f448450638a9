import json

import pytest

from tests.fake_cache import FakeCache
from tests.fake_model import Answer, Fail, FakeModel
from tests.importers.agents.indexed import talk
from thoughtdag.core.models.call import Call
from thoughtdag.core.models.connections import Connections
from thoughtdag.core.models.endpoint import Endpoint, Model
from thoughtdag.core.models.messages import Message, Text, ToolResult, ToolSpec

LONG = "x" * 6000
PROVIDERS = [
    ("anthropic", "anthropic", "claude"),
    ("openai", "responses", "gpt-5.6"),
    ("openai", "openai", "gpt-6-astra"),
    ("openai", "openai", "gpt-5.5"),
]


@pytest.fixture
def serve(cli, paths):
    with FakeModel(LONG) as fake:
        fake.meter = FakeCache()

        def connect(name, api, model):
            Connections(paths).choose(Model(Endpoint(name, api, fake.url), model))
            cli.ok("new", "c")
            return fake

        yield connect


def cached(cli, id):
    return cli.json("receipt", "c", id)["cached_tokens"]


@pytest.mark.parametrize("provider", PROVIDERS, ids=lambda each: each[2])
def test_follow_ups_and_branches_read_what_they_share_despite_recall(cli, serve, provider, tmp_path):
    talk("s", ("Count the depot crates", "Each depot crate holds 30 parts."), ("Which flour?", "Rye flour."))
    fake = serve(*provider)
    file = cli.json("attach", "c", "-", "--name", "Notes", stdin=LONG.encode())["id"]
    first, sibling = cli.ask("Count the depot crates", file), cli.ask("Which flour?", file)
    second = cli.ask("And what does a depot crate hold?", first)
    branch = cli.ask("Rye flour?", cli.ask("More", second))
    assert b"[Recall]" in fake.raw[2] and b"[Recall]" in fake.raw[4]
    assert cached(cli, first) == 0 and cached(cli, sibling) > 1400 and cached(cli, branch) > 2900
    assert "tokens read from it" in cli.ok("receipt", "c", branch)
    total = cli.json("usage")["total"]
    assert 0 < total["cached"] < total["input"]
    assert f"{total['cached']:,}" in cli.ok("usage") and "read from a cache" in cli.ok("usage")
    cli.ok("export", "c", "-o", tmp_path / "out.json")
    exported = (tmp_path / "out.json").read_text()
    assert "cached_tokens" in exported and "30 parts" not in exported


def test_a_fork_stays_cached_while_one_branch_grows(cli, serve):
    cache = serve(*PROVIDERS[0]).meter
    fork = cli.ask("Start")
    cli.ask("One", fork)
    tip = fork
    for _ in range(4):
        cache.minutes += 4
        tip = cli.ask("Two", tip)
    assert cached(cli, cli.ask("Three", fork)) > 1400


def test_a_server_that_knows_no_marks_gets_none(cli, serve):
    fake = serve(*PROVIDERS[0])
    fake.script += [Answer(), Fail(400, "messages.1.content.0.cache_control: Extra inputs are not permitted")]
    cli.ask("Two", cli.ask("One"))
    assert [b"cache_control" in sent for sent in fake.raw] == [False, True, False]


@pytest.mark.parametrize("provider", [PROVIDERS[0], ("openrouter", "openai", "anthropic/claude")])
def test_a_round_of_tools_is_marked_within_the_limit_and_a_single_prompt_is_not(provider):
    name, api, model = provider
    model = Model(Endpoint(name, api, "http://127.0.0.1"), model)
    shared = [Message(role, (Text(LONG),), True) for role in ("user", "assistant") * 3]
    body = Call(
        model, [*shared, Message("tool", (ToolResult("a", "t", "R"),))], tools=[ToolSpec("t", "", {})]
    ).body
    assert (
        json.dumps(body).count("cache_control") == 4
        and "cache_control" in body["messages"][-1]["content"][-1]
    )
    assert "cache_control" not in json.dumps(Call(model, [("user", LONG)]).body)


def test_a_forecast_of_cost_does_not_count_on_the_cache(cli, fake):
    cli.ok("new", "c")
    usage = {"prompt_tokens": 10_000, "prompt_cache_hit_tokens": 10_000, "completion_tokens": 1, "cost": 1}
    fake.script.append(Answer(usage=usage))
    cli.ask("Hello")
    cli.ok("usage", "--budget-cost", "1.5")
    assert "would be passed" in cli("ask", "c", "word " * 1000).err
