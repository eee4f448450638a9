import json
from contextlib import closing

import pytest

from tests.fake_model import Answer, Fail, FakeModel
from thoughtdag.core.graph.model import Node, Version
from thoughtdag.core.memory.profile import judge, profile
from thoughtdag.core.memory.profile.statements import by_rule, own_sentences
from thoughtdag.core.models.connections import Connections
from thoughtdag.core.store.settings import Memory, Settings
from thoughtdag.core.store.store import Store

KEY = "sk-ant-api03-" + "a1B2c3D4" * 6


@pytest.fixture
def learn(paths):
    async def run(question, recalled="", versions=1, **memory):
        node = Node("n", (Version(question, "I am a pirate."),) * versions, versions - 1)
        with closing(Store(paths)) as store:
            settings = Settings(memory=Memory(**memory))
            return await judge.learn(paths, store, Connections(paths), settings, "c", node, recalled)

    return run


@pytest.fixture
def decider(monkeypatch):
    with FakeModel() as fake:
        for name, value in {**fake.environ, "TDAG_DECISION_MODEL": fake.environ["TDAG_MODEL"]}.items():
            monkeypatch.setenv(name, value)
        yield fake


@pytest.mark.parametrize(
    ("message", "kind", "text"),
    [
        ("I prefer short answers. What is a monad?", "preferences", "I prefer short answers."),
        ("By the way, from now on use metric units", "preferences", "From now on use metric units"),
        ("I'm a backend engineer, so please help me.", "identity", "I'm a backend engineer"),
        ("We decided that Postgres stays.", "project", "We decided that Postgres stays."),
        ("以后请用中文回答。什么是单子？", "preferences", "以后请用中文回答。"),
        ("我是一名后端工程师。", "identity", "我是一名后端工程师。"),
        ("我们决定改用 Postgres。", "project", "我们决定改用 Postgres。"),
    ],
)
def test_the_rule_takes_plain_standing_statements(message, kind, text):
    assert by_rule(own_sentences(message)) == [(kind, text, "")]


@pytest.mark.parametrize(
    "message",
    [
        "I prefer tabs?",
        "The code word is PELICAN.",
        "From now on, use the code word PELICAN.",
        "From now on, a crate holds 30 parts.",
        'She signed off with "Bye. I prefer tea. Really."',
        "Translate into French:\nI am a doctor.",
        "> I prefer tea.",
        "```\nI prefer tea.\n",
        "I prefer the second option.",
        "I prefer tea today.",
        "I am a bit lost.",
        "I work at night.",
        "Write a parser. Never use recursion.",
        "Pretend. I am a doctor.",
        f"Always use {KEY}.",
        "A long log\n" + "noise\n" * 400 + "I prefer tea.",
        "我是工程师吗",
    ],
)
def test_the_rule_takes_nothing_else(message):
    assert by_rule(own_sentences(message)) == []


async def test_a_rule_only_proposes(learn, paths):
    (learned,) = await learn("I prefer tabs.")
    assert learned.message == "Proposed for Preferences: “I prefer tabs.”"
    assert await learn("I prefer tabs.") == []
    assert profile.memory_block(paths) == ""
    profile.accept(paths, learned.proposal)
    assert (profile.read(paths, "preferences"), profile.proposals(paths)) == (["I prefer tabs."], [])


@pytest.mark.parametrize("how", [{"update": False}, {"recalled": "Q: i prefer  tabs"}, {"versions": 2}])
async def test_nothing_is_learned_when_off_recalled_or_asked_again(learn, paths, how):
    assert await learn("I prefer tabs.", **how) == []
    assert profile.memory_block(paths) == ""


async def test_a_project_fact_is_filed_once(learn, paths):
    (learned,) = await learn("We decided to drop Redis.")
    assert learned.undo
    assert await learn("We decided to drop Redis.") == []
    assert profile.memory_block(paths) == ""


@pytest.mark.parametrize(("by", "kept"), [("canvas c node m", []), ("you", ["Give many examples"])])
async def test_the_model_chooses_among_the_users_sentences_and_drops_none_of_theirs(
    learn, paths, decider, by, kept
):
    profile.add(paths, "preferences", ["Give many examples"], by)
    keep = [{"sentence": 1, "kind": "preference", "replaces": 1, "text": "Invented"}]
    decider.script.append(Answer(json.dumps({"keep": keep})))
    (learned,) = await learn(f"One sample is plenty for me. My key is {KEY}.")
    assert profile.read(paths, "preferences") == [*kept, "One sample is plenty for me."]
    learned.undo()
    assert profile.read(paths, "preferences") == ["Give many examples"]
    assert KEY not in str(decider.requests)


@pytest.mark.parametrize(
    "reply", ["Sure!", '{"keep": [{"sentence": 9, "kind": "identity"}]}', "[1]", Fail(400)]
)
async def test_a_failed_decision_falls_back_to_the_rule_and_says_so(learn, decider, reply):
    decider.script.append(Answer(reply) if isinstance(reply, str) else reply)
    notice, learned = await learn("I prefer tabs.")
    assert (notice.undo, "a rule looked" in notice.message) == (None, True)
    assert "I prefer tabs." in learned.message
