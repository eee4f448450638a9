"""This refuses a workbook, slides or a book by its own name, and says how to export it."""

import zipfile
import zlib
from contextlib import suppress
from pathlib import PurePath

from ...core.base.errors import Problem

_SHEETS = "Save each sheet as CSV, and add that."
_SLIDES = "Export the slides as a PDF, and add that."
_BOOK = "Convert it to a PDF or text, as Calibre does, and add that."
_TEXT = "Export it as .docx or as a PDF, and add that."

_EXCEL = f"an Excel workbook. {_SHEETS}"
_POWERPOINT = f"a PowerPoint presentation. {_SLIDES}"
_EPUB = f"an EPUB book. {_BOOK}"
_FOLDERS = {"xl/": _EXCEL, "ppt/": _POWERPOINT, "META-INF/container.xml": _EPUB}
_TYPES = {
    b"opendocument.spreadsheet": f"an OpenDocument workbook. {_SHEETS}",
    b"opendocument.presentation": f"an OpenDocument presentation. {_SLIDES}",
    b"opendocument.text": f"an OpenDocument text. {_TEXT}",
    b"epub": _EPUB,
}
_STREAMS = {"PowerPoint Document": _POWERPOINT, "Workbook": _EXCEL}
_SUFFIXES = {
    **dict.fromkeys((".xls", ".xlsx", ".xlsm", ".xlsb"), _EXCEL),
    **dict.fromkeys((".ppt", ".pptx", ".pps", ".ppsx"), _POWERPOINT),
    ".epub": _EPUB,
    ".numbers": f"a Numbers workbook. {_SHEETS}",
    ".key": f"a Keynote presentation. {_SLIDES}",
    ".pages": f"a Pages document. {_TEXT}",
}


def refused_archive(archive: zipfile.ZipFile, name: str, source: str) -> Problem:
    names, declared = archive.namelist(), b""
    if "mimetype" in names:
        with suppress(RuntimeError, zlib.error), archive.open("mimetype") as part:
            declared = part.read(100)
    found = [what for kind, what in _TYPES.items() if kind in declared]
    found += [what for start, what in _FOLDERS.items() if any(each.startswith(start) for each in names)]
    other = "an archive, not a Word document. Unpack it, or export it as a PDF or text."
    return Problem(f"{source} is {found[0] if found else _by_suffix(name) or other}")


def refused_office_file(data: bytes, name: str, source: str) -> Problem:
    """An old Word document can hold a workbook, so its own stream is looked for first."""
    what = "an old or encrypted Office file. Save it as .docx without a password, or as a PDF."
    if "WordDocument".encode("utf-16-le") not in data:
        found = (each for stream, each in _STREAMS.items() if f"{stream}\0".encode("utf-16-le") in data)
        what = next(found, what)
    return Problem(f"{source} is {_by_suffix(name) or what}")


def refused_book(source: str) -> Problem:
    return Problem(f"{source} is a Kindle or DjVu book. {_BOOK}")


def _by_suffix(name: str) -> str:
    return _SUFFIXES.get(PurePath(name).suffix.lower(), "")
