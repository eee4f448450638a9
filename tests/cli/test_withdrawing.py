"""What was erased, forgotten or marked wrong stays so."""

import pytest

from tests.importers.agents.indexed import talk

QUESTION = "How many parts does a depot crate hold?"


@pytest.fixture(autouse=True)
def depot(cli):
    talk("s", ("Count the depot crates", "Each depot crate holds 30 parts."), ("Thanks", "You are welcome."))
    talk("t", ("Name a sourdough flour", "Rye flour ferments quickly."))
    cli.ok("new", "c")


def recalled(cli):
    return str(cli.json("memory", "recall", QUESTION)["items"])


def mark_wrong(cli):
    cli.ok("mirror", "s", "--into", "m")
    id = cli.json("log", "m")["nodes"][0]["id"]
    cli.ok("mark", "m", id, "wrong")
    return id


def files_holding(paths, text):
    return [each.name for each in paths.data.rglob("*") if each.is_file() and text in each.read_bytes()]


@pytest.mark.parametrize("then", ["remove m {id}", "delete m", "delete m --forever --yes"])
def test_a_wrong_turn_stays_wrong_when_its_node_goes(cli, then):
    assert "30 parts" in recalled(cli)
    cli.ok(*then.format(id=mark_wrong(cli)).split())
    assert "30 parts" not in recalled(cli)


def test_undo_takes_a_removal_and_its_mark_back(cli):
    cli.ok("remove", "m", mark_wrong(cli))
    cli.ok("undo", "m")
    cli.ok("undo", "m")
    assert "30 parts" in recalled(cli)


@pytest.mark.parametrize("withdraw", [mark_wrong, lambda cli: cli.ok("forget", "s")])
def test_a_regeneration_does_not_bring_it_back(cli, fake, withdraw):
    id = cli.ask(QUESTION)
    assert "30 parts" in str(fake.requests[-1])
    withdraw(cli)
    previewed = cli.json("context", "c", id)["messages"]
    assert "was not recalled again" in cli.json("regenerate", "c", id)["notice"]
    assert fake.requests[-1]["messages"] == previewed and "30 parts" not in str(previewed)


def test_a_regeneration_does_not_bring_back_a_removed_line_of_the_profile(cli, fake):
    for line in ("I am a nurse.", "Be brief."):
        cli.ok("profile", "add", line)
    id = cli.ask("Hello")
    cli.ok("profile", "remove", "nurse")
    cli.ok("regenerate", "c", id)
    assert "nurse" not in str(fake.requests[-1]) and "Be brief." in str(fake.requests[-1])


@pytest.mark.parametrize("mirrored_before", [False, True])
def test_a_restore_brings_back_nothing_that_was_withdrawn(cli, paths, mirrored_before):
    cli.ok("note", "c", "The violet lids")
    if mirrored_before:
        cli.ok("mirror", "s", "--into", "m")
    cli.ok("index")
    cli.ok("backup", "all.zip")
    mark_wrong(cli)
    cli.ok("forget", "t")
    cli.ok("delete", "c", "--forever", "--yes")
    said = cli.ok("restore", "all.zip", "--yes")
    assert "as forgotten since: 1 session" in said and "as erased since: the canvas 'c'" in said
    assert files_holding(paths, b"Rye flour") == files_holding(paths, b"violet") == []
    assert cli.json("find", "Rye")["total"] == 0 and "30 parts" not in recalled(cli)


def test_a_forgotten_session_outlasts_its_index(cli, paths):
    cli.ok("forget", "t")
    (paths.data / "history.sqlite3").write_bytes(b"junk" * 1000)
    cli.fails("index")
    assert [each["id"] for each in cli.json("sessions", "--runner", "claude-code")["sessions"]] == ["s"]


def test_erasing_leaves_no_text_behind(cli, fake, paths, tmp_path, monkeypatch):
    cli.ask("I prefer violet lids.")
    id = cli.ask("We decided on violet lids.")
    cli.ok("memory", "recall", "violet lids")
    (program := tmp_path / "codex").write_text("#!/bin/sh\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    cli.ok("handoff", "c", id, "--to", "codex")
    assert len(files_holding(paths, b"violet")) >= 6
    cli.ok("delete", "c", "--forever", "--yes")
    assert files_holding(paths, b"violet") == []


def test_an_export_with_memory_leaves_out_what_was_forgotten(cli, fake):
    fake.reply = "Noted."
    cli.ask(QUESTION)
    assert "30 parts" in cli.ok("export", "c", "--with-memory")
    cli.ok("forget", "s")
    assert "30 parts" not in cli.ok("export", "c", "--with-memory")
