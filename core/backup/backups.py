"""This module writes a backup to one file, while other processes go on working."""

import fcntl
import io
import os
import sqlite3
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, NamedTuple

import msgspec
import tomli_w

from ... import __version__
from ..base.errors import Problem
from ..base.files import MEGABYTE, flush, read_toml, write_text
from ..base.paths import Paths
from ..base.sqlite_failures import NO_ROOM, Damaged, code_of
from ..base.sqlite_files import copy_database, damage_in
from ..base.text import excerpt
from ..graph.model import now
from ..history import index
from ..memory.ledger import ledger
from ..models.endpoint import Endpoint, public_url
from ..store.store import Store
from ..text.masking import mask
from . import manifest as format
from .manifest import CONNECTIONS, LEDGER, STORE, Manifest, Member, Tick


class Written(NamedTuple):
    file: Path
    bytes: int
    canvases: int
    files: list[str]
    notes: list[str]  # what was left out, and why

    @property
    def size(self) -> str:
        return (
            f"{self.bytes / MEGABYTE:,.1f} MB" if self.bytes >= MEGABYTE else f"{-(-self.bytes // 1024)} KB"
        )


def backup_name() -> str:
    return f"thoughtdag-backup-{datetime.now():%Y-%m-%d-%H%M%S}.zip"


def default_folder(paths: Paths) -> Path:
    """It is never the working folder, where a commit would publish the backup."""
    folder = paths.data / "backups"
    if not (folder / ".gitignore").exists():
        write_text(folder / ".gitignore", "*\n")  # the home folder may be a checkout too
    return folder


def contents(canvases: int) -> str:
    return f"{canvases:,} canvas{'' if canvases == 1 else 'es'}, memory, the history index and settings"


def is_backup(file: Path) -> bool:
    try:
        with format.opened(file):
            return True
    except Problem:
        return False


def write_backup(paths: Paths, file: Path, tick: Tick = lambda: None) -> Written:
    """The file appears whole or not at all, and only its owner can read it."""
    with closing(Store(paths)) as store:
        canvases = len(store.canvases())
    try:
        target = Path(os.path.realpath(file))
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".tdag-") as scratch:
            packed = Path(scratch) / "backup"
            packed.touch(0o600)
            with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                packer = _Packer(paths, archive, Path(scratch), tick)
                packer.pack()
            flush(packed)
            size = packed.stat().st_size
            packed.replace(target)
        flush(target.parent)
    except OSError as error:
        raise Problem(f"Cannot write {file}: {error.strerror}. Choose another place.") from None
    return Written(file, size, canvases, list(packer.members), packer.notes)


class _Packer:
    def __init__(self, paths: Paths, archive: zipfile.ZipFile, scratch: Path, tick: Tick) -> None:
        self._paths, self._archive, self._scratch, self._tick = paths, archive, scratch, tick
        self.members: dict[str, Member] = {}
        self.notes: list[str] = []

    def pack(self) -> None:
        """A file is packed before those that it cites, so that no dossier is newer than the index."""
        with _memory_at_rest(self._paths):
            for name in self._documents():
                self._document(name)
            self._database(LEDGER)
        self._database(STORE)
        self._database(index.FILE)
        if len(self.members) > format.FILE_LIMIT:
            raise Problem(
                f"Memory and themes hold more than the limit of {format.FILE_LIMIT:,} files. Move some away."
            )
        manifest = Manifest(format.FORMAT, format.VERSION, now(), __version__, self.members)
        self._archive.writestr(format.MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)))

    def _documents(self) -> Iterator[str]:
        for top in format.IN_CONFIG + format.IN_DATA:
            place = format.place_of(self._paths, top)
            if top in format.FOLDERS and place.is_dir():
                yield from self._within(place, top, frozenset())
            elif top not in format.DATABASES and place.is_file():
                yield top

    def _within(self, folder: Path, name: str, above: frozenset[Path]) -> Iterator[str]:
        """Links are followed: people keep their dossiers and themes among their other notes."""
        if (real := folder.resolve()) in above:
            return
        with _reading(folder):
            entries = sorted(folder.iterdir())
        for path in entries:
            inner = f"{name}/{path.name}"
            if path.name.startswith(".") or inner.startswith(LEDGER) or inner.endswith(format.SIDECARS):
                continue
            if not format.is_member(inner):
                self.notes.append(f"{excerpt(path, 300)} was left out: a backup cannot hold that name.")
            elif path.is_dir():
                yield from self._within(path, inner, above | {real})
            elif path.is_file():
                yield inner

    def _document(self, name: str) -> None:
        path = format.place_of(self._paths, name)
        with _reading(path), path.open("rb") as file:
            data = file.read(format.DOCUMENT_LIMIT + 1)
        if len(data) > format.DOCUMENT_LIMIT:
            self.notes.append(f"{path} was left out: it is over {format.DOCUMENT_LIMIT // MEGABYTE} MB.")
            return
        if name == CONNECTIONS:
            try:
                data = _without_keys(path).encode()
            except (Problem, ValueError):
                self.notes.append(f"{path} was left out: it is malformed, so a key in it could be missed.")
                return
        self._add(name, io.BytesIO(data))

    def _database(self, name: str) -> None:
        path, copy = format.place_of(self._paths, name), self._scratch / "copy"
        if not path.exists():
            return
        try:
            copy_database(str(path), str(copy), self._tick)
            damage = damage_in(str(copy))
        except sqlite3.OperationalError as error:
            raise Problem(f"Cannot copy {path}: {error}. Check the room where the backup goes.") from None
        except sqlite3.DatabaseError as error:
            damage = str(error)
        if damage:
            raise Damaged(f"{path} is damaged ({excerpt(damage, 100)}).")
        with copy.open("rb") as file:
            self._add(name, file)
        copy.unlink()

    def _add(self, name: str, source: IO[bytes]) -> None:
        limit = format.size_limit(name)
        with self._archive.open(name, "w", force_zip64=name in format.DATABASES) as target:
            member = self.members[name] = format.pour(source, target, limit, self._tick)
        if member.size > limit:
            raise Problem(f"{name} is over a backup's limit of {limit // MEGABYTE:,} MB. Copy it by hand.")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Problem(f"Cannot read {path}: {error.strerror}. Mend that, and back up again.") from None


@contextmanager
def _memory_at_rest(paths: Paths) -> Iterator[None]:
    """A dossier and its changelog are two files, as the profile and its own are."""
    with ExitStack() as locks:
        if os.access(paths.data / LEDGER, os.W_OK):
            try:
                locks.enter_context(ledger(paths, write=True))
            except Problem as problem:
                # On a full disk nobody else can write either.
                cause = problem.__context__
                if not (isinstance(cause, sqlite3.Error) and code_of(cause) in NO_ROOM):
                    raise
        if (profile := paths.data / "memory/.profile.lock").exists():
            fcntl.flock(locks.enter_context(profile.open("rb")), fcntl.LOCK_SH)
        yield


def _without_keys(path: Path) -> str:
    """A key can stand in a URL, in a comment, or by mistake in a field that should only name it."""
    table = read_toml(path)
    endpoints = msgspec.convert(table.get("endpoints", {}), dict[str, dict[str, str | bool | int | float]])
    for name, fields in endpoints.items():
        kept = {
            key: public_url(str(value)) if key == "url" else value
            for key, value in fields.items()
            if key in Endpoint.__struct_fields__
        }
        variable = str(kept.get("key_env", ""))
        if not (variable.isidentifier() and variable.isupper()) and variable not in os.environ:
            kept.pop("key_env", None)
        endpoints[name] = {key: mask(each) if isinstance(each, str) else each for key, each in kept.items()}
    return tomli_w.dumps(
        {key: table[key] for key in ("version", "default", "removed") if key in table}
        | {"endpoints": endpoints}
    )
