"""Kills, crowds, full disks, and files that are damaged or newer. The workspace's side is in tests/tui."""

import ctypes
import fcntl
import os
import resource
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks import crashes
from tests.cli.conftest import COMMAND, cli, fake, spawn  # noqa: F401
from tests.importers.agents.indexed import log
from thoughtdag.core.base import restore_lock
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.store.store import Store

# ruff: noqa: F811
STORE, INDEX, LEDGER = "canvases.sqlite3", "history.sqlite3", "memory/topics.sqlite3"
READERS = {STORE: ["list"], INDEX: ["sessions"], LEDGER: ["inbox"]}


def execute(path, sql):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(sql).fetchall()


def as_a_user():
    """In a child of root: permissions apply to it as they do to anyone."""
    if os.getuid() == 0:
        for capability in (1, 2):  # CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH
            ctypes.CDLL(None).prctl(24, capability, 0, 0, 0)  # PR_CAPBSET_DROP


def no_room():
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))


def run(*words, limited):
    done = subprocess.run([*COMMAND, *words], capture_output=True, text=True, preexec_fn=limited)
    return done.returncode, done.stdout + done.stderr


def test_kills_lose_no_confirmed_write_and_corrupt_nothing(tmp_path):
    kills = list(crashes.kills(tmp_path, 2 * len(crashes.WORK), seed=1))
    assert [each for each in kills if each.lost or each.corruption] == []
    assert all(each.confirmed for each in kills) and any(each.in_a_write for each in kills)


def test_a_dozen_writers_start_on_an_empty_home(cli, spawn):
    log("s1", "Why?", "How?")
    commands = [("new", f"c{n}") for n in range(4)] + [("index",)] * 3 + [("mirror", "s1")]
    commands += [("profile", "add", line) for line in ("Wrap at 80.", "Answer in French.")]
    commands += [("topics", "add", name, "Crates") for name in ("Depot", "Stock")]
    for process in [spawn(*words) for words in commands]:
        assert process.wait() == 0, process.stderr.read()
    assert len(cli.json("list")["canvases"]) == 5
    assert sum(not each["whole"] for each in cli.json("topics")["topics"]) == 2
    assert "at 80" in cli.ok("profile") and "French" in cli.ok("profile")
    assert [each["turns"] for each in cli.json("sessions")["sessions"] if each["id"] == "s1"] == [2]


@pytest.mark.parametrize("after_a_crash", [False, True])
@pytest.mark.parametrize("why", ["full", "read-only"])
def test_a_store_that_takes_no_writes_can_be_read(cli, paths, tmp_path, why, after_a_crash):
    cli.chain("a", "b")
    with closing(Store(paths)) as store:
        store.create("in the log")
        left = {path: path.read_bytes() for path in paths.data.iterdir() if after_a_crash}
    for path, data in left.items():
        path.write_bytes(data)
    limited = no_room if why == "full" else as_a_user
    for path in (*paths.data.iterdir(), paths.data) if why == "read-only" else ():
        path.chmod(0o500)
    assert "in the log" in run("list", limited=limited)[1]
    assert "Q b" in run("log", "c", limited=limited)[1]
    status, said = run("note", "c", "More", limited=limited)
    assert status == 1 and said.startswith("thoughtdag: Cannot save to") and len(said.splitlines()) == 1
    if why == "read-only":
        assert "read-only" in said
        assert run("backup", str(tmp_path / "all.zip"), limited=limited)[0] == 0
    for path in (paths.data, *paths.data.iterdir()):
        path.chmod(0o700)
    cli.ok("note", "c", "More")


def test_an_answer_that_cannot_be_saved_is_printed_and_the_command_fails(cli, fake, spawn):
    cli.chain("a")
    fake.reply = "First the start, then the end."
    fake.hold()
    process = spawn("ask", "c", "Why?", "--no-recall")
    assert process.stdout.read(5) == b"First"
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    fake.release()
    out, err = process.communicate()
    assert process.returncode == 1 and out == b" the start, then the end.\n" and b"Cannot save to" in err


@pytest.fixture
def home(cli, paths):
    cli.chain("a", "b", "c", answer="A {} " + "long " * 300)
    cli.ok("new", "other")
    cli.ok("note", "other", "Kept")
    log("s1", "Why?")
    cli.ok("index")
    cli.ok("topics", "add", "Depot", "Crates")
    return paths.data


def set_aside(home):
    return {path.name: path.read_bytes() for path in home.glob("damaged-*/*.sqlite3")}


def spoil_page(path, table):
    ((page, size),) = execute(
        path, f"SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = '{table}'"
    )
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xa5" * size)


@pytest.mark.parametrize("how", ["header", "truncated", "page"])
@pytest.mark.parametrize("name", READERS)
def test_a_damaged_database_is_set_aside_unchanged(cli, home, name, how):
    path, data = home / name, (home / name).read_bytes()
    if how == "page":
        spoil_page(path, {STORE: "canvases", INDEX: "sessions", LEDGER: "facts"}[name])
    else:
        path.write_bytes(b"garbage " * 20 + data[160:] if how == "header" else data[: len(data) // 3])
    spoilt = path.read_bytes()
    said = cli.fails(*(["backup"] if (name, how) == (LEDGER, "page") else READERS[name]))
    assert set_aside(home) == {path.name: spoilt}
    assert str(next(home.glob("damaged-*"))) in said and "thoughtdag restore FILE" in said
    cli.ok(*READERS[name])


@pytest.mark.parametrize("body", ["x'7b7b'", "NULL || 1", "CAST(x'ff' AS TEXT)", "7"])
def test_an_undecodable_row_costs_only_its_node(cli, home, body):
    execute(home / STORE, f"UPDATE records SET body = ifnull({body}, x'22ff22') WHERE id = 'c'")
    assert "3 nodes on 2 canvases, without undo history" in cli.fails("log", "c")
    assert list(cli.nodes()) == ["a", "b"] and "Kept" in cli.ok("log", "other")
    assert cli.sent("b")[0] == "Q a" and list(set_aside(home)) == [STORE]


def test_a_page_that_is_found_later_costs_only_what_it_held(cli, home):
    spoil_page(home / STORE, "usage_by_day")
    cli.ok("log", "c")
    assert "4 nodes on 2 canvases, with undo history" in cli.fails("usage")
    cli.ok("undo", "other")


def test_a_second_damaged_store_does_not_replace_the_first(cli, home):
    for text in ("first", "second"):
        (home / STORE).write_text(text * 99)
        cli.fails("list")
    assert sorted(path.read_text()[:5] for path in home.glob(f"damaged-*/{STORE}")) == ["first", "secon"]


def test_a_damaged_store_stays_while_another_process_has_the_home(cli, home, monkeypatch):
    monkeypatch.setattr(restore_lock, "PATIENCE_SECONDS", 0.05)
    (home / STORE).write_text("garbage" * 99)
    other = os.open(home, os.O_RDONLY)
    fcntl.flock(other, fcntl.LOCK_SH)
    assert "Close every workspace" in cli.fails("list")
    os.close(other)
    assert not set_aside(home)


def test_a_busy_or_unreadable_store_is_not_set_aside(cli, home, monkeypatch):
    monkeypatch.setattr("thoughtdag.core.store.database.BUSY_SECONDS", 0.05)
    with closing(sqlite3.connect(home / STORE, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert "Another process" in cli.fails("new", "more")
    (home / STORE).chmod(0)
    assert "permission denied" in run("list", limited=as_a_user)[1]
    (home / STORE).chmod(0o600)
    assert not set_aside(home)


@pytest.mark.parametrize("truncated", [False, True])
@pytest.mark.parametrize(
    ("pragma", "message"), [("user_version", "newer thoughtdag"), ("application_id", "another program")]
)
@pytest.mark.parametrize("name", READERS)
def test_a_database_that_is_not_ours_to_judge_is_refused_untouched(
    cli, home, name, pragma, message, truncated
):
    path = home / name
    execute(path, f"PRAGMA {pragma} = 99")
    path.write_bytes(before := path.read_bytes()[: 5000 if truncated else None])
    said = cli.fails(*READERS[name])
    assert (truncated or message in said) and "set aside" not in said
    assert path.read_bytes() == before and not set_aside(home)


def test_a_store_that_is_upgraded_while_it_is_open_takes_no_more_writes(paths):
    with closing(Store(paths)) as store:
        execute(paths.data / STORE, "PRAGMA user_version = 99")
        with pytest.raises(Problem, match="newer thoughtdag"):
            store.create("late")


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("config.toml", "version = 9", "usage --budget-tokens 5"),
        ("models.toml", "version = 9", "models"),
        ("memory/topics.toml", "version = 9", "topics add Pets Cats"),
        ("memory/preferences.md", "<!-- thoughtdag profile 9 -->", "profile add Short."),
        ("memory/profile-changes.json", '{"version": 9}', "profile add Short."),
        ("memory/dossiers/depot.md", "<!-- thoughtdag dossier, format 9 -->", "dossier depot --build --yes"),
    ],
)
def test_a_newer_text_file_is_refused_untouched(cli, home, paths, name, text, words):
    path = Path(home if "/" in name else paths.config, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    assert "newer" in cli.fails(*words.split())
    assert path.read_text() == text
