"""This interprets paths and addresses as people type or paste them, and tells whether a file has changed
since it was read.
"""

import os
import re
import stat
from functools import lru_cache
from pathlib import Path
from typing import Literal
from urllib.parse import unquote, urlsplit

from ...core.base.errors import Problem
from ...core.base.files import path_of
from ...core.base.text import excerpt
from .limits import FILE_BYTES

_SCHEME = re.compile(
    r"[a-z][a-z0-9+.-]+://|(?:data|javascript|mailto|about|blob|view-source):", re.IGNORECASE
)
_QUOTES = ("''", '""', "‘’", "“”", "<>", "``")


def _unquoted(typed: str) -> str:
    text = typed.strip()
    if len(text) > 1 and text[0] + text[-1] in _QUOTES:
        return text[1:-1].replace("'\\''", "'")
    return text


def is_url(text: str) -> bool:
    return _unquoted(text).lower().startswith(("http://", "https://"))


def check_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        whole = parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        whole = False
    if not whole:
        raise Problem(f"'{excerpt(url.rpartition('@')[2], 80)}' is not a web address. Check it.")
    if "@" in parts.netloc:
        raise Problem(
            "An address with a user name or password is not fetched. Save the page, and add the file."
        )
    return url


def locate(typed: str) -> str:
    """An absolute path, or an http or https address."""
    text = _unquoted(typed)
    if not text or "\0" in text:
        raise Problem("That is no path. Name a file, or an address that starts with https://.")
    if is_url(text):
        return check_url(text.strip())
    if found := re.match(r"(?i)file:(?://(?:localhost)?)?(/(?!/).*)", text):
        spellings = [unquote(path, errors="surrogateescape") for path in (found[1].split("#")[0], found[1])]
    elif _SCHEME.match(text) and not os.path.lexists(text):
        raise Problem(
            f"Only http and https are fetched, not '{excerpt(text, 20)}'. Save it, and add the file."
        )
    else:
        # A name may really hold a quote or a backslash, so the spelling that exists wins.
        spellings = [re.sub(r"\\(\W)", r"\1", text), text, typed]
    if "\0" in spellings[0]:
        raise Problem("That is no path. Name a file, or an address that starts with https://.")
    # Path.expanduser raises for an unknown user.
    paths = [os.path.expanduser(each) for each in spellings]  # noqa: PTH111
    path = Path(next(filter(os.path.lexists, reversed(paths)), paths[0]))
    try:
        # `..` after a symbolic link cannot be resolved by looking at the text.
        return os.path.realpath(path) if ".." in path.parts else str(path.absolute())
    except OSError:
        raise Problem("The working folder is gone. Give the whole path.") from None


def has_changed(location: str, sha256: str) -> Literal["", "changed", "missing"]:
    """The result is also empty when it cannot be told, as for an address, stdin or an unreadable file."""
    path = Path(location)
    if not sha256 or not path.is_absolute():
        return ""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            return "missing"
        if status.st_size > FILE_BYTES:
            return "changed"
        stamp = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return "" if _digest(location, stamp) == sha256 else "changed"
    except (FileNotFoundError, NotADirectoryError):
        return "missing"
    except (OSError, ValueError):
        return ""


def open_without_waiting(path: str, flags: int) -> int:
    """An opener that cannot hang if a pipe has taken the file's place since it was looked at."""
    return os.open(path, flags | os.O_NONBLOCK | os.O_NOCTTY)


@lru_cache(maxsize=4096)
def _digest(path: str, stamp: tuple[int, ...]) -> str:
    import hashlib

    with open(path, "rb", opener=open_without_waiting) as file:
        regular = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
        return hashlib.file_digest(file, "sha256").hexdigest() if regular else ""


# In any other address a colon and a number are its own: a port, a time, a verse.
_FILE_ADDRESS = re.compile(r"[^/]+//[^/?#]+/[^?#]*\.\w+")


def with_range(typed: str) -> tuple[str, str]:
    """`report.pdf:2-5` as a location and its range, unless a file has that very name."""
    found = re.fullmatch(r"(.+):([\d, –-]+)", typed)
    if not found or (
        not _FILE_ADDRESS.fullmatch(found[1]) if is_url(typed) else path_of(locate(typed)).exists()
    ):
        return locate(typed), ""
    return locate(found[1]), found[2]


def names_a_source(pasted: str) -> bool:
    """Whether a paste is the path of a file or an address, and nothing else."""
    text = pasted.strip()
    if not text or "\n" in text or len(text) > 4000:
        return False
    try:
        return " " not in text if is_url(text) else path_of(with_range(text)[0]).is_file()
    except (Problem, OSError, ValueError):
        return False
