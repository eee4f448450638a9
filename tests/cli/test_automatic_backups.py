import datetime
import errno
import os
import shutil

import pytest

from thoughtdag.importers import daily_copies


@pytest.fixture
def folder(cli, tmp_path):
    cli.chain("a", "b")
    assert "Wrote 1 file" in cli.ok("backup", "--folder", "my backups")
    return tmp_path / "my backups"


@pytest.fixture
def on_day(monkeypatch):
    def on_day(number):
        class Day(datetime.date):
            @classmethod
            def today(cls):
                return cls(2099, 1, number)

        monkeypatch.setattr(daily_copies, "date", Day)

    return on_day


def stamps(folder):
    return {path.name: path.stat().st_ino for path in folder.iterdir()}


def test_an_edit_is_backed_up_as_a_private_file_that_imports(cli, folder):
    cli.ok("edit", "c", "a", "--answer", "Changed")
    (file,) = folder.iterdir()
    assert file.stat().st_mode & 0o777 == 0o600
    cli.ok("import", file, "--name", "copy")
    assert cli.json("context", "copy", "b")["hash"] == cli.json("context", "c", "b")["hash"]


def test_only_what_changed_is_written(cli, folder):
    before = stamps(folder)
    for words in (("log", "c"), ("list",), ("archive", "c", "a", "--restore"), ("new", "../Other: one")):
        cli.ok(*words)
    (added,) = stamps(folder).keys() - before.keys()
    assert before.items() < stamps(folder).items() and added.startswith("other-one.")
    cli.ok("rename", "../Other: one", "C!")
    assert [name.split(".")[0] for name in stamps(folder)] == ["c", "c"]
    before = stamps(folder)
    cli.ok("backup", "--off")
    cli.ok("note", "c", "Later")
    assert stamps(folder) == before


def test_old_days_go_but_never_a_file_that_is_not_ours(cli, folder, on_day, monkeypatch):
    monkeypatch.setattr(daily_copies, "GENERATIONS", 3)
    (edited,) = folder.iterdir()
    stem = ".".join(edited.name.split(".")[:2])
    theirs = [edited, *(folder / f"{stem}.{day}.thoughtdag.json" for day in ("2001-01-01", "2099-01-04"))]
    for file in theirs:
        file.write_text("mine")
    for day in (1, 2, 3, 4, 4, 5):
        on_day(day)
        cli.ok("note", "c", f"Day {day}")
    assert [file.read_text() for file in theirs] == ["mine"] * 3
    assert sorted(file.name for file in folder.iterdir() if file not in theirs) == [
        f"{stem}.2099-01-{day}.thoughtdag.json" for day in ("03", "04.2", "05")
    ]


def test_a_missing_folder_is_a_warning_and_is_caught_up_with(cli, folder):
    shutil.rmtree(folder)
    result = cli("note", "c", "Kept")
    assert result.status == 0 and "saved, but not backed up" in result.err and "is missing" in result.err
    assert not folder.exists() and cli("log", "c").err == ""
    folder.mkdir()
    cli.ok("new", "other")
    assert "Kept" in next(folder.glob("c.*")).read_text()


def test_a_full_folder_is_a_warning_and_keeps_the_last_backup(cli, folder, monkeypatch):
    def full(handle):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = stamps(folder)
    monkeypatch.setattr(os, "fsync", full)
    result = cli("note", "c", "Kept")
    assert result.status == 0 and "No space left" in result.err
    assert stamps(folder) == before and "Kept" in cli.ok("log", "c")


def test_a_file_is_no_folder(cli, tmp_path):
    (tmp_path / "file").touch()
    assert "it is a file" in cli.fails("backup", "--folder", "file")
    assert cli("backup", "out.zip", "--folder", "x").status == 2
