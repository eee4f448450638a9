import errno
import os
from pathlib import Path

import pytest
import zstandard

from thoughtdag.importers.agents import log_file
from thoughtdag.importers.agents.agent import agents

from .indexed import append, gone, held, hits, log, put, status, turn


@pytest.fixture(autouse=True)
def folder():
    """Nothing that is wrong with one file stops the logs before and after it."""
    log("a", "first")
    yield log("z", "last").parent
    assert held().items() >= {"a": ["first"], "z": ["last"]}.items()


def test_a_torn_line_waits_for_its_end():
    path, second = log("s", "one"), turn("s", 1, "two")
    append(path, second[:50])
    assert (held()["s"], status().skipped) == (["one"], {})
    append(path, second[50:])
    assert (held()["s"], status().skipped) == (["one", "two"], {})


@pytest.mark.parametrize("line", [b'{"type": "user", "mess', b"\0" * 99, b"[" * 99_999, b"\xff\xfe"], ids=len)
def test_a_corrupt_line_is_counted_once(line):
    path = log("s", "one")
    append(path, line + b"\n")
    held()
    append(path, turn("s", 1, "two"))
    assert held()["s"] == ["one", "two"]
    assert status().skipped == {"claude-code: corrupt line": 1}


@pytest.mark.parametrize("bad", [rb"\udcb2", b"\xff"])
def test_text_that_is_not_unicode_is_replaced(bad):
    put(log("s"), turn("s", 0, "oneBAD", cwd="/pBAD", output="BAD").replace(b"BAD", bad))
    (question,) = held()["s"]
    assert question.rstrip("\ufffd") == "one" != question
    assert status().changes == 3


def test_a_byte_order_mark_and_carriage_returns_lose_nothing():
    put(log("s"), b"\xef\xbb\xbf" + turn("s", 0, "one").replace(b"\n", b"\r\n"))
    assert (held()["s"], status().skipped) == (["one"], {})


def test_a_line_of_50_mb_is_read():
    data = turn("s", 1, "two", output="BIG").replace(b"BIG", b"x" * 50_000_000)
    append(path := log("s", "one"), data + turn("s", 2, "three"))
    assert held()["s"] == ["one", "two", "three"]
    assert status().changes == 5
    assert status().bytes < 1_000_000
    path.unlink()


@pytest.mark.parametrize("pack", [bytes, zstandard.compress])
@pytest.mark.smoke
def test_a_line_over_the_limit_is_counted(pack, monkeypatch):
    monkeypatch.setattr(log_file, "LINE_LIMIT", 2**20)
    put(log("s"), pack(turn("s", 0, "one") + b"x" * 3_000_000 + b"\n" + turn("s", 1, "two")))
    assert held()["s"] == ["one", "two"]
    assert status().skipped == {"claude-code: line over 1 MB": 1}


def refusing(function, refused):
    """Permissions would not stop a test that runs as root."""

    def refuse(path, *arguments, **options):
        if str(path) == str(refused):
            raise PermissionError(errno.EACCES, "Permission denied")
        return function(path, *arguments, **options)

    return refuse


def test_an_unreadable_log_keeps_its_turns_and_is_tried_again(monkeypatch):
    path = log("s", "one")
    held()
    append(path, turn("s", 1, "two"))
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", refusing(Path.open, path))
        assert status().errors == {str(path): "Permission denied"}
        assert (held()["s"], gone()) == (["one"], set())
    assert (held()["s"], status().errors) == (["one", "two"], {})


def test_an_unreadable_folder_is_reported_for_as_long_as_it_lasts(monkeypatch):
    path = log("s", "one", folder=".claude/projects/locked")
    held()
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refusing(os.scandir, path.parent))
        assert (status().errors, gone()) == ({str(path.parent): "Permission denied"}, set())
    assert status().errors == {}


def test_a_fault_in_a_reader_costs_one_file(monkeypatch):
    path = log("s", "one")
    monkeypatch.setattr(agents()["claude-code"], "finish", lambda log, read: 1 / (read != path))
    assert status().errors == {str(path): "division by zero"}


@pytest.mark.parametrize("questions", [["one"], ["ONE", "TWO", "SIX"], ["ONE", "TWO", "SIX", "TEN"]])
def test_a_log_that_was_rewritten_is_read_again(questions):
    log("s", "one", "two", "six")
    held()
    os.utime(log("s", *questions), (1, 1))
    assert held()["s"] == questions + ["one", "two", "six"][len(questions) :]


@pytest.mark.parametrize("data", [b"", b"not a log\n", turn("other", 0, "new") * 3], ids=len)
def test_a_session_outlives_a_log_that_was_emptied_or_replaced(data):
    path = log("s", "one")
    held()
    put(path, data)
    assert (held()["s"], gone()) == (["one"], {"s"})
    assert ("other" in held()) == (b"other" in data)


def test_symlinks_pipes_and_odd_names_are_survived(folder):
    (folder / "up").symlink_to(folder.parent)
    (folder / "self.jsonl").symlink_to("self.jsonl")
    (folder / "dangling.jsonl").symlink_to("nowhere")
    (folder / "twin.jsonl").symlink_to("a.jsonl")
    os.mkfifo(folder / "pipe.jsonl")
    put(folder / "\udcff.jsonl", turn("odd", 0, "one"))
    assert status()[:2] == (3, 3)
    assert len(status().errors) == 1
    assert str(folder / "self.jsonl") in status().errors


def test_a_file_that_no_agent_knows_is_counted(folder):
    put(folder / "future.jsonl", '{"shape": "new"}\n')
    put(folder / "settings.json", "{}")
    assert (status().skipped, status().errors) == ({"no agent: unrecognised file": 1}, {})


@pytest.mark.parametrize("filling", [b"x", b"\n", b"{}\n"])
def test_a_zstd_bomb_is_cut_short(folder, filling):
    start = zstandard.compress(turn("s", 0, "one", output=os.urandom(2000).hex()))
    path = put(folder / "s.jsonl.zst", start + zstandard.compress(filling * 250_000) * 4000)
    assert "the rest was not read" in status().errors[str(path)]
    assert held()["s"] == ["one"]


def test_a_damaged_frame_keeps_what_came_before(folder):
    path = put(folder / "s.jsonl.zst", zstandard.compress(turn("s", 0, "one")) + b"rubbish" * 9)
    assert "Damaged" in status().errors[str(path)]
    assert hits("Re one") == 1
