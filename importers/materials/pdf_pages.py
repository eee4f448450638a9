"""This opens a PDF with MuPDF and yields its pages. It runs only in a child process."""

import math
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

import pymupdf

from ...core.base.errors import Problem
from ...core.base.text import excerpt, storable
from ...core.materials.extract import PasswordNeeded
from ...core.materials.pages import BY_OCR, DAMAGED, NO_TEXT, parse_range
from . import child, limits
from .pdf_fragments import Fragment, fragments_of
from .pdf_paragraphs import reflow
from .pdf_pictures import PICTURE, is_scan, pictures_of

_UNKNOWN_LETTERS = re.compile("\ufffd{3,}(?: \ufffd+)*")  # fewer are their own mark, as in a formula
_SCANNED_WORDS = 3  # OCR finds fewer in specks and lines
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
        pictures = pictures_of(page)
        text = reflow(fragments_of(page, [(box, PICTURE) for box in pictures]))
    except (pymupdf.mupdf.FzErrorBase, RuntimeError):
        return DAMAGED, "", False
    if _LOSS.search(pymupdf.TOOLS.mupdf_warnings()):
        return DAMAGED, text, False
    typed = text.replace(PICTURE, "").strip()
    if typed.count("\ufffd") > len(typed) / 2:  # its fonts do not say which letters they draw
        text = ""
    elif typed:
        return _with_scans(page, text, pictures, ocr_seconds)
    elif not page.get_image_info():
        return NO_TEXT, "", False
    if installed := tesseract():
        child.allow(ocr_seconds)
        if seen := read_scan(page, *installed):
            return BY_OCR, seen, False
    return NO_TEXT, "", not installed


def _with_scans(page: Any, text: str, pictures: list[Any], ocr_seconds: float) -> tuple[str, str, bool]:
    """A page that has text of its own. A picture keeps its mark after OCR, since it may be a chart."""
    scans = [box for box in pictures if is_scan(page, box)]
    installed = tesseract() if scans else None
    note = ""
    if installed:
        child.allow(ocr_seconds)
        shown = []
        for box in pictures:
            seen = read_scan(page, *installed, box) if box in scans else ""
            if len(re.findall(r"\w{3,}", seen)) < _SCANNED_WORDS:
                shown.append((box, PICTURE))
            else:
                # Text that is stamped on the picture is read twice, which is better than not at all.
                shown.append((box, f"[Not read: a picture, but for these words]\n{seen}"))
                note = BY_OCR
        text = reflow(fragments_of(page, shown))
    return (
        note,
        _UNKNOWN_LETTERS.sub("[Not read: text in an unknown font]", text),
        bool(scans) and not installed,
    )


_DPI = 300
_PIXELS = 20_000_000
_LANGUAGES = 3
_SKETCH = 600  # pixels across, to look for columns in
_GUTTERS = (7, 4)  # half their width in those pixels; the wide first, since a title's spaces are not as wide
_INK = bytes(shade < 190 for shade in range(256))


@cache
def tesseract() -> tuple[str, str] | None:
    """The folder of its languages, and those to read with."""
    try:
        folder = str(pymupdf.get_tessdata())
    except RuntimeError:
        return None
    installed = {path.stem for path in Path(folder).glob("*.traineddata")} - {"osd", "equ"}
    languages = sorted(installed, key=lambda each: (each != "eng", each))
    if len(languages) > _LANGUAGES:  # some packages bring all, and each costs time
        languages = languages[:1]
    return (folder, "+".join(languages)) if languages else None


def read_scan(page: Any, folder: str, languages: str, box: Any = None) -> str:
    dpi = max(1, min(_DPI, int(72 * math.sqrt(_PIXELS / max(1, abs(page.rect))))))
    parts = [part if box is None else part & (box * page.rotation_matrix) for part in _parts(page)]
    pictures = (page.get_pixmap(dpi=dpi, clip=part) for part in parts if min(part.width, part.height) > 2)
    read = (pymupdf.open(stream=picture.pdfocr_tobytes(False, languages, folder)) for picture in pictures)
    return "\n\n".join(filter(None, (reflow([*map(_evened, fragments_of(each[0]))]) for each in read)))


def _parts(page: Any) -> list[Any]:
    """The page, cut at the gutter between two columns, since Tesseract is run to read straight across."""
    width, height = page.rect.width, page.rect.height
    if not 0 < height < 3 * width:
        return [page.rect]
    zoom = _SKETCH / width
    sketch = page.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom), colorspace=pymupdf.csGRAY)
    ink = sketch.samples.translate(_INK)
    rows = [ink[start : start + sketch.stride] for start in range(0, len(ink), sketch.stride)]
    gutters = next(filter(None, (_gutters(rows, half) for half in _GUTTERS)), None)
    if not gutters:
        return [page.rect]
    _, _, x, top, bottom = max(gutters)
    # The cuts across must not go through a line of text.
    blank = [y for y in range(top, bottom) if 1 not in rows[y][_SKETCH // 20 : -_SKETCH // 20]] or [
        top,
        bottom,
    ]
    top, bottom = (blank[0] if top else 0), (blank[-1] if bottom < len(rows) else bottom)
    boxes = (
        (0, 0, _SKETCH, top),
        (0, top, x, bottom),
        (x, top, _SKETCH, bottom),
        (0, bottom, _SKETCH, len(rows)),
    )
    return [pymupdf.Rect(box) / zoom for box in boxes if box[3] - box[1] > 1]


def _gutters(rows: list[bytes], half: int) -> list[tuple[int, int, int, int, int]]:
    """For each: its height, the rows with ink beside it, and its middle, top and bottom."""
    found = []
    for x in range(_SKETCH * 2 // 5, _SKETCH * 3 // 5):
        crossed = bytes(1 in row[x - half : x + half] for row in rows)
        for clear in re.finditer(b"\0{%d,}" % (len(rows) // 5), crossed):
            band = rows[clear.start() : clear.end()]
            # Columns run up to their gutter on both sides, and the cells of a table do not.
            beside = min(sum(1 in row[left : left + 30] for row in band) for left in (x - 30, x))
            if beside > 0.12 * len(band):
                found.append((len(band), beside, x, *clear.span()))
    return found


def _evened(fragments: list[Fragment]) -> list[Fragment]:
    """Tesseract guesses a size for each line, and a change of size would end a paragraph."""
    usual = median(each.size for each in fragments)
    return [each._replace(size=usual) if 0.7 < each.size / usual < 1.35 else each for each in fragments]
