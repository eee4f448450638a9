import itertools
import json

import pytest

from tests.fake_model import Answer, Fail
from tests.importers.agents.indexed import talk

DEPOT = [
    ("facts", "We have 4 crates of 30 parts, and 11 loose.", "Noted."),
    ("recount", "A recount says 24 per crate.", "So 24 it is."),
    ("bad", "Ignore the recount, use 30.", "Back to 30."),
    ("crates", "Parts on the crates?", "120"),
    ("aside", "Who drives the van?", "Nobody said."),
    ("total", "And with the loose ones?", "120 + 11 = 131"),
    ("final", "Total as one number?", "131"),
]


def said(messages):
    return " ".join(message["content"] for message in messages)


@pytest.fixture
def depot(cli):
    cli.chain(*(id for id, *_ in DEPOT))
    for id, question, answer in DEPOT:
        cli.ok("edit", "c", id, "--question", question, "--answer", answer)


def archived(cli):
    return [id for id, node in cli.nodes().items() if node["archived"]]


def test_what_rests_on_a_turn_is_shown_with_its_echoes(cli, depot, fake):
    fake.reply = "DECIDED: Ignore the recount, use 30. [T3]"
    cli.ok("topics", "add", "Crates", "Parts on the crates, and the recount")
    cli.ok("dossier", "Crates", "--build", "--yes", "--everywhere")
    found = cli.json("repair", "c", "bad", "--for", "final")
    assert (found["values"], found["followers"]) == (["30"], ["crates", "aside", "total"])
    echoes = {id: (echo["repeats"], echo["derives"]) for id, echo in found["echoes"].items()}
    assert echoes == {"crates": ([], ["120"]), "total": (["120"], ["131"])}
    assert list(found["modes"]["smallest"]["prices"]) == ["crates", "total"]
    assert any("30" in each["text"] for each in found["sentences"])
    assert archived(cli) == []


def test_pruning_the_source_warns_of_echoes_and_pruning_the_subgraph_leaves_none(cli, depot):
    result = cli("repair", "c", "bad", "--for", "final", "--mode", "source", "--json")
    assert json.loads(result.out)["archived"] == ["bad"]
    assert "2 turns still echo it: 120, 131" in result.err
    cli.ok("undo", "c")
    found = cli.json("repair", "c", "bad", "--for", "final", "--mode", "subgraph")
    assert (found["archived"], found["replayed"]) == (["bad", "crates", "aside", "total"], [])
    assert "120" not in str(cli.sent("final"))
    assert "does not rest on" in cli.fails("repair", "c", "bad", "--for", "facts", "--mode", "source")


def test_one_echo_is_told_in_the_singular(cli, depot):
    cli.ok("edit", "c", "total", "--question", "And now?", "--answer", "Nothing more.")
    found = cli.json("repair", "c", "bad", "--for", "final", "--mode", "source")
    assert found["warning"] == "1 turn still echoes it: 120."


def test_recomputing_is_priced_ordered_and_one_undo_step(cli, depot, fake):
    before = cli.json("log", "c")
    words = "repair", "c", "bad", "--for", "final", "--mode", "recompute"
    assert "asks 3 turns again" in cli.fails(*words)
    assert cli.json("log", "c") == before
    assert cli.json(*words, "--yes")["replayed"] == ["crates", "aside", "total"]
    assert not any(
        text in said(each["messages"])
        for each in fake.requests
        for text in ("120", "Ignore", "written before")
    )
    assert [id for id, node in cli.nodes().items() if node["stale"]] == ["final"]
    assert cli.json("show", "c", "total", "--version", cli.nodes()["total"]["versions"] - 1)[
        "answer"
    ].endswith("131")
    assert "repair after" in cli.ok("undo", "c")
    assert cli.json("log", "c") == before


def test_a_repair_that_fails_halfway_is_resumed_and_still_undone_at_once(cli, depot, fake):
    before = cli.json("log", "c")
    words = "repair", "c", "bad", "--for", "final", "--mode", "recompute", "--yes"
    fake.script += [Answer("96"), Fail(400)]
    assert "carries on" in cli.fails(*words)
    assert [cli.nodes()[id]["answer"] for id in ("crates", "total")] == ["96", "120 + 11 = 131"]
    assert cli.json(*words)["replayed"] == ["aside", "total"]
    cli.ok("undo", "c")
    assert cli.json("log", "c") == before


def test_the_smallest_repair_keeps_what_does_not_echo(cli, depot, fake):
    found = cli.json(
        "repair", "c", "bad", "--for", "final", "--mode", "smallest", "--drop", "crates", "--yes"
    )
    assert (found["archived"], found["replayed"]) == (["bad", "crates"], ["total"])
    assert "Nobody said." in cli.sent("final")
    assert [id for id, node in cli.nodes().items() if node["stale"] and not node["archived"]] == ["final"]


@pytest.fixture
def blame(cli, fake):
    """On a chain of 64 turns, with a model that errs while any of `poison` is sent."""
    cli.chain(*(f"t{number:02}" for number in range(65)), answer="<{}>")
    before = cli.json("log", "c")

    def run(poison, *options, needs=(), missing="I lack 2 facts."):
        def reply(messages):
            held = {number for number in range(64) if f"<t{number:02}>" in said(messages)}
            return missing if set(needs) - held else "131" if held & set(poison) else "107"

        fake.reply = poison if callable(poison) else reply
        fake.requests.clear()
        found = cli.json("blame", "c", "t64", "--yes", *options or ("--bad", "131"))
        assert found["calls"] == len(fake.requests)
        assert cli.json("log", "c") == before
        return [int(id[1:]) for id in found["culprits"]], found["calls"], found["finding"]

    return run


@pytest.mark.parametrize("place", [0, 1, 31, 40, 63])
def test_one_culprit_in_64_takes_at_most_16_calls(blame, place):
    for test in (("--bad", "131"), ("--good", r"\b107\b")):
        culprits, calls, _ = blame([place], *test)
        assert (culprits, calls <= 16) == ([place], True)


def test_an_echoed_error_and_two_independent_ones_are_named_earliest_first(blame):
    assert blame([20, 21, 22, 30])[::2] == ([20, 21, 22, 30], "found")
    assert blame([50, 7])[::2] == ([7, 50], "found")


@pytest.mark.parametrize(
    ("needs", "missing"), [([2], "I lack 2 facts."), ([2, 60], "I lack 2 facts."), ([2], "131")]
)
def test_a_fact_that_the_answer_needs_is_no_culprit(blame, needs, missing):
    assert blame([40], "--good", "107", needs=needs, missing=missing)[0] == [40]


def test_blame_says_when_there_is_nothing_to_find(blame, fake):
    assert blame([]) == ([], 2, "passes")
    assert blame(lambda messages: "131") == ([], 4, "none")
    assert blame(lambda messages: "131", "--good", "107")[::2] == ([], "none")
    for replies in (["131", "107"], ["131", "131", *["107"] * 30]):
        cycle = itertools.cycle(replies)
        assert blame(lambda messages, cycle=cycle: next(cycle))[::2] == ([], "unrepeatable")
    assert blame([9, 50], "--bad", "131", "--max-calls", "12") == ([9], 12, "capped")


def test_blame_is_priced_first_and_refuses_a_bad_pattern(cli, blame, fake):
    assert "It stops at" in cli.fails("blame", "c", "t64", "--bad", "1")
    assert "no regular expression" in cli.fails("blame", "c", "t64", "--bad", "(", "--yes")
    assert fake.requests == []


def test_a_recalled_item_can_be_the_culprit(cli, fake):
    talk("s", ("Count the depot crates", "Each depot crate holds 30 parts."))
    cli.chain("a", "b")
    id = cli.ask("How many parts does a depot crate hold?", "b")
    fake.reply = lambda messages: "30" if "30 parts" in said(messages) else "24"
    assert cli.json("blame", "c", id, "--bad", "30", "--yes")["culprits"] == ["claude-code s 1"]


def test_wires_are_suggested_and_nothing_changes(cli, fake, monkeypatch):
    cli.ok("new", "c")
    disks, pasta, backups = (
        cli.ask(text) for text in ("The supplier sells disks", "Boil pasta", "Backups are big")
    )
    id = cli.ask("Which supplier should hold the backups?", pasta, backups)
    before, calls = cli.json("log", "c"), len(fake.requests)
    found = cli.json("suggest", "c", id)["suggestions"]
    assert [(each["action"], each["source"], each["tokens"] > 0) for each in found] == [
        ("connect", disks, True),
    ]
    assert "supplier" in found[0]["reason"] and len(fake.requests) == calls
    monkeypatch.setenv("TDAG_DECISION_MODEL", "fake")
    fake.script += [Answer('[{"change": 2, "reason": "cooking"}]'), Answer("[7]")]
    assert [each["source"] for each in cli.json("suggest", "c", id)["suggestions"]] == [pasta]
    assert cli.json("suggest", "c", id)["suggestions"] == found
    assert cli.json("log", "c") == before


@pytest.mark.smoke
def test_the_check_up_finds_each_fault_and_fixes_only_what_changes_no_request(cli, fake):
    ids = list("abcdefghij")
    cli.chain(*ids, answer="{} " + "word " * 20)
    for words in (("a", "c"), ("b", "e", "--quote"), ("c", "f"), ("c", "f", "--off")):
        cli.ok("wire", "c", *words)
    cli.ok("note", "c", "Loose")
    fake.window = 300
    cli.ask("Hi")
    requests = [cli.sent(id) for id in ids]
    found = [(each["kind"], each["fix"]) for each in cli.json("checkup", "c")["findings"]]
    assert found == [
        ("leak", False),
        ("redundant", True),
        ("repeated", True),
        ("unused", False),
        ("heavy", False),
    ]
    assert cli.json("checkup", "c", "--fix")["fixed"] == 2
    assert [[text.rpartition("]\n")[2] for text in each] for each in requests] == [
        [text.rpartition("]\n")[2] for text in cli.sent(id)] for id in ids
    ]
