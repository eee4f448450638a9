"""An extract holds what was read from a file or a web page, before it is put on a canvas."""

from typing import Literal

from msgspec import Struct

from ..base.errors import Problem

PDF = "application/pdf"
AS_PAGE = "page"  # in place of a range, it takes the main text of an HTML file, as of a web page
ALL_LINES = "1-"


def names_html(name: str) -> bool:
    return name.lower().removesuffix(".gz").endswith((".html", ".htm", ".xhtml"))


def kept_exact(location: str, selection: str) -> str:
    """Returns the range with which a local HTML file that is source cannot be taken for a saved page."""
    return ALL_LINES if not selection and location.startswith("/") and names_html(location) else selection


class PasswordNeeded(Problem):
    """The document is encrypted, and the password was missing or wrong."""


class Heading(Struct, frozen=True, array_like=True):
    level: int  # from 1
    title: str
    page: int


class Extract(Struct, frozen=True):
    kind: Literal["pdf", "text", "markdown", "web", "image"]  # `web` is a fetched page's main text
    name: str
    mime: str
    text: str = ""  # for a PDF, as `join_pages` writes it
    location: str = ""  # an absolute path or a URL; empty for stdin
    sha256: str = ""  # of the bytes that were read
    selection: str = ""  # the pages or lines that were asked for; empty for all
    total: int = 0  # pages or lines in the whole
    outline: tuple[Heading, ...] = ()  # a PDF's own
    image: str = ""  # base64
    pixels: tuple[int, int] = (0, 0)
    warnings: tuple[str, ...] = ()
