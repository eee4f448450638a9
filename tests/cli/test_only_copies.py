"""What only the index or the store holds is not lost, on any disk and whoever else is at work."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.cli.conftest import COMMAND
from tests.importers.agents.indexed import append, log, talk, turn
from thoughtdag.core.base import schemas

FIVE = ["one", "two", "three", "four", "five"]


def questions(cli):
    (session,) = cli.json("sessions", "--runner", "claude-code")["sessions"]
    turns = [cli.json("recall", "s", number) for number in range(1, session["turns"] + 1)]
    return [each["question"] + (" (gone)" if each["gone"] else "") for each in turns]


@pytest.mark.parametrize("indexed_between", [False, True])
def test_turns_survive_a_log_that_begins_again(cli, indexed_between):
    path = log("s", *FIVE)
    cli.ok("index")
    path.unlink()
    if indexed_between:
        cli.ok("index")
    append(path, turn("s", 5, "six"))
    cli.ok("index")
    append(path, turn("s", 6, "seven"))
    expected = [f"{each} (gone)" for each in FIVE] + ["six", "seven"]
    assert questions(cli) == expected
    cli.ok("index", "--full")
    assert questions(cli) == expected
    assert "5 turns of 1 session cannot be rebuilt" in cli.fails("purge")
    cli.ok("mirror", "s", "--into", "c")
    assert [node["source"]["turn"] for node in cli.nodes().values()] == [1, 2, 3, 4, 5, 6, 7]
    assert "Re one" in str(cli.sent(list(cli.nodes())[-1]))


def test_turns_survive_a_log_that_is_cut_and_keep_their_numbers(cli):
    path = log("s", *FIVE)
    whole = path.read_bytes()
    cli.ok("index")
    path.write_bytes(b"".join(whole.splitlines(keepends=True)[:9]))
    assert questions(cli) == ["one", "two", "three (gone)", "four (gone)", "five (gone)"]
    assert cli.json("recall", "s", 3)["answer"] == "Re three"
    append(path, turn("s", 7, "eight"))
    assert questions(cli)[3:] == ["four (gone)", "five (gone)", "eight"]
    path.write_bytes(whole)
    assert questions(cli) == [*FIVE, "eight (gone)"]


def test_the_store_grows_with_new_text_alone(cli, fake, paths):
    fake.reply = lambda messages: os.urandom(4000).hex()
    cli.chain("root", "a", "b")
    sizes = []
    for round in range(12):
        cli.ok("edit", "c", "root", "--answer", f"Try {round}.")
        cli.ok("replay", "c", "--yes")
        sizes.append((paths.data / "canvases.sqlite3").stat().st_size)
    # A round brings 16 KB, which the canvas, the history and the receipts each hold once.
    assert (sizes[-1] - sizes[3]) / 8 < 5 * 16_000
    answer = cli.nodes()["b"]["answer"]
    for step in ["undo"] * 24:
        cli.ok(step, "c")
    assert cli.nodes()["b"]["answer"] == "A b"
    for step in ["redo"] * 24:
        cli.ok(step, "c")
    assert (cli.nodes()["b"]["answer"], cli.nodes()["b"]["versions"]) == (answer, 13)


def answering(cli, fake, spawn):
    cli.ok("new", "c")
    fake.reply = "One two three."
    fake.hold()
    process = spawn("ask", "c", "Count", "--no-recall")
    assert process.stdout.read(3) == b"One"
    return process


def test_a_command_in_another_pid_namespace_leaves_an_answer_alone(cli, fake, spawn):
    apart = ["unshare", "--user", "--pid", "--fork"]
    if not shutil.which("unshare") or subprocess.run([*apart, "true"], capture_output=True).returncode:
        pytest.skip("this machine makes no PID namespaces")
    process = answering(cli, fake, spawn)
    subprocess.run([*apart, *COMMAND, "log", "c"], check=True, capture_output=True)
    fake.release()
    assert process.wait() == 0
    assert [(node["answer"], node["status"]) for node in cli.nodes().values()] == [("One two three.", "done")]


def test_an_answer_that_was_under_way_in_a_backup_is_not_waited_for(cli, fake, spawn, tmp_path, monkeypatch):
    answering(cli, fake, spawn)
    cli.ok("backup", "all.zip")
    monkeypatch.setenv("TDAG_HOME", str(tmp_path / "another"))
    cli.ok("restore", "all.zip")
    assert [node["status"] for node in cli.nodes().values()] == ["interrupted"]


def journal_modes(paths):
    modes = set()
    for name in ("canvases.sqlite3", "history.sqlite3", "memory/topics.sqlite3"):
        with closing(sqlite3.connect(paths.data / name)) as database:
            modes.update(database.execute("PRAGMA journal_mode").fetchone())
    return modes


@pytest.mark.parametrize("kind", ["nfs4", "cifs", "fuse.sshfs"])
def test_a_write_ahead_log_is_used_on_local_disks_alone(cli, fake, paths, tmp_path, monkeypatch, kind):
    talk("s", ("Count the depot crates", "Each holds 30 parts."))
    monkeypatch.setattr(schemas, "MOUNTS", tmp_path / "mounts")
    cli_work = (("topics", "add", "Depot", "Crates"), ("new", "c"))
    for place, mode in ((tmp_path / "elsewhere", "wal"), (Path.home(), "delete")):
        (tmp_path / "mounts").write_text(f"/dev/a / ext4 rw 0 0\nserver:/homes {place} {kind} rw 0 0\n")
        for words in cli_work:
            cli(*words)
        cli.ask("How many parts do the depot crates hold?")
        cli.ok("topics")
        assert journal_modes(paths) == {mode}


def test_history_commands_work_where_the_data_folder_is_read_only(cli, paths):
    path = log("s", "one")
    cli.ok("index")
    append(path, turn("s", 1, "two"))
    mount = f'mount --bind -o ro "{paths.data}" "{paths.data}" && "$@"'
    sandbox = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if not shutil.which("unshare") or subprocess.run([*sandbox, "true"], capture_output=True).returncode:
        pytest.skip("this machine makes no read-only mounts")
    for words, expected in (
        (["why", "--check", "/p/a.py"], "1 turn changed it"),
        (["find", "one"], "1 turn"),
    ):
        done = subprocess.run([*sandbox, *COMMAND, *words], capture_output=True, text=True)
        assert (done.returncode, expected in done.stdout) == (0, True), done.stderr
        assert "may be behind" in done.stderr
