"""This changes several of the user's files together.

Apart from the edited text, each file stays as it was.
"""

import codecs
import json
import os
import re
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...core.base.errors import Problem
from ...core.base.files import MEGABYTE, make_private_folder

_LIMIT = 10 * MEGABYTE
# Bytes that are not Unicode are carried along unread, so that they are written back as they were.
_KEEP = "surrogateescape"


class UserFile(NamedTuple):
    path: Path
    text: str | None  # line ends as they are; None if there is no such file
    mark: bytes = b""
    encoding: str = "utf-8"
    private: bool = False  # if it has to be made

    @property
    def newline(self) -> str:
        text = self.text or ""
        return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"

    @property
    def is_unicode(self) -> bool:
        return not re.search("[\udc80-\udcff]", self.text or "")

    @property
    def target(self) -> Path:
        return Path(os.path.realpath(self.path))

    def broken(self, cause: str) -> Problem:
        return Problem(f"{self.path} {cause}. Nothing was changed: mend it, and run this again.")


def read(path: Path, private: bool = False) -> UserFile:
    file = UserFile(path, None, private=private)
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode) or status.st_size > _LIMIT:
            raise file.broken(f"is not a text file of at most {_LIMIT // MEGABYTE} MB")
        data = path.read_bytes()
    except FileNotFoundError:
        return file
    except OSError as error:
        raise file.broken(f"cannot be read: {error.strerror}") from None
    encoding: str = json.detect_encoding(data)
    mark = b""
    # Python would write a byte order mark in this machine's order, and not in the file's.
    if data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
        encoding += "-be"
        mark = "\ufeff".encode(encoding)
    with suppress(UnicodeDecodeError):
        if "\0" not in (text := data.removeprefix(mark).decode(encoding, _KEEP)):
            return file._replace(text=text, mark=mark, encoding=encoding)
    raise file.broken("is not readable text")


def write_all(changes: Sequence[tuple[UserFile, str | None]]) -> None:
    """Give each file its new text, or delete it for None. If one fails, the others are put back."""
    written: list[UserFile] = []
    for file, text in changes:
        try:
            _write(file, text)
        except (OSError, UnicodeEncodeError) as error:
            for earlier in written:
                with suppress(OSError):
                    _write(earlier, earlier.text)
            cause = error.strerror if isinstance(error, OSError) else "its encoding cannot hold the new text"
            raise file.broken(f"cannot be written: {cause}") from None
        written.append(file)


def _write(file: UserFile, text: str | None) -> None:
    target = file.target
    if text is None:
        target.unlink()
        return
    data = file.mark + text.encode(file.encoding, "strict" if file.is_unicode else _KEEP)
    status = target.stat() if target.exists() else None
    if status:
        target.open("ab").close()  # a rename would go past a file that is read-only
        if status.st_nlink > 1 or status.st_uid != os.geteuid():  # which a rename would not keep
            target.write_bytes(data)
            return
    make_private_folder(target.parent)
    temporary = target.with_name(f".tdag-{os.urandom(6).hex()}")
    mode = 0o600 if file.private or status else 0o666
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        if status:
            temporary.chmod(stat.S_IMODE(status.st_mode))
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
