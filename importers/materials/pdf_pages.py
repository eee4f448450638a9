"""This opens a PDF with MuPDF and yields its pages. It runs only in a child process."""

import re
from collections.abc import Iterator
from typing import Any

import pymupdf

from ...core.base.errors import Problem
from ...core.base.text import excerpt, storable
from ...core.materials.extract import PasswordNeeded
from ...core.materials.pages import BY_OCR, DAMAGED, NO_TEXT, parse_range
from . import child, limits
from .pdf_fragments import fragments_of
from .pdf_paragraphs import reflow
from .pdf_scans import read_scan, tesseract

_STAMP_CHARACTERS = 80
# Of MuPDF's many warnings, those that mean lost content.
_LOSS = re.compile(r"zlib error|read error|content stream|encountered syntax errors|cannot load page")


def read(data: bytes, source: str, selection: str, password: str, ocr_seconds: float) -> Iterator[object]:
    """First the count of pages, the outline and whether it was repaired; then `_page` of each."""
    document = pymupdf.open(stream=data, filetype="pdf")
    if document.needs_pass and not document.authenticate(password):
        if password:
            raise PasswordNeeded(f"That is not the password of {source}. Try again.")
        raise PasswordNeeded(f"{source} is encrypted. Give its password.")
    total = document.page_count
    if not total:
        raise Problem(f"{source} has no pages. It may be damaged; get it again.")
    if total > 100 * limits.PAGES or len(wanted := parse_range(selection, total)) > limits.PAGES:
        raise Problem(f"{source} has {total:,} pages, and the limit is {limits.PAGES:,}. Choose a range.")
    yield total, _outline(document), bool(document.is_repaired)
    for number in wanted:
        yield _page(document, number, ocr_seconds)


def _outline(document: Any) -> list[tuple[int, str, int]]:
    try:
        entries = document.get_toc()
    except Exception:  # the pages are worth having without it
        return []
    return [
        (level, excerpt(storable(title), 200), page)
        for level, title, page in entries
        if title.strip() and 1 <= page <= document.page_count
    ]


def _page(document: Any, number: int, ocr_seconds: float) -> tuple[str, str, bool]:
    """A note to stand first, the text, and whether OCR is wanted but not installed."""
    pymupdf.TOOLS.mupdf_warnings()
    try:
        page = document[number - 1]
        text = reflow(fragments_of(page))
    except (pymupdf.mupdf.FzErrorBase, RuntimeError):
        return DAMAGED, "", False
    if _LOSS.search(pymupdf.TOOLS.mupdf_warnings()):
        return DAMAGED, text, False
    if text.count("\ufffd") > len(text) / 2:  # its fonts do not say which letters they draw
        text = ""
    elif text and not _is_stamped_scan(page, text):
        return "", text, False
    elif not page.get_image_info():
        return NO_TEXT, "", False
    if installed := tesseract():
        child.allow(ocr_seconds)
        if len(seen := read_scan(page, *installed)) > 2 * len(text):
            return BY_OCR, seen, False
    return "" if text else NO_TEXT, text, not installed


def _is_stamped_scan(page: Any, text: str) -> bool:
    """Scanners and archives put a line of real text on the picture of a page."""
    return len(text) < _STAMP_CHARACTERS and any(
        abs(pymupdf.Rect(image["bbox"])) > 0.8 * abs(page.rect) for image in page.get_image_info()
    )
