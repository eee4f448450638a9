"""This reads plain text into an `Extract`, and HTML, Word documents and notebooks as Markdown."""

import io
import re
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, AnyStr

from msgspec.structs import replace

from ...core.base.errors import Problem
from ...core.base.text import excerpt
from ...core.materials.extract import AS_PAGE, Extract
from ...core.materials.pages import format_range, parse_range
from ..decoding import Decoded, decode
from . import child, limits
from .marks import without_marks

_SNIFF = 4096
_HTML_START = re.compile(r"(?is)(?:\s|<\?xml.*?>|<!--.*?-->)*+<(?:!doctype\s+html|html|head|body|title)[\s>]")


class BlankPage(Problem):
    """The page shows no text without its scripts."""


def is_web_page(text: str, served_as: str) -> bool:
    """It judges what a server sent.

    A fragment could be Markdown, so it counts only if the server says HTML.
    """
    if served_as.lower().startswith(("text/html", "application/xhtml")):
        return bool(_HTML_START.match(text[:_SNIFF]) or re.search(r"</\w+>|<(?:p|br)\b", text, re.IGNORECASE))
    # Source that is served as plain text, as a repository's raw files are, is source.
    return not served_as.lower().startswith("text/plain") and bool(_HTML_START.match(text[:_SNIFF]))


def read_html(page: str, head: Extract, source: str, fetched: bool, progress: child.Progress) -> Extract:
    title, text = _convert(_web_page, page, source, progress)
    if not without_marks(text).strip():
        raise BlankPage(f"{source} shows no text without its scripts. Print it to a PDF, and add that.")
    title = excerpt(title, 200) or excerpt(head.name, 200)
    first, _, rest = text.partition("\n")
    heading = " ".join(first.lstrip("#").split()).casefold()
    # A title is often the first heading, with or without the name of the site.
    if first.startswith("#") and re.match(rf"{re.escape(heading)}(?:$| [|·:–—-] )", title.casefold()):
        text = rest.lstrip("\n")
    text = f"# {title}\n\n{text}".rstrip()
    return _as_markdown(
        replace(head, kind="web", name=title)
        if fetched
        else replace(head, kind="markdown", selection=AS_PAGE),
        text,
    )


def read_word(data: bytes, head: Extract, source: str, progress: child.Progress) -> Extract:
    import zipfile

    from .other_formats import refused_archive

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            parts = archive.infolist()
            if not any(part.filename.startswith(("word/", "word\\")) for part in parts):
                raise refused_archive(archive, head.name, source)
    except (zipfile.BadZipFile, ValueError, NotImplementedError, EOFError):
        raise Problem(f"{source} is cut short or damaged, and cannot be unpacked. Get it again.") from None
    # zipfile gives no more than a part's stated size.
    size = sum(part.file_size for part in parts if not part.filename.startswith(limits.WORD_UNREAD))
    if size > limits.WORD_XML_BYTES:
        raise limits.too_large(f"{source}, unpacked,", limits.WORD_XML_BYTES)
    text, tracked = _convert(_word_document, data, source, progress)
    if not without_marks(text).strip():
        raise Problem(f"{source} holds no text. If it holds scans, export it as a PDF and add that.")
    warnings = (f"{source} has tracked changes, and is read as if all were accepted.",) if tracked else ()
    return _as_markdown(replace(head, kind="markdown", warnings=warnings), text)


def read_notebook(content: str, head: Extract, source: str, progress: child.Progress) -> Extract | None:
    """It returns None for a text that is no notebook."""
    text = _convert(_notebook, content, source, progress)
    if text == "":
        raise Problem(f"{source} has only empty cells. There is nothing to add.")
    return None if text is None else _as_markdown(replace(head, kind="markdown"), text)


def _web_page(page: str) -> Iterator[tuple[str, str]]:
    from .web_pages import web_page

    yield web_page(page)


def _word_document(data: bytes) -> Iterator[tuple[str, bool]]:
    from .word import word_document

    yield word_document(data)


def _notebook(text: str) -> Iterator[str | None]:
    from .notebooks import notebook

    yield notebook(text)


def _convert(
    job: Callable[[AnyStr], Iterator[object]], content: AnyStr, source: str, progress: child.Progress
) -> Any:
    try:
        return child.result(limits.CONVERT_SECONDS, progress, job, content)
    except child.Died as death:
        raise Problem(
            f"{source} cannot be read: {death}. Save it as a PDF or as text, and add that."
        ) from None


def _as_markdown(head: Extract, text: str) -> Extract:
    if len(text) > limits.TEXT_BYTES:
        raise limits.too_large(f"The text of {excerpt(head.name, 80)}", limits.TEXT_BYTES)
    return replace(head, mime="text/markdown", text=text, total=text.count("\n") + 1)


def text_of(data: bytes, source: str, charset: str) -> Decoded:
    binary = Problem(
        f"{source} is a binary file, or text that is damaged. "
        "Add a PDF, text, HTML, a .docx, or a PNG, JPEG, GIF or WebP."
    )
    try:
        text, warnings = decode(data, source, charset)
    except Problem:
        raise binary from None
    # A log gets a few zero bytes when its writer is killed. A binary file has many, and may be valid UTF-8.
    if text.count("\0") > max(1, len(text) / 1000):
        raise binary
    if not text.strip():
        raise Problem(f"{source} is empty. There is nothing to add.")
    return Decoded(text.replace("\0", "␀"), warnings)


def with_lines(head: Extract, text: str, selection: str) -> Extract:
    total = text.count("\n") + (0 if text.endswith("\n") else 1)
    numbers = parse_range(selection, total, "line") if selection.strip() else []
    if len(numbers) in (0, total):
        return replace(head, text=text, total=total)
    lines, chosen = text.split("\n"), set(numbers)
    parts: list[str] = []
    for kept, run in groupby(range(numbers[0], numbers[-1] + 1), chosen.__contains__):
        span = list(run)
        if kept:
            parts += lines[span[0] - 1 : span[-1]]
        elif len(span) == 1:
            parts.append(f"[… line {span[0]} left out …]")
        else:
            parts.append(f"[… lines {format_range(span)} left out …]")
    return replace(head, text="\n".join(parts), total=total, selection=format_range(numbers))
