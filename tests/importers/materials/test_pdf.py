import gzip
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pymupdf
import pytest

from thoughtdag.core.base.errors import Problem
from thoughtdag.core.materials.extract import Heading, PasswordNeeded
from thoughtdag.core.materials.pages import Page, split_pages
from thoughtdag.importers.materials import limits
from thoughtdag.importers.materials.reader import read_bytes, read_material

from .samples import PROSE, pdf, scan

linux = pytest.mark.skipif(sys.platform != "linux", reason="looks at /proc")


def children():
    return [
        int(pid) for path in Path("/proc/self/task").glob("*/children") for pid in path.read_text().split()
    ]


def endless(page):
    """Forms that each draw the next ten times: a small file, and a trillion strokes."""
    document, inner = page.parent, 0
    for _ in range(13):
        form = document.get_new_xref()
        resources = f"/Resources<</XObject<</F {inner} 0 R>>>>" if inner else ""
        document.update_object(form, f"<</Subtype/Form/BBox[0 0 99 99]{resources}>>")
        document.update_stream(form, b"/F Do " * 10 if inner else b"0 0 m 9 9 l S")
        inner = form
    page.insert_text((72, 72), "x")
    document.xref_set_key(page.xref, "Resources", f"<</XObject<</F {inner} 0 R>>>>")
    document.update_stream(page.get_contents()[0], b"/F Do")


@pytest.mark.smoke
def test_the_head_comes_first_and_then_each_chosen_page(tmp_path):
    data = gzip.compress(pdf("One", "Two", "(p.9)", "Four", toc=[[1, "Start", 1], [2, "End\u202e", 4]]))
    (tmp_path / "paper.dat").write_bytes(data)
    calls = []
    read = read_material("paper.dat", "3-, 1", progress=lambda *call: calls.append(call))
    (head, _), *pages = [call for call in calls if call != (None, None)]
    assert (head.name, head.text, head.total, head.selection) == ("paper.dat", "", 4, "1,3-4")
    assert head.outline == read.outline == (Heading(1, "Start", 1), Heading(2, "End\ufffd", 4))
    assert pages == [(None, Page(1, "One")), (None, Page(3, "(p.9)")), (None, Page(4, "Four"))]
    assert read.text == "(p.1)\nOne\n\n(p.3)\n (p.9)\n\n(p.4)\nFour"
    assert (read.kind, read.location, read.warnings) == ("pdf", str(tmp_path / "paper.dat"), ())
    assert read.sha256 == hashlib.sha256(data).hexdigest()


def test_ranges():
    assert read_bytes(pdf("One", "Two"), "a", "1-2").selection == ""
    with pytest.raises(Problem, match="no page 3"):
        read_bytes(pdf("One", "Two"), "a", "3")


def test_an_encrypted_pdf_needs_its_password():
    data = pdf("Sealed", encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="sésame", owner_pw="owner")
    for password, message in (("", "is encrypted"), ("barley", "not the password")):
        with pytest.raises(PasswordNeeded, match=message):
            read_bytes(data, "a.pdf", password=password)
    assert read_bytes(data, "a.pdf", password="sésame").text == "(p.1)\nSealed"


def test_a_pdf_that_is_cut_short_is_refused():
    data = pdf(*[PROSE] * 5)
    revised = data + b"99 0 obj\n<</Length 900>>\nstream\nBT"
    for cut in (data[:20], data[: len(data) // 2], data[:-40], revised, gzip.compress(data)[:-30]):
        with pytest.raises(Problem, match="cut short"):
            read_bytes(cut, "a.pdf")
    with pytest.raises(Problem, match="damaged"):
        read_bytes(b"%PDF-1.7\nnothing of the kind\n%%EOF\n", "a.pdf")


def test_damage_inside_a_pdf_is_said():
    document = pymupdf.open(stream=pdf("One", PROSE * 3, deflate=True))
    data, stream = document.tobytes(), document.xref_stream_raw(document[1].get_contents()[0])
    read = read_bytes(data.replace(stream, stream[:60].ljust(len(stream), b"\xff")), "a.pdf")
    assert split_pages(read.text)[1].text.startswith("[This page is damaged")
    assert read.warnings == ("Damaged, so text may be missing: page 2.",)
    repaired = read_bytes(data.replace(b"\nxref", b"\nxxxx") + b"\0" * 3000, "a.pdf")
    assert PROSE in repaired.text and "repaired" in repaired.warnings[0]


@pytest.mark.skipif(not shutil.which("tesseract"), reason="needs Tesseract")
def test_a_scan_is_read_by_ocr():
    read = read_bytes(pdf("Typed", scan("The tide turns at seven"), ""), "a.pdf")
    assert [page.text for page in split_pages(read.text)] == [
        "Typed",
        "[Read by OCR.]\nThe tide turns at seven",
        "[This page has no text layer.]",
    ]
    assert read.warnings == ("Read by OCR, which makes mistakes: page 2.", "No text layer: page 3.")


@pytest.mark.skipif(not shutil.which("tesseract"), reason="needs Tesseract")
def test_the_columns_of_a_scan_are_read_in_turn():
    printed = pymupdf.open().new_page(width=420, height=160)
    printed.insert_text((150, 25), "Notes on the harbour", fontsize=14)
    for x in (20, 220):
        printed.insert_textbox((x, 45, x + 180, 160), PROSE, fontsize=10, align=pymupdf.TEXT_ALIGN_JUSTIFY)

    def scanned(page):
        page.set_mediabox(printed.rect)
        page.insert_image(page.rect, pixmap=printed.get_pixmap(dpi=300))

    text = read_bytes(pdf(scanned), "a.pdf").text
    assert text == f"(p.1)\n[Read by OCR.]\nNotes on the harbour\n\n{PROSE}\n\n{PROSE}"


def test_without_tesseract_a_scan_comes_in_with_advice(monkeypatch, tmp_path):
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))
    read = read_bytes(pdf(scan("One"), scan("Two")), "a.pdf")
    assert read.text.count("[This page has no text layer.]") == 2
    assert read.warnings[0] == "No text layer: 2 pages (1-2)." and "Install Tesseract" in read.warnings[1]


def test_a_page_that_hangs_costs_only_itself(monkeypatch):
    monkeypatch.setattr(limits, "PAGE_SECONDS", 1.5)
    calls = []
    read = read_bytes(pdf("One", endless, "Three"), "a.pdf", progress=lambda *call: calls.append(call))
    assert read.text == "(p.1)\nOne\n\n(p.2)\n[This page could not be read.]\n\n(p.3)\nThree"
    assert read.warnings == ("Could not be read: page 2.",)
    assert sum(head is not None for head, _ in calls) == 1 and (None, None) in calls


@linux
def test_a_crash_costs_one_page_and_no_password_is_on_the_command_line():
    before, commands = children(), []

    def crash(head, page):
        if page == Page(1, "One"):
            (reader,) = set(children()) - set(before)
            commands.append(Path(f"/proc/{reader}/cmdline").read_bytes())
            os.kill(reader, signal.SIGSEGV)

    read = read_bytes(pdf("One", endless, "Three"), "a.pdf", password="sesame", progress=crash)
    assert read.warnings == ("Could not be read: page 2.",) and read.text.endswith("Three")
    assert b"materials" in commands[0] and b"sesame" not in commands[0]


@linux
@pytest.mark.parametrize("moment", ["page", "wait"])
def test_stopping_leaves_nothing_behind(moment):
    def stop(head, page):
        if page if moment == "page" else not (head or page):
            raise KeyboardInterrupt

    data = pdf("One", endless)
    before = set(children()), len(os.listdir("/proc/self/fd"))  # noqa: PTH208
    with pytest.raises(KeyboardInterrupt):
        read_bytes(data, "a.pdf", progress=stop)
    assert set(children()) <= before[0] and len(os.listdir("/proc/self/fd")) <= before[1]  # noqa: PTH208


@linux
def test_the_reader_dies_with_its_parent(tmp_path):
    (tmp_path / "a.pdf").write_bytes(pdf("One", endless))
    script = (
        "from thoughtdag.importers.materials.reader import read_material\n"
        "read_material('a.pdf', progress=lambda head, page: page and print(flush=True))"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        reader = int(Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text())
        parent.kill()

    def running():
        try:
            return bool(Path(f"/proc/{reader}/cmdline").read_bytes())
        except OSError:
            return False

    for _ in range(200):
        if running():
            time.sleep(0.05)
    assert not running()


def test_nothing_is_imported_from_the_working_folder(tmp_path, monkeypatch):
    for name in ("pymupdf", "msgspec"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit")
    monkeypatch.setenv("PYTHONPATH", ".")
    assert read_bytes(pdf("One"), "a.pdf").text == "(p.1)\nOne"
