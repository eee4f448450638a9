"""This module recognises a web page or a paper, however its address is written."""

import re
import sqlite3

from ..base.errors import Problem
from .index import fold
from .trail import ALWAYS, ends_name, is_letter, name_before, occurrences

_ARXIV = (
    r"(?i)(?:arxiv:\s*|(?:[\w.]+\.)?arxiv\.org/(?:abs|pdf|html|format|src|e-print)/|doi\.org/10\.48550/arxiv\.)"
    r"(\d{4}\.\d{4,5}|[a-z.-]+/\d{7})(?:v\d+)?(?:\.pdf)?(?:[/?].*)?"
)


def canonical(address: str) -> str:
    """`arxiv:ID` for a paper; otherwise without the scheme, `www.`, the fragment and a last slash."""
    host, slash, rest = address.strip().split("://", 1)[-1].partition("#")[0].partition("/")
    plain = (host.lower().removeprefix("www.") + slash + rest).rstrip("/")
    paper = re.fullmatch(_ARXIV, plain) if "arxiv" in plain.lower() else None
    return f"arxiv:{paper[1].lower()}" if paper else plain


class Address:
    def __init__(self, index: sqlite3.Connection, address: str) -> None:
        self.name = canonical(address)
        self._is_paper = self.name.startswith("arxiv:")
        self._written = fold(self.name.removeprefix("arxiv:")).decode()
        if not self._written:
            raise Problem("The address is empty. Give a URL, or arxiv:ID.")
        self.needles = [self._written.encode()]
        self.files = {
            row: ALWAYS
            for row, path in index.execute("SELECT row, path FROM files WHERE path >= '0'")  # not under /
            if self._written in path.casefold() and canonical(path) == self.name
        }

    def named_in(self, text: bytes, time: str, cwd: str, project: str) -> bool:
        words = text.decode()
        fits = self._is_this_paper if self._is_paper else self._is_this_page
        return any(fits(words, at, at + len(self._written)) for at in occurrences(words, self._written))

    def _is_this_paper(self, words: str, start: int, end: int) -> bool:
        return not (is_letter(words[start - 1 : start]) or words[end : end + 1].isdigit())

    def _is_this_page(self, words: str, start: int, end: int) -> bool:
        has_query = words.startswith(("?", "&", "/?"), end) and is_letter(
            words[end : end + 3].lstrip("/?&")[:1]
        )
        before = name_before(words, start).removesuffix("www.")
        return before in ("", "//") and ends_name(words, end) and not has_query
