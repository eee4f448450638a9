import base64
import gzip
import hashlib
import os
import subprocess
import sys

import pytest

from thoughtdag.core.base.errors import Problem
from thoughtdag.core.base.files import MEGABYTE
from thoughtdag.importers.materials import limits
from thoughtdag.importers.materials.locations import has_changed, is_url, locate
from thoughtdag.importers.materials.reader import read_bytes, read_material

from .samples import archive, picture

GIF = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")
WEBP = base64.b64decode("UklGRhoAAABXRUJQVlA4TA0AAAAvAAAAEAcQERGIiP4HAA==")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "gbk"])
def test_text_is_exact(encoding):
    text = "潮汐表\n\n\tdepth = 3  \n\f%PDF-1.4 starts a <html> PDF\n"
    read = read_bytes(text.replace("\n", "\r\n").encode(encoding), "notes.pdf")
    assert (read.kind, read.text, read.total, read.selection, read.location) == ("text", text, 4, "", "")


def test_a_log_with_a_stray_zero_byte_is_still_text():
    assert read_bytes(b"the tide \0 turned at seven\n", "log").text == "the tide ␀ turned at seven\n"


def test_lines_that_are_left_out_show():
    data = b"".join(b"line %d\n" % number for number in range(1, 10))
    read = read_bytes(data, "NOTES.MD", "L2-3, 5, 9-")
    assert read.text == "line 2\nline 3\n[… line 4 left out …]\nline 5\n[… lines 6-8 left out …]\nline 9"
    assert (read.kind, read.selection, read.total) == ("markdown", "2-3,5,9", 9)
    assert read_bytes(data, "a", "1-9") == read_bytes(data, "a")
    with pytest.raises(Problem, match="no line 10"):
        read_bytes(data, "a", "10")


@pytest.mark.parametrize("mime", ["png", "jpeg", "gif", "webp"])
@pytest.mark.smoke
def test_images(mime):
    data = {"gif": GIF, "webp": WEBP}.get(mime) or picture(kind=mime)
    read = read_bytes(data, "shot.txt")
    assert (read.kind, read.mime, base64.b64decode(read.image)) == ("image", f"image/{mime}", data)
    assert read.pixels == ((1, 1) if mime in ("gif", "webp") else (100, 20))
    with pytest.raises(Problem, match="without a range"):
        read_bytes(data, "shot", "1")
    for length in (14, len(data) - 5):
        with pytest.raises(Problem, match="cut short"):
            read_bytes(data[:length], "shot")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: b"", "is empty"),
        (lambda: b"\xef\xbb\xbf \r\n", "is empty"),
        (lambda: b"\x7fELF\x02\x01\x01" + bytes(200), "binary file"),
        (lambda: hashlib.shake_128(b"noise").digest(4000).replace(b"\0", b"a"), "binary file"),
        (lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500), "Save it as .docx"),
        (lambda: archive({"a.txt": "a"}), "not a Word document"),
        (lambda: archive({"word/document.xml": "a"})[:-30], "cut short"),
        (lambda: b"a" * (16 * MEGABYTE + 1), "limit of 16 MB"),
        (lambda: picture() + bytes(5 * MEGABYTE), "limit of 5 MB"),
        (lambda: gzip.compress(b"a" * MEGABYTE) * 3000, "unpacked, is over the limit of 16 MB"),
    ],
)
def test_what_cannot_be_read_says_why(make, message):
    with pytest.raises(Problem, match=message):
        read_bytes(make(), "file")


def test_only_a_regular_file_within_the_limit_is_read(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with (tmp_path / "huge").open("wb") as file:
        file.write(b"%PDF-1.7")
        file.truncate(limits.FILE_BYTES + 1)
    expected = {".": "folder", "pipe": "pipe or a device", "gone\x1b": "gone␛: No such", "huge": "200 MB"}
    for name, message in (expected | {"caf\udce9": "not UTF-8"}).items():
        with pytest.raises(Problem, match=message):
            read_material(name)


def test_a_path_is_taken_as_it_is_typed_or_pasted(scratch_home, tmp_path):
    file = scratch_home / "Tom's tides (1).txt"
    file.touch()
    for typed in (
        f' "{file}"\n',
        f"'{scratch_home}/Tom'\\''s tides (1).txt'",
        "~/Tom\\'s\\ tides\\ \\(1\\).txt",
        "./home/../home/Tom's tides (1).txt",
        file.as_uri(),
        file.as_uri().replace("file://", "FILE://localhost") + "#page=2",
    ):
        assert locate(typed) == str(file)
    (tmp_path / "a\\ b").touch()
    assert locate("a\\ b") == str(tmp_path / "a\\ b")


def test_only_plain_web_addresses_are_taken():
    assert is_url(" <HTTP://localhost/a> ") and not is_url("http.txt")
    assert locate("<http://localhost/a?b=c>") == "http://localhost/a?b=c"
    for typed, message in (
        ("ftp://localhost/a", "Only http and https"),
        ("data:text/plain,a", "Only http and https"),
        ("http://me:secret@localhost/", "user name or password"),
        ("http://", "not a web address"),
        ("http://localhost:port/", "not a web address"),
        ("file:///a%00", "no path"),
        (" ", "no path"),
    ):
        with pytest.raises(Problem, match=message):
            locate(typed)


def test_a_change_is_one_of_content_and_an_unchanged_file_is_read_once(tmp_path, monkeypatch):
    file = tmp_path / "a.txt"
    file.write_text("one")
    read = read_material("a.txt")
    assert has_changed(read.location, read.sha256) == ""
    with monkeypatch.context() as patch:
        patch.delattr(hashlib, "file_digest")
        assert has_changed(read.location, read.sha256) == ""
    for moment, (text, expected) in enumerate((("two", "changed"), ("one", ""))):
        file.write_text(text)
        os.utime(file, (moment, moment))
        assert has_changed(read.location, read.sha256) == expected
    file.unlink()
    assert has_changed(read.location, read.sha256) == "missing"
    os.mkfifo(file)
    assert has_changed(read.location, read.sha256) == "missing"
    assert has_changed("http://localhost/a", read.sha256) == has_changed("", read.sha256) == ""


def test_importing_the_reader_loads_no_heavy_library():
    script = "import sys, thoughtdag.importers.materials.reader; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pymupdf", "httpx", "lxml", "trafilatura", "mammoth", "chardet"} & set(loaded)
