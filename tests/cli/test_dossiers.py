from contextlib import closing

import pytest

from tests.core.memory.depot import TALK, Depot, ref, talk
from thoughtdag.core.memory.topics.inbox import file_fact


@pytest.fixture
def depot(paths):
    made = Depot(paths)
    with closing(made.store):
        yield made


def texts(document):
    return " ".join(each["text"] for section in document["sections"].values() for each in section)


def test_topics_count_their_turns_and_labels_can_be_corrected(cli, depot):
    added = cli.json("topics", "add", "Pets", "Kittens, puppies")["topics"]
    assert [(each["id"], each["name"], each["turns"]) for each in added] == [
        ("depot", "Depot", 3),
        ("pets", "Pets", 1),
    ]
    cli.ok("topics", "exclude", "depot", "s1", "1")
    assert [each["turn"] for each in cli.json("topics", "--of", "Depot")["turns"]] == [3, 2]
    assert "already" in cli.fails("topics", "add", "pets", "again")
    assert "no topic" in cli.fails("dossier", "nothing")
    assert cli("topics", "add", "Half").status == cli("topics", "sing").status == 2


def test_nothing_calls_a_model_before_its_price_is_agreed(cli, depot, fake, monkeypatch):
    for words in (
        ["index"],
        ["topics"],
        ["topics", "label"],
        ["topics", "propose"],
        ["dossier", "depot"],
        ["inbox"],
    ):
        cli.ok(*words)
    assert "stops at 80,000 tokens. Add --yes" in cli.fails("dossier", "depot", "--build")
    assert "too low" in cli.fails("dossier", "depot", "--build", "--yes", "--cap", "50")
    monkeypatch.setenv("TDAG_DECISION_MODEL", "fake")
    assert "Add --yes" in cli.fails("topics", "label")
    assert fake.paths == []
    fake.reply = "DECIDED: A crate holds 30 parts. [T2]"
    (sentence,) = cli.json("dossier", "depot", "--build", "--yes")["sections"]["Decisions taken"]
    assert [(each["session"], each["turn"]) for each in sentence["sources"]] == [("s1", 2)]


def test_a_review_is_answered_piece_by_piece(cli, depot):
    first, second, *_ = (each["id"] for each in cli.json("dossier", "depot", "--build")["review"])
    assert f"{first} + What it is" in cli.ok("dossier", "depot", "--review")
    cli.ok("dossier", "depot", "--reject", first)
    cli.ok("dossier", "depot", "--edit", second, "Thirty to a crate.")
    assert "No change" in cli.fails("dossier", "depot", "--accept", first)
    assert "extractive" in cli.ok("dossier", "depot", "--accept")
    assert texts(cli.json("dossier", "depot", "--undo")) == "Thirty to a crate."
    assert "(undone)" in cli.ok("dossier", "depot", "--changelog")
    assert cli.ok("dossier", "depot", "--path") == f"{depot.file}\n"


def test_an_update_shows_its_diff(cli, depot):
    cli.ok("dossier", "depot", "--build", "--yes")
    talk("s1", *TALK, ("Recount the depot", "We decided on 24 parts per crate."))
    assert "1 new" in cli.ok("topics")
    shown = cli.ok("dossier", "depot", "--update", "--yes")
    assert "- Decisions taken: We decided on 30" in shown
    assert "+ Decisions taken: We decided on 24" in shown


def test_a_retracted_turn_takes_its_sentence_out(cli, depot):
    assert "30" in texts(cli.json("dossier", "depot", "--build", "--yes"))
    depot.retract(2)
    document = cli.json("dossier", "depot")
    assert "30" not in texts(document) + cli.ok("dossier", "depot")
    assert [each["reason"] for each in document["held_back"]] == ["archived"]


def test_labels_and_dossiers_outlast_a_purge_but_not_a_forgotten_session(cli, depot):
    cli.ok("topics", "include", "depot", "s1", "4")
    before = texts(cli.json("dossier", "depot", "--build", "--yes"))
    cli.ok("purge", "--yes")
    assert [(each["turns"], each["new"]) for each in cli.json("topics")["topics"]] == [(4, 0)]
    assert texts(cli.json("dossier", "depot")) == before
    cli.ok("forget", "s1", "--yes")
    assert texts(cli.json("dossier", "depot", "--update", "--yes")) == ""
    assert "30 parts" in depot.file.read_text()


def test_the_inbox(cli, depot):
    for text in ("The launch is in March.", "Lunch is at noon."):
        file_fact(depot.paths, depot.store, text, ref(1))
    first, second = (each["id"] for each in cli.json("inbox")["facts"])
    assert "under Depot" in cli.ok("inbox", "file", first, "depot")
    cli.ok("inbox", "discard", second)
    assert "No fact" in cli.fails("inbox", "discard", second)
    assert cli.ok("inbox") == "The inbox is empty.\n"
