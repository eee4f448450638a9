"""This module reads files however people saved them, and writes files so that a crash loses nothing."""

import errno
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import Problem
from .text import excerpt

MEGABYTE = 1024 * 1024


def plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _unreadable(path: Path, error: OSError) -> Problem:
    return Problem(f"Cannot read {path}: {error.strerror}. Check the path.")


def read_data(path: Path, limit: int) -> bytes:
    """The bytes of a file that has at most `limit` of them."""
    try:
        with path.open("rb") as file:
            too_big = os.fstat(file.fileno()).st_size > limit
            data = b"" if too_big else file.read(limit + 1)
    except OSError as error:
        raise _unreadable(path, error) from None
    if too_big or len(data) > limit:
        raise Problem(f"{path} is over the limit of {limit // MEGABYTE} MB for this kind of file.")
    return data


def read_text(path: Path, limit: int) -> str:
    """The text of one of our own files, which may be in any form of Unicode.

    A legacy encoding is refused, since a wrong guess would be written back over the user's words.
    """
    import json

    data = read_data(path, limit)
    try:
        return plain_line_ends(data.decode(json.detect_encoding(data)))
    except UnicodeDecodeError as error:
        raise Problem(f"{path} is not Unicode text (byte {error.start:,}). Save it as UTF-8.") from None


def toml_text(path: Path) -> str:
    """A setting that was copied from a web page often has no-break spaces before and around its `=`."""
    setting = r"(?m)^[ \t\xa0]*[\w.-]+[ \t\xa0]*=[ \t\xa0]*"
    return re.sub(setting, lambda found: found[0].replace("\xa0", " "), read_text(path, MEGABYTE))


def read_toml(path: Path) -> dict[str, Any]:
    """A TOML file's table; empty if there is no such file."""
    try:
        path.stat()
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise _unreadable(path, error) from None
    import tomllib

    try:
        return tomllib.loads(toml_text(path))
    except ValueError as error:  # a syntax error, or a number with thousands of digits
        raise Problem(f"{path} is not valid TOML: {excerpt(error, 200)}. Mend that line.") from None
    except RecursionError:
        raise Problem(f"{path} is nested too deeply. Flatten it.") from None


def make_private_folder(folder: Path) -> None:
    for parent in reversed((folder, *folder.parents)):
        if not parent.is_dir():
            parent.mkdir(mode=0o700, exist_ok=True)


def write_text(path: Path, text: str) -> None:
    """Replace a file atomically. A new file is 0600; a symlink or a pipe is written through."""
    import tempfile

    try:
        if path.exists() and not path.is_file():
            path.write_bytes(text.encode())
            return
        target = Path(os.path.realpath(path))
        make_private_folder(target.parent)
        handle, name = tempfile.mkstemp(dir=target.parent, prefix=".tdag-")
        temporary = Path(name)
        try:
            with os.fdopen(handle, "wb") as file:
                if target.exists():
                    os.fchmod(handle, stat.S_IMODE(target.stat().st_mode))
                file.write(text.encode())
                file.flush()
                os.fsync(handle)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
        flush(target.parent)
    except OSError as error:
        remedy = "Make room" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Choose another place"
        raise Problem(f"Cannot write {path}: {error.strerror}. {remedy}.") from None


def flush(path: Path) -> None:
    """Put a file, or a folder's list of names, on the disk."""
    try:
        handle = os.open(path, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
    except OSError:
        if not path.is_dir():  # some file systems cannot do it for a folder
            raise


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """One holder at a time, among processes and threads. The file is only a lock."""
    import fcntl

    try:
        make_private_folder(path.parent)
        lock = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)  # NFS locks only a file that is open for writing
    except OSError as error:
        raise Problem(f"Cannot write in {path.parent}: {error.strerror}. Check its permissions.") from None
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
    finally:
        os.close(lock)


def path_of(typed: str) -> Path:
    """A typed or pasted path, which may be quoted."""
    if len(typed) > 1 and typed[0] == typed[-1] and typed[0] in "'\"":
        typed = typed[1:-1]
    try:
        return Path(typed).expanduser()
    except RuntimeError:
        raise Problem(f"There is no home folder for {typed.partition('/')[0]}. Give the full path.") from None
