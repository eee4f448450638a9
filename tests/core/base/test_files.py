import os
import stat

import pytest

from thoughtdag.core.base.errors import Problem
from thoughtdag.core.base.files import MEGABYTE, read_text, read_toml, write_text


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
)
def test_text_is_read_as_it_was_saved(tmp_path, encoding):
    (tmp_path / "f").write_bytes("a “café”\r\nb\rc\n".encode(encoding))
    assert read_text(tmp_path / "f", MEGABYTE) == "a “café”\nb\nc\n"


@pytest.mark.parametrize(
    "data", ["a café".encode("cp1252"), "café".encode() + b"\xff", b"\x89PNG\r\n\x1a\n\0\0", b"\xff\xfea"]
)
def test_what_is_not_unicode_is_not_guessed_at(tmp_path, data):
    (tmp_path / "notes.md").write_bytes(data)
    with pytest.raises(Problem, match=r"notes\.md is not Unicode text \(byte \d\)\. Save it as UTF-8"):
        read_text(tmp_path / "notes.md", MEGABYTE)


def test_files_that_cannot_be_read(tmp_path):
    (tmp_path / "big").write_bytes(b"x" * (MEGABYTE + 1))
    for name, message in (("big", "limit of 1 MB"), ("absent", "No such file"), ("", "Is a directory")):
        with pytest.raises(Problem, match=message):
            read_text(tmp_path / name, MEGABYTE)
    assert read_toml(tmp_path / "absent") == {}
    with pytest.raises(Problem, match="Not a directory"):
        read_toml(tmp_path / "big" / "config.toml")


def test_a_new_file_is_private_and_an_old_one_keeps_its_mode_and_its_link(tmp_path):
    file, link = tmp_path / "new" / "file", tmp_path / "link"
    write_text(file, "one")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (file.parent, file)] == [0o700, 0o600]
    file.chmod(0o644)
    link.symlink_to(file)
    write_text(link, "two")
    assert (link.is_symlink(), file.read_text(), stat.S_IMODE(file.stat().st_mode)) == (True, "two", 0o644)


def test_a_write_that_fails_keeps_the_old_file_and_leaves_nothing_else(tmp_path, monkeypatch):
    def full(handle):
        raise OSError(28, "No space left on device")

    file = tmp_path / "folder" / "file"
    write_text(file, "old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(Problem, match="No space left"):
        write_text(file, "new")
    assert [(path.name, path.read_text()) for path in file.parent.iterdir()] == [("file", "old")]
