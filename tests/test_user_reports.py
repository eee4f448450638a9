"""Faults that users of similar tools have met, where the case spans several features."""

# ruff: noqa: F811 (the fixtures come from other folders)

import json
from pathlib import Path

import pytest

from tests.cli.conftest import cli, fake  # noqa: F401
from tests.fake_model import Answer, Fail
from tests.importers.agents.indexed import append, log, record, talk, turn
from tests.long_talk import long_talk
from tests.tui.atlas_logs import visit
from tests.tui.conftest import start, store  # noqa: F401
from tests.tui.memory_logs import TO_BILLING, billing, visit_memory
from tests.tui.test_navigating import HOSTILE
from thoughtdag.core.memory.dossiers.dossiers import dossier_path
from thoughtdag.core.store.records import NewCanvas

CRATES = ("Count the depot crates", "We decided that each depot crate holds 30 parts.")
QUESTION = "How many parts does a depot crate hold?"


def test_an_archived_turn_is_in_no_request_of_any_kind(cli, fake, store, monkeypatch):
    store.add([NewCanvas("c", long_talk())])
    cli.ok("topics", "add", "Checkout", "The checkout, its pool and its cache in Redis")
    cli.ok("archive", "c", "t1")
    cli.ok("edit", "c", "t0", "--answer", "The checkout pool is too small.")
    monkeypatch.setenv("TDAG_DECISION_MODEL", "fake")
    for words in (
        ["condense", "c", "--yes"],
        ["dossier", "checkout", "--build", "--yes", "--everywhere"],
        ["topics", "label", "--yes", "--everywhere"],
        ["ask", "c", "Should we cache in Redis, after all?", "--recall"],
        ["replay", "c", "--yes"],
    ):
        fake.raw.clear()
        cli.ok(*words)
        assert fake.raw, words
        assert b"rows change" not in b"".join(fake.raw), words


def test_a_retracted_figure_is_not_sent_with_a_new_question(cli, fake):
    talk("s", CRATES)
    cli.ok("topics", "add", "Depot", "The depot and its crates")
    fake.script.append(Answer("STATE: Each depot crate holds 30 parts. [T1]"))
    cli.ok("dossier", "depot", "--build", "--yes")
    cli.ok("mirror", "s", "--into", "old")
    (source,) = cli.json("log", "old")["nodes"]
    cli.ok("new", "c")
    cli.ask(QUESTION)
    assert b"30 parts" in fake.raw[-1]
    cli.ok("archive", "old", source["id"])
    cli.ask(QUESTION)
    assert b"30 parts" not in fake.raw[-1]


async def test_the_meter_says_that_a_window_is_unknown(start, fake):
    async with start("c") as user:
        await user.ask("Hello")
        assert "/v1/models" in fake.paths
        assert "window unknown" in user.screen


async def test_a_citation_opens_a_turn_whose_log_is_gone(start, cli, paths):
    billing(paths)
    async with start(None) as user:
        await visit_memory(user, f"{TO_BILLING} B Y")
    (Path.home() / ".claude/projects/-p/bills.jsonl").unlink()
    cli.ok("index", "--full")
    async with start(None) as user:
        await visit_memory(user, f"g {TO_BILLING} enter g enter")
        assert user.state.node.answer == "The billing service is the worker that sends invoices every night."


def test_an_agents_recap_is_no_source_of_memory(cli):
    talk("s", CRATES)
    recap = json.loads(record("s", "user", "c", "s1", "I prefer that we decided each depot crate is purple."))
    recap = json.dumps(recap | {"isCompactSummary": True}).encode() + b"\n"
    after = record("s", "user", "n", "c", "And the depot van?") + record(
        "s", "assistant", "m", "n", "It left."
    )
    append(Path.home() / ".claude/projects/-p/s.jsonl", recap + after)
    cli.ok("topics", "add", "Depot", "The depot and its crates")
    remembered = cli.ok("dossier", "depot", "--build", "--yes")
    remembered += str(cli.json("memory", "recall", "Is a depot crate or the van purple?")["items"])
    assert "Count the depot crates" in remembered
    assert "purple" not in remembered + cli.ok("profile") + cli.ok("inbox")


def test_a_lone_surrogate_in_a_tools_result_is_shown(cli):
    append(log("s"), turn("s", 0, "one", output="bad \udcb2 byte"))
    cli.ok("mirror", "s", "--into", "c")
    (id,) = cli.nodes()
    assert "bad \ufffd byte" in cli.ok("step", "c", id, "c1")


async def test_starting_indexing_and_idling_call_no_model(start, paths, fake, monkeypatch):
    monkeypatch.setenv("TDAG_DECISION_MODEL", "fake")
    billing(paths)
    async with start() as user:
        await visit(user)
        log("later", "Is billing done?")
        await visit_memory(user, "G k k k")
        assert user.app.page.project.turns == 4
        await user.press("1")
    assert fake.paths == []


def test_a_fact_that_is_recalled_ten_times_is_still_one(cli, fake):
    fact = "We decided that each depot crate holds 30 parts."
    fake.reply = "Noted."
    cli.ok("new", "old")
    cli.ok("ask", "old", fact)
    cli.ok("new", "c")
    before = cli.json("inbox")
    assert str(before).count("30 parts") == 1
    fake.reply = fact
    for _ in range(10):
        cli.ask(QUESTION)
        assert b"30 parts" in fake.raw[-1]
    assert cli.json("inbox") == before
    assert "30 parts" not in cli.ok("profile")
    cli.ok("topics", "add", "Depot", "The depot and its crates")
    sections = cli.json("dossier", "depot", "--build", "--yes", "--extract")["sections"]
    assert str(sections).count(fact) == 1


def test_an_update_shows_its_diff_and_keeps_an_edit_made_while_it_ran(cli, fake, paths):
    first = ("Put 30 parts in each depot crate", "Done.")
    talk("s", first)
    cli.ok("topics", "add", "Depot", "The depot and its crates")
    fake.reply = f"DECIDED: {CRATES[1]} [T1]"
    cli.ok("dossier", "depot", "--build", "--yes")
    talk("s", first, ("Make it 24 parts per depot crate", "Done."))
    file = dossier_path(paths, "depot")

    def reply(messages):
        append(file, b"- A day of my own notes.\n")
        return "DECIDED: A crate holds 24 parts. [T1] (replaces N1)"

    fake.reply = reply
    shown = cli.ok("dossier", "depot", "--update", "--yes")
    assert f"- Decisions taken: {CRATES[1]}" in shown
    assert "+ Decisions taken: A crate holds 24 parts." in shown
    assert "- A day of my own notes.\n" in file.read_text()


@pytest.mark.parametrize(
    "reply", [Fail(400, HOSTILE), Answer("Half", finish=HOSTILE)], ids=["error", "notice"]
)
async def test_markup_in_what_a_server_says_shows_literally(start, fake, reply):
    fake.script.append(reply)
    async with start("c", size=(160, 45)) as user:
        await user.ask("Hello")
        assert "[/] [b + ␛[31m" in user.screen
        assert not set(user.screen) & set("\x1b\x9b\x07\u202e")
