"""This reads a path, an address or bytes into an `Extract`.

It blocks, so the workspace calls it in a thread.
"""

import hashlib
import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from msgspec.structs import replace

from ...core.base.errors import Problem
from ...core.base.text import excerpt, storable
from ...core.materials.extract import ALL_LINES, AS_PAGE, PDF, Extract, names_html
from ...core.materials.pages import Page
from . import child, limits
from .child import Progress as Progress
from .documents import BlankPage, is_web_page, read_html, read_notebook, read_word, text_of, with_lines
from .formats import HEAD_BYTES, check_size, format_of, gunzip, read_image
from .locations import is_url, locate, open_without_waiting
from .marks import counted
from .other_formats import refused_book, refused_office_file
from .pdf import read_pdf
from .saved_pages import is_saved_page

_MARKDOWN_NAME = re.compile(r"(?i)\.(?:md|markdown|mdown|mkd|mdx)(?:\.gz)?$")
_NOTEBOOK_NAME = re.compile(r"(?i)\.ipynb(?:\.gz)?$")


class _Served(NamedTuple):
    """A server says this of what it sends. For a file, both are empty."""

    content_type: str = ""
    charset: str = ""


def nothing(head: Extract | None, page: Page | None) -> None:
    """The `Progress` of a caller that only waits."""


def read_material(
    location: str, selection: str = "", password: str = "", progress: Progress = nothing
) -> Extract:
    """`progress` gets a PDF's head, then each of its pages, and (None, None) during any wait.

    Whatever it raises stops the work.
    """
    location = locate(location)
    if is_url(location):
        data, served = _download(location, progress)
        parts = urlsplit(location)
        name = unquote(parts.path.rstrip("/").rpartition("/")[2]) or parts.netloc
        return _read(data, excerpt(name, 200), location, served, selection, password, progress)
    if storable(location) != location:
        raise Problem(
            f"The path {excerpt(location, 200)} is not UTF-8. Rename it, or send the file to stdin."
        )
    path = Path(location)
    return _read(_file(path), path.name, location, _Served(), selection, password, progress)


def read_bytes(
    data: bytes, name: str, selection: str = "", password: str = "", progress: Progress = nothing
) -> Extract:
    return _read(data, name, "", _Served(), selection, password, progress)


def _file(path: Path) -> bytes:
    shown = excerpt(path, 200)
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise Problem(f"{shown} is a folder. Name a file in it.")
        if not stat.S_ISREG(status.st_mode):
            raise Problem(f"{shown} is a pipe or a device. Save its output to a file, or send it to stdin.")
        with open(path, "rb", opener=open_without_waiting) as file:
            head = file.read(HEAD_BYTES) or b""
            check_size(head, os.fstat(file.fileno()).st_size, excerpt(path.name, 80))
            file.seek(0)
            return file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise Problem(f"Cannot read {shown}: {error.strerror}. Check the path.") from None


def _response(url: str, silence: float) -> Iterator[tuple[bytes, str, str, str]]:
    from .download import download

    yield download(url, silence)


def _download(url: str, progress: Progress) -> tuple[bytes, _Served]:
    host = excerpt(urlsplit(url).hostname, 80)
    try:
        data, content_type, charset, packing = child.result(
            limits.FETCH_SECONDS, progress, _response, url, limits.SILENCE_SECONDS
        )
    except child.Died as death:
        raise Problem(
            f"Cannot fetch from {host}: {death}. Save it from a browser, and add the file."
        ) from None
    if packing in ("br", "zstd", "deflate", "compress"):
        raise Problem(
            f"{host} packed the page as {packing} unasked. Save it from a browser, and add the file."
        )
    packed = "gzip" in packing and format_of(data) == "gzip"
    return gunzip(data, f"The page from {host}", progress) if packed else data, _Served(content_type, charset)


def _read(
    data: bytes, name: str, location: str, served: _Served, selection: str, password: str, progress: Progress
) -> Extract:
    source = excerpt(name, 80)
    check_size(data, len(data), source)
    head = Extract(
        "text", storable(name), "text/plain", location=location, sha256=hashlib.sha256(data).hexdigest()
    )
    if format_of(data) == "gzip":
        data = gunzip(data, source, progress)
    found = format_of(data)
    if found == "office":
        raise refused_office_file(data, name, source)
    if found == "book":
        raise refused_book(source)
    if found == "pdf":
        pdf = read_pdf(data, replace(head, kind="pdf", mime=PDF), source, selection, password, progress)
        return _with_count(pdf, source)
    if found in ("image", "zip"):
        _refuse_range(selection, source)
        if found == "image":
            return read_image(data, head, source)
        return _with_count(read_word(data, head, source, progress), source)
    text, warnings = text_of(data, source, served.charset)
    head = replace(head, warnings=warnings)
    as_page = selection.strip().lower() == AS_PAGE
    if as_page or (is_url(location) and is_web_page(text, served.content_type)):
        _refuse_range("" if as_page else selection, source)
        return _with_count(read_html(text, head, source, is_url(location), progress), source)
    # Whoever asks for lines means those of the file itself.
    if not selection.strip():
        if found == "notebook" or _NOTEBOOK_NAME.search(name):
            if notebook := read_notebook(text, head, source, progress):
                return _with_count(notebook, source)
            warning = f"{source} is not a whole notebook, so it is added as plain text."
            head = replace(head, warnings=(*warnings, warning))
        elif names_html(name) and not is_url(location) and is_saved_page(text, location):
            warning = f"{source} was read as a saved page. For its HTML, add it with the lines {ALL_LINES}."
            # A page that shows nothing without its scripts is worth more as source.
            with suppress(BlankPage):
                page = read_html(text, replace(head, warnings=(*warnings, warning)), source, False, progress)
                return _with_count(page, source)
    if found == "notebook" and len(data) > limits.TEXT_BYTES:
        raise limits.too_large(source, limits.TEXT_BYTES)
    if _MARKDOWN_NAME.search(name) or served.content_type.startswith("text/markdown"):
        head = replace(head, kind="markdown", mime="text/markdown")
    return with_lines(head, text, selection)


def _with_count(extract: Extract, source: str) -> Extract:
    """Exact text is not counted, since a mark in it is only quoted."""
    return replace(extract, warnings=(*extract.warnings, *counted(extract.text, source)))


def _refuse_range(selection: str, source: str) -> None:
    if selection.strip():
        raise Problem(f"{source} has no pages or lines to choose from. Add it without a range.")
