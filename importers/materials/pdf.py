"""This gathers the pages that a child process reads from a PDF into an `Extract`, with any warnings."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing

from msgspec.structs import replace

from ...core.base.errors import Problem
from ...core.base.text import one_line
from ...core.materials.extract import Extract, Heading
from ...core.materials.pages import (
    BY_OCR,
    DAMAGED,
    FAILED,
    NO_TEXT,
    Page,
    format_range,
    join_pages,
    parse_range,
)
from . import child, limits

_WARNINGS = {
    FAILED: "Could not be read: {}.",
    DAMAGED: "Damaged, so text may be missing: {}.",
    BY_OCR: "Read by OCR, which makes mistakes: {}.",
    NO_TEXT: "No text layer: {}.",
}


def read_pdf(
    data: bytes, head: Extract, source: str, selection: str, password: str, progress: child.Progress
) -> Extract:
    _check_whole(data, source)
    pages: list[Page] = []
    noted: dict[str, list[int]] = defaultdict(list)
    wanted: list[int] = []
    repaired = lacks_ocr = False
    size = 0

    def add(note: str, text: str) -> None:
        nonlocal size
        if (size := size + len(text)) > limits.TEXT_BYTES:
            raise Problem(f"{source} holds too much text to add at once. Choose a range of pages.")
        pages.append(Page(wanted[len(pages)], "\n".join(filter(None, (note, text)))))
        noted[note].append(pages[-1].number)
        progress(None, pages[-1])

    # A page that hangs or crashes costs its process, and a new one goes on after it.
    while not wanted or len(pages) < len(wanted):
        left = format_range(wanted[len(pages) :]) or selection
        arguments = (data, source, left, password, limits.OCR_SECONDS)
        opened = False
        try:
            with closing(child.stream(limits.PAGE_SECONDS, progress, _pages, *arguments)) as items:
                total, outline, repaired = next(items)
                opened = True
                if not wanted:
                    wanted = parse_range(selection, total)
                    chosen = format_range(wanted) if len(wanted) < total else ""
                    headings = tuple(Heading(*each) for each in outline)
                    head = replace(head, total=total, selection=chosen, outline=headings)
                    progress(head, None)
                for note, text, needs_ocr in items:
                    lacks_ocr |= needs_ocr
                    add(note, text)
        except child.Died as death:
            if not opened or len(noted[FAILED]) >= limits.FAILED_PAGES:
                raise Problem(f"{source} cannot be read: {death}. It may be damaged; get it again.") from None
            if len(pages) < len(wanted):
                add(FAILED, "")
    if all(page.text in (FAILED, DAMAGED) for page in pages):
        raise Problem(f"No page of {source} could be read. It may be damaged; get it again.")
    warnings = [warning.format(_listed(noted[note])) for note, warning in _WARNINGS.items() if noted[note]]
    if lacks_ocr:
        warnings.append("Install Tesseract to have scanned pages read by OCR.")
    if repaired:
        warnings.insert(0, "The file is damaged and was repaired for reading. Check that nothing is missing.")
    return replace(head, text=join_pages(pages), warnings=tuple(warnings))


def _pages(data: bytes, source: str, selection: str, password: str, ocr_seconds: float) -> Iterator[object]:
    child.allow(limits.START_SECONDS)  # loading MuPDF can take longer than a page may
    from .pdf_pages import read

    yield from read(data, source, selection, password, ocr_seconds)


def ocr_languages() -> list[str]:
    """The languages that scans are read in; none without Tesseract. It raises `child.Died` if MuPDF fails."""
    return list(child.stream(limits.START_SECONDS, lambda head, page: None, _languages))


def _languages() -> Iterator[str]:
    from .pdf_pages import tesseract

    if found := tesseract():
        yield from found[1].split("+")


def _check_whole(data: bytes, source: str) -> None:
    """It refuses a cut-off file, of which MuPDF would silently open a part or an earlier revision."""
    end = max(data.rfind(b"%%EOF"), data.rfind(b"startxref"))
    if end < 0 or re.compile(rb"\d\s+obj\b").search(data, end):
        raise Problem(f"{source} is cut short: its end is missing. Download or copy it again.")


def _listed(numbers: list[int]) -> str:
    if len(numbers) == 1:
        return f"page {numbers[0]}"
    return f"{len(numbers):,} pages ({one_line(format_range(numbers).replace(',', ', '), 60)})"
