"""A backup is a zip with a manifest, laid out as a TDAG_HOME, and this module defines and checks that form.

Only what is named here is backed up or replaced, so keys and downloaded models never are.
"""

import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import IO, Annotated

import msgspec

from ..base.errors import Problem, TooNew
from ..base.files import MEGABYTE
from ..base.paths import Paths
from ..base.text import excerpt, visible
from ..history import index, side_files

FORMAT, VERSION = "thoughtdag backup", 1
MANIFEST = "manifest.json"
HOLDS = "It holds your canvases and your agents' history unmasked, with any secret in them. Keep it private."
LEFT_OUT = "The keys of connected models, and downloaded models, are not in a backup."

STORE, LEDGER, CONNECTIONS = "canvases.sqlite3", "memory/topics.sqlite3", "models.toml"
DATABASES = (LEDGER, STORE, index.FILE)
IN_CONFIG = ("config.toml", CONNECTIONS, "roles.toml", "themes")
IN_DATA = ("memory", "windows.json", side_files.FORGOTTEN, STORE, index.FILE)
FOLDERS = ("themes", "memory")
SIDECARS = ("-wal", "-shm", "-journal")

FILE_LIMIT = 20_000
DOCUMENT_LIMIT = 64 * MEGABYTE
DATABASE_LIMIT = 256 * 1024 * MEGABYTE
_MANIFEST_LIMIT = 16 * MEGABYTE
_DEEPEST = 8

Tick = Callable[[], object]  # is called now and then, and may raise to stop the work


class Member(msgspec.Struct):
    size: Annotated[int, msgspec.Meta(ge=0)]
    sha256: str


class _Head(msgspec.Struct):
    format: str
    version: int


class Manifest(_Head):
    created: str
    program: str
    files: dict[str, Member]


def place_of(paths: Paths, name: str) -> Path:
    return (paths.config if name.partition("/")[0] in IN_CONFIG else paths.data) / name


def size_limit(name: str) -> int:
    return DATABASE_LIMIT if name in DATABASES else DOCUMENT_LIMIT


def is_member(name: str) -> bool:
    """Whether a backup may hold a file of this name. None of them leads out of its folder."""
    top, *rest = name.split("/")
    return (
        top in IN_CONFIG + IN_DATA
        and bool(rest) == (top in FOLDERS)
        and len(rest) <= _DEEPEST
        and visible(name) == name
        and not name.endswith(SIDECARS)
        and all(re.fullmatch(r"[^.\\\t\n][^\\\t\n]*", part) and len(part.encode()) <= 255 for part in rest)
    )


def pour(source: IO[bytes], target: IO[bytes], limit: int, tick: Tick) -> Member:
    """Copies a stream, and stops one byte past `limit` so that the caller can tell it was too long."""
    digest, size = sha256(), 0
    while chunk := source.read(min(MEGABYTE, limit + 1 - size)):
        tick()
        digest.update(chunk)
        target.write(chunk)
        size += len(chunk)
    return Member(size, digest.hexdigest())


def damaged(file: Path, cause: object) -> Problem:
    return Problem(f"{file} is damaged: {excerpt(cause, 300)}. Nothing was changed; use another backup.")


@contextmanager
def opened(file: Path) -> Iterator[tuple[zipfile.ZipFile, Manifest]]:
    """A backup whose manifest, names and sizes are in order."""
    try:
        if file.exists() and not file.is_file():
            raise _foreign(file)
        with file.open("rb") as handle:
            start = handle.read(64)
        archive = zipfile.ZipFile(file)
    except OSError as error:
        raise Problem(f"Cannot read {file}: {error.strerror}. Check the path.") from None
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        is_ours = start.startswith(b"PK") and start[30:].startswith(
            tuple(map(str.encode, IN_CONFIG + IN_DATA))
        )
        raise damaged(file, "it is cut short") if is_ours else _foreign(file) from None
    with archive:
        try:
            yield archive, _manifest(archive, file)
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError) as error:
            raise damaged(file, str(error) or "it is cut short") from None


def _foreign(file: Path) -> Problem:
    return Problem(
        f"{file} is not a file that `thoughtdag backup` wrote. For a canvas file, use `thoughtdag import`."
    )


def _manifest(archive: zipfile.ZipFile, file: Path) -> Manifest:
    infos = [info for info in archive.infolist() if not info.is_dir()]
    names = {info.filename for info in infos}
    if MANIFEST not in names:
        raise _foreign(file)
    for info in infos:
        packing = info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if info.flag_bits & 1 or not packing or info.header_offset < 0:
            raise damaged(file, f"{info.filename} is encrypted, or packed in a way that we do not read")
    with archive.open(MANIFEST) as source:
        text = source.read(_MANIFEST_LIMIT)
    try:
        # The version comes first, because a newer backup would otherwise be called damaged.
        head = msgspec.json.decode(text, type=_Head)
    except (msgspec.DecodeError, RecursionError):
        raise _foreign(file) from None
    if head.format != FORMAT:
        raise _foreign(file)
    if head.version > VERSION:
        raise TooNew(file, head.version)
    try:
        manifest = msgspec.json.decode(text, type=Manifest)
    except msgspec.DecodeError as error:
        raise damaged(file, f"its manifest is malformed ({error})") from None
    if len(names) < len(infos):
        raise damaged(file, "it holds two files of one name")
    if len(manifest.files) > FILE_LIMIT:
        raise damaged(file, f"it holds more than the limit of {FILE_LIMIT:,} files")
    for name in sorted((names | manifest.files.keys()) - {MANIFEST}):
        if not is_member(name):
            raise damaged(file, f"'{name}' is not a name that a backup may hold")
        if name not in names or name not in manifest.files:
            raise damaged(file, f"{name} is {'not in its manifest' if name in names else 'missing'}")
        if max(size := manifest.files[name].size, archive.getinfo(name).file_size) > size_limit(name):
            raise damaged(file, f"{name} is over the limit of {size_limit(name) // MEGABYTE:,} MB")
        if archive.getinfo(name).file_size != size:
            raise damaged(file, f"{name} is not of the size that its manifest gives")
    if MANIFEST in manifest.files or STORE not in manifest.files:
        raise damaged(file, "its manifest does not list the store")
    return manifest
