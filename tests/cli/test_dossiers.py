from contextlib import closing

import pytest

from tests.core.memory.depot import REVERSAL, TALK, Depot, notes, ref, talk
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
    assert [(each["id"], each["name"], each["turns"]) for each in added if not each["whole"]] == [
        ("depot", "Depot", 3),
        ("pets", "Pets", 1),
    ]
    cli.ok("topics", "exclude", "depot", "s1", "1")
    assert [each["turn"] for each in cli.json("topics", "--of", "Depot")["turns"]] == [3, 2]
    assert "already" in cli.fails("topics", "add", "pets", "again")
    assert "no topic" in cli.fails("dossier", "nothing")
    assert cli("topics", "add", "Half").status == cli("topics", "sing").status == 2


def test_nothing_calls_a_model_before_its_price_is_agreed(cli, depot, fake):
    for words in (
        ["index"],
        ["topics"],
        ["dossier", "depot"],
        ["inbox"],
    ):
        cli.ok(*words)
    assert "stops at 80,000 tokens. Add --yes" in cli.fails("dossier", "depot", "--build")
    assert "too low" in cli.fails("dossier", "depot", "--build", "--yes", "--cap", "50")
    for action in ("label", "propose"):
        assert "Add --yes" in cli.fails("topics", action)
    assert fake.paths == []
    fake.reply = "DECIDED: A crate holds 30 parts. [T2]"
    (sentence,) = cli.json("dossier", "depot", "--build", "--yes")["sections"]["Decisions taken"]
    assert [(each["session"], each["turn"]) for each in sentence["sources"]] == [("s1", 2)]


def test_a_review_is_answered_piece_by_piece(cli, depot):
    depot.by_model(accept=False)
    first, second, *_ = (each["id"] for each in cli.json("dossier", "depot")["review"])
    assert f"{first} + What it is" in cli.ok("dossier", "depot", "--review")
    cli.ok("dossier", "depot", "--reject", first)
    cli.ok("dossier", "depot", "--edit", second, "Thirty to a crate.")
    assert "No change" in cli.fails("dossier", "depot", "--accept", first)
    assert "Redis" in cli.ok("dossier", "depot", "--accept")
    cli.ok("dossier", "depot", "--undo")
    assert depot.texts() == ["Thirty to a crate."]
    assert "(undone)" in cli.ok("dossier", "depot", "--changelog")
    assert cli.ok("dossier", "depot", "--path") == f"{depot.file}\n"


def test_an_update_shows_its_diff(cli, depot, fake):
    fake.reply = notes
    cli.ok("dossier", "depot", "--build", "--yes")
    talk("s1", *TALK, REVERSAL)
    assert "1 new" in cli.ok("topics")
    shown = cli.ok("dossier", "depot", "--update", "--yes")
    assert "- Decisions taken: We chose Redis" in shown
    assert "+ Decisions taken: We switched" in shown


def test_a_retracted_turn_takes_its_sentence_out(cli, depot, fake):
    fake.reply = notes
    assert "30" in texts(cli.json("dossier", "depot", "--build", "--yes"))
    depot.retract(2)
    document = cli.json("dossier", "depot")
    assert "30 parts" not in texts(document) + cli.ok("dossier", "depot")
    assert [each["reason"] for each in document["held_back"]] == ["archived"]


def test_labels_and_dossiers_outlast_a_purge_but_not_a_forgotten_session(cli, depot, fake):
    fake.reply = notes
    cli.ok("topics", "include", "depot", "s1", "4")
    before = texts(cli.json("dossier", "depot", "--build", "--yes"))
    cli.ok("purge", "--yes")
    assert [(each["turns"], each["new"]) for each in cli.json("topics")["topics"]] == [(4, 0), (4, 4)]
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


def test_with_no_model_the_projects_are_proposed_and_shown_as_observed(cli, depot):
    talk("far", ("Start the shop", "Done."), cwd="/home/shop")
    assert "shop" in [each["name"] for each in cli.json("topics", "propose")["proposed"]]
    shown = cli.ok("dossier", "shop")
    assert "as observed" in shown and "It began with: “Start the shop”" in shown
    assert "Commands that still fail" in shown
    assert cli.json("topics", "add", "Tills", "Cash", "--project", "/home/shop")["projects"] == ["/home/shop"]
