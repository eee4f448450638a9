"""Reading a long two-column PDF, beside a short one and beside MuPDF's plain text."""

import random
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import median

import pymupdf

from thoughtdag.core.materials.extract import Extract
from thoughtdag.core.materials.pages import Page, split_pages
from thoughtdag.importers.materials.reader import read_material

from .figure import Figure
from .terminal import Terminal

MOST_PAGES = 5000  # more of these would pass the limit on a material's text


class _Arrived(BaseException):
    pass


def measure(home: Path, pages: int) -> Iterator[Figure]:
    pages = min(pages, MOST_PAGES)
    short, long = home / "short.pdf", home / "long.pdf"
    write_pdf(short, 10)
    written = write_pdf(long, pages)
    first, first_of_short = (median(_first_page(path) for _ in range(7)) for path in (long, short))
    yield Figure("pdf: first page", first, "s", 1, f"of {pages:,}, with the start of the process")
    yield Figure("pdf: first page", first / first_of_short, "x 10 pages", 2)

    yield from _in_the_reader(home, long)

    moments = [time.perf_counter()]
    read = read_material(str(long), progress=lambda head, page: moments.append(time.perf_counter()))
    whole = time.perf_counter() - moments[0]
    start = time.perf_counter()
    for page in pymupdf.open(long):
        page.get_text()
    plain = time.perf_counter() - start
    yield Figure("pdf: every page", whole / plain, "x plain text", 6, f"{whole:.1f} s against {plain:.1f} s")
    yield Figure("pdf: longest silence", max(b - a for a, b in pairwise(moments)), "s", 0.2)
    wrong = sum(page.text != text for page, text in zip(split_pages(read.text), written, strict=True))
    yield Figure("pdf: pages misread", wrong, "pages", 0)


def _in_the_reader(home: Path, pdf: Path) -> Iterator[Figure]:
    program = [sys.executable, "-m", "thoughtdag.cli"]
    subprocess.run([*program, "new", "reading"], env={"HOME": str(home)}, check=True, capture_output=True)
    with Terminal(program, home) as terminal:
        terminal.until("sends")
        terminal.press(f"\x0f{pdf}").rest(1)
        yield Figure("reader: first page", terminal.press("\r").until("p.1 "), "ms", 1000, "from Enter")
        terminal.until("is on the canvas")
        terminal.press("G").rest(0.5)
        moves = []
        for _ in range(30):
            moves.append(terminal.press("k").until("▌"))
            terminal.rest(0.025)
        yield Figure("reader: cursor move", median(moves), "ms", 16, "on the last pages")


def _first_page(path: Path) -> float:
    def stop(head: Extract | None, page: Page | None) -> None:
        if page:
            raise _Arrived(time.perf_counter() - start)

    start = time.perf_counter()
    try:
        read_material(str(path), progress=stop)
    except _Arrived as arrived:
        return float(arrived.args[0])
    raise AssertionError("no page arrived")


def write_pdf(path: Path, pages: int) -> list[str]:
    """Returns the text of each page: ten paragraphs of fifty words. Each page has a line in the outline."""
    chance = random.Random(1)
    words = ["the", "of", "a", "cache", "index", "query", "because", "returns", "every", "stale"]
    document, texts = pymupdf.open(), []
    for _ in range(pages):
        page = document.new_page()
        paragraphs = [" ".join(chance.choices(words, k=50)).capitalize() + "." for _ in range(10)]
        for x, column in ((60, paragraphs[:5]), (310, paragraphs[5:])):
            page.insert_textbox((x, 60, x + 230, 800), "\n\n".join(column), fontsize=10)
        texts.append("\n\n".join(paragraphs))
    document.set_toc([[1, f"Section {number}", number] for number in range(1, pages + 1)])
    document.save(path, deflate=True)
    return texts
