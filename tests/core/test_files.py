import os
import stat

import pytest

from thoughtdag.core.base.errors import Problem
from thoughtdag.core.base.files import MEGABYTE, decode, read_text, read_toml, write_text


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_text_is_read_as_it_was_saved(encoding):
    assert decode("a “café”\r\nb\rc\n".encode(encoding), "f") == "a “café”\nb\nc\n"


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize(
    "text", ["a", "中文\n", "一二三\n", "“Quoted” text", "Привет, мир", "🙂 ok", "\x1b[1mlog\n"]
)
def test_wide_text_needs_no_mark(text, encoding):
    assert decode(text.encode(encoding), "f") == text


@pytest.mark.parametrize("text", ["abc\0", "abc\0def\0"])
def test_ascii_with_zeros_after_its_words_is_not_wide(text):
    assert decode(text.encode(), "f") == text


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        ("gbk", ["中", "你好", "模型", "用Python写", "# 注释\nx = 1", "API的", "目录下", "朱镕基说：好。"]),
        (
            "latin-1",
            ["é", "café", "naïve", "Größe", "AÇÃO", "informação", "½ °C ±3", "déjà vu", "«été»", "Ää ja öö"],
        ),
        ("cp1252", ["it’s", "“é”", "5 € — £4", "l’été…", "—“a”"]),
        ("cp1251", ["Лоцманы ведут журнал каждого прилива и записывают глубину."]),
        ("cp932", ["港の水先案内人は、すべての潮の記録をつけています。"]),
        ("big5", ["港口的引航員記錄每一次潮汐，以及隨潮進港的船隻。"]),
        ("cp949", ["항구의 도선사들은 모든 조수를 기록하고 들어온 배의 이름을 적습니다."]),
    ],
)
def test_legacy_encodings_are_told_apart(encoding, texts):
    assert [decode(text.encode(encoding), "f") for text in texts] == texts


def test_a_declared_encoding_is_used_unless_it_is_plainly_wrong():
    assert decode("Łódź".encode("cp1250"), "f", "Windows-1250") == "Łódź"
    assert decode("Łódź".encode(), "f", "iso-8859-1") == "Łódź"
    for label in ("utf-8", "utf-16", "unicode_escape", "no such"):
        assert decode("café \\n".encode("latin-1"), "f", label) == "café \\n"


@pytest.mark.parametrize("data", ["café".encode() + b"\xff", b"\x89PNG\r\n\x1a\n\0\0", b"\xff\xfea"])
def test_damaged_or_binary_data_is_not_guessed_at(data):
    with pytest.raises(Problem, match="not readable text"):
        decode(data, "f")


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
