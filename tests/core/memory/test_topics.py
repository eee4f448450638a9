import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.core.memory.depot import ref, talk
from tests.fake_model import Answer, Fail, FakeModel
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.memory import overview
from thoughtdag.core.memory.topics import labeller, labels, topics
from thoughtdag.core.memory.topics.labeller import Labeller
from thoughtdag.core.memory.topics.proposer import Proposer
from thoughtdag.core.memory.topics.topics import Topic
from thoughtdag.core.models.connections import Connections

TABLE = [
    Topic("billing", "Billing service", "Invoices, refunds and payment retries"),
    Topic("search", "Search ranking", "How results are scored with BM25"),
    Topic("stock", "库存系统", "仓库的盘点和补货"),
]


def labelled(depot):
    return [each.ref.turn for each in overview.topic_turns(depot.paths, depot.store, depot.topic)]


def job(kind, depot, fake=None):
    connections = Connections(depot.paths, fake.environ if fake else {})
    return kind(depot.paths, depot.store, connections, connections.resolve() if fake else None)


@pytest.mark.parametrize(
    ("question", "ids"),
    [
        ("Where does billing stand?", ["billing"]),
        ("Why was this invoice sent twice?", ["billing"]),
        ("Does search-ranking use refunds?", ["search", "billing"]),
        ("Which service should I search for?", []),
        ("库存现在怎么样了？", ["stock"]),
        ("今天天气怎么样？", []),
    ],
)
def test_a_question_names_its_topics(question, ids):
    assert [each.id for each in topics.topics_named(question, TABLE)] == ids


def test_a_table_saved_by_hand_keeps_its_comments(paths):
    topics.add_topic(paths, "First", "")
    path = topics.topics_path(paths)
    assert path.stat().st_mode & 0o777 == 0o600
    path.write_bytes('# mine\r\n[[Topic]]\r\nName = "Old one"\r\n# why\r\nAbout = "x"\r\n'.encode("utf-16"))
    topics.add_topic(paths, 'A "quoted" ../name', "y")
    topics.edit_topic(paths, "OLD ONE", "Renamed", "z")
    assert [each.id for each in topics.load_topics(paths)] == ["old-one", "a-quoted-name"]
    assert re.findall("# .*", path.read_text()) == ["# mine", "# why"]


@pytest.mark.parametrize(
    "text", ["[[topic", "version = 9", '[[topic]]\nname = "a"\nid = "../b"', "topic = 1"]
)
def test_a_damaged_table_is_kept(depot, text):
    path = topics.topics_path(depot.paths)
    path.write_text(text)
    with pytest.raises(Problem, match=r"topics\.toml"):
        topics.add_topic(depot.paths, "New", "")
    assert path.read_text() == text


def test_writers_at_once_lose_nothing(paths):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: topics.add_topic(paths, f"Topic {number}", ""), range(12)))
    assert len(topics.load_topics(paths)) == 12


def test_no_turn_gets_a_topic_from_its_place(depot):
    talk(
        "s2",
        ("Recount the depot", "Done."),
        ("What is for dinner?", "Zucchini soup."),
        ("The depot?", "Yes."),
    )
    assert labelled(depot) == [1, 2, 3, 1, 3]
    assert "Zucchini" not in str(depot.page())


def test_a_correction_outlasts_a_rewording(depot):
    labels.correct_label(depot.paths, "depot", ref(4), True)
    labels.correct_label(depot.paths, "depot", ref(1), False)
    topics.edit_topic(depot.paths, "depot", "Tracker", "")
    assert 4 in labelled(depot)
    assert 1 not in labelled(depot)


def test_the_model_labels_a_step_at_a_time_and_resumes(depot, monkeypatch):
    monkeypatch.setattr(labeller, "STEP", 3)
    with FakeModel("1: depot\n2: none\n3: Depot") as fake:
        first = job(Labeller, depot, fake)
        assert (first.total, first.plan.calls, fake.paths) == (3, 1, [])
        assert asyncio.run(first.run()).left == 1
        assert labelled(depot) == [1, 2, 4]
        fake.reply = '{"1": []}'
        assert asyncio.run(job(Labeller, depot, fake).run()).left == 0
        assert labelled(depot) == [2, 4]
        assert job(Labeller, depot, fake).plan.calls == 0


@pytest.mark.parametrize("reply", [Answer("I like crates."), Answer("1: depot\n2: none"), Fail(400)])
def test_a_bad_decision_leaves_the_rules_labels(depot, reply):
    with FakeModel() as fake:
        fake.script.append(reply)
        assert "rule" in asyncio.run(job(Labeller, depot, fake).run()).notice
    assert labelled(depot) == [1, 2, 3]


def test_topics_are_proposed_from_questions_that_have_none(depot):
    asked = [
        "Tune search ranking for typos",
        "Is search ranking slow on typos?",
        "Boost titles in search ranking",
    ]
    talk("s2", *((each, "Yes.") for each in asked))
    with FakeModel("1. Search: ranking and typos\nAstronomy: stars") as fake:
        assert [each.name for each in asyncio.run(job(Proposer, depot, fake).run()).topics] == ["Search"]
        fake.reply = "{]"
        assert "no new topic" in asyncio.run(job(Proposer, depot, fake).run()).notice


def projects(depot):
    return {each.id: each.projects[0] for each in topics.all_topics(depot.paths) if each.whole}


def test_every_project_is_a_topic_and_keeps_its_id(depot):
    talk("a", ("Start the shop", "Done."), cwd="/home/one/shop", day=5)
    assert projects(depot)["shop"] == "/home/one/shop"
    talk("b", ("Start another", "Done."), cwd="/home/two/shop", day=7)
    before = projects(depot)
    assert (before["shop"], before["two-shop"]) == ("/home/one/shop", "/home/two/shop")
    depot.topic = topics.find_topic(depot.paths, "shop")
    depot.write()
    talk("c", ("An older log turns up", "Yes."), cwd="/home/old/shop", day=1)
    topics.add_topic(depot.paths, "Shop", "Prices")
    assert projects(depot) == before | {"old-shop": "/home/old/shop"}
    assert [each.ref.session for each in overview.topic_turns(depot.paths, depot.store, depot.topic)] == ["a"]
    with pytest.raises(Problem, match="is a project"):
        topics.remove_topic(depot.paths, "shop")


def test_a_topic_keeps_to_its_projects(depot):
    talk("far", ("Recount the other depot", "Done."), cwd="/home/far", day=5)
    for folders, turns in ((["/home/far"], [1]), ([str(Path.cwd())], [1, 2, 3]), ([], [1, 2, 3, 1])):
        depot.topic = topics.edit_topic(depot.paths, "depot", "Depot", "", folders)
        assert labelled(depot) == turns
