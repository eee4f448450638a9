import os
from contextlib import closing

import pytest

from tests.importers.agents.indexed import append, gone, held, hits, log, put, turn
from tests.importers.agents.test_refresh import age
from thoughtdag.core.history.upkeep import sole_writer
from thoughtdag.core.store.settings import save_setting
from thoughtdag.importers.agents import freshness, refresh, rescan


@pytest.fixture
def settle(scratch_home, monkeypatch):
    """Indexes what there is, and returns a list that grows with each later search of all sources."""

    def settle():
        age(scratch_home)
        held()
        runs, run = [], rescan.Rescan.run
        monkeypatch.setattr(rescan.Rescan, "run", lambda self, full: runs.append(run(self, full)))
        return runs

    return settle


def test_a_log_that_grew_is_read_without_a_search(settle, monkeypatch):
    path = log("s", "a")
    searches = settle()
    for number, question in enumerate("bc", 1):
        append(path, turn("s", number, question))
        assert held()["s"][-1] == question
    assert not searches
    monkeypatch.setattr(refresh, "refresh", None)
    assert held() == {"s": ["a", "b", "c"]}


def test_a_logs_first_turn_brings_its_projects_memory(settle, tmp_path):
    put(tmp_path / "project/CLAUDE.md", "Prefer tabs")
    path = log("s")
    settle()
    append(path, turn("s", 0, "a", cwd=tmp_path / "project"))
    assert hits("Prefer tabs") == 1


def test_an_emptied_log_is_gone(settle):
    path = log("s", "a")
    settle()
    path.write_bytes(b"")
    assert gone() == {"s"}


def test_an_excluded_log_stays_out_when_it_grows(settle, paths):
    path = log("s", "a")
    save_setting(paths, "history.exclude", ["/p"])
    searches = settle()
    append(path, turn("s", 1, "b"))
    assert (held(), searches) == ({}, [])


def test_a_folder_that_has_just_changed_is_searched_again(settle, monkeypatch):
    log("s", "a")
    searches = settle()
    monkeypatch.setattr(refresh, "SETTLED_NANOSECONDS", 600 * 10**9)
    log("t", "b")
    assert held() == held() == {"s": ["a"], "t": ["b"]}
    assert len(searches) == 2


def test_our_own_canvases_change_without_a_search(cli, fake, settle):
    log("s", "a")
    cli.ok("new", "c")
    searches = settle()
    cli.ask("one")
    assert hits("Re one") == 1
    cli.ok("delete", "c", "--yes")
    assert (hits("Re one"), searches) == (0, [])


def test_a_query_after_an_append_imports_one_reader(spawn, settle):
    path = log("s", "a")
    settle()
    append(path, turn("s", 1, "woken"))
    held()
    append(path, turn("s", 2, "newest"))
    out, err = spawn("find", "newest", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).communicate()
    assert b"open s --turn 3" in out
    assert b"claude_code_records" in err
    assert not [name for name in (b"codex", b"settings", b"rescan", b"difflib") if name in err]


def test_a_query_does_not_outwait_another_process(cli, monkeypatch):
    path = log("s", "a")
    cli.ok("index")
    append(path, turn("s", 1, "b"))
    monkeypatch.setattr(freshness, "PATIENCE_SECONDS", 0.02)
    with sole_writer(str(cli.paths.data)):
        code, out, err = cli("sessions")[:3]
    assert (code, "1 turn" in out, "still indexing" in err) == (0, True, True)
    assert "2 turns" in cli.ok("sessions")


def test_a_log_that_has_rested_keeps_no_checkpoint_and_can_still_grow(settle):
    path = log("s", "a")
    settle()
    with closing(freshness.current_index()) as index:
        assert not index.execute("SELECT 1 FROM logs WHERE checkpoint IS NOT NULL").fetchall()
    append(path, turn("s", 1, "b"))
    assert held() == {"s": ["a", "b"]}
