"""This writes the automatic backups, one canvas file for each day on which a canvas changed.

The folder is the user's. A file there is ours only if we remember writing it and it has not changed since,
and no other file is ever replaced or deleted.
"""

import hashlib
import os
from collections.abc import Callable, Sequence
from datetime import date
from itertools import count
from pathlib import Path

from msgspec import Struct

from ..core.base.errors import Problem
from ..core.base.files import locked, make_private_folder, write_text
from ..core.base.paths import Paths
from ..core.base.text import storable
from ..core.graph.blobs import digest_of
from ..core.store.records import CanvasEntry
from ..core.store.settings import load_settings, save_setting
from ..core.store.store import Store
from ..core.store.workspace import Workspace

GENERATIONS = 10


class _Generation(Struct):
    file: str
    day: str
    sha256: str


class _Record(Struct):
    """This records the backups of one canvas in one folder."""

    revision: int = -1
    name: str = ""
    generations: list[_Generation] = []  # oldest first


def chosen_folder(paths: Paths) -> Path | None:
    """A relative path, which only an editor can have put there, starts at the home folder."""
    written = load_settings(paths).backups.folder.strip()
    return Path.home() / os.path.expanduser(written) if written else None  # noqa: PTH111  (it never raises)


def choose_folder(paths: Paths, folder: Path | None) -> None:
    """None switches automatic backups off."""
    if folder:
        folder = Path(os.path.abspath(folder))  # noqa: PTH100  (a link stays a link)
        if storable(str(folder)) != str(folder):
            raise Problem("That folder's name is not valid text. Choose another.")
        try:
            make_private_folder(folder)
        except OSError as error:
            cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
            raise Problem(f"Cannot use {folder} as a folder: {cause}. Choose another.") from None
        if not os.access(folder, os.W_OK | os.X_OK):
            raise Problem(f"Cannot write in {folder}. Choose another folder.")
    save_setting(paths, "backups.folder", str(folder or ""))


def back_up_changed(
    paths: Paths, store: Store, tick: Callable[[], object] = lambda: None, opened: Sequence[Workspace] = ()
) -> list[Path]:
    """The files that were written. A canvas that cannot be read is reported once the others are safe.

    Those that are `opened` need not be read from the store again.
    """
    try:
        if (folder := chosen_folder(paths)) is None:
            return []
        with locked(paths.data / "backups.lock"):
            return _back_up(store, folder, tick, opened)
    except OSError as error:
        cause = f"Cannot use {error.filename}: {error.strerror}. Mend that, or choose another folder."
    except Problem as problem:
        cause = str(problem)
    raise Problem(f"Your work is saved, but not backed up. {cause}")


def _back_up(
    store: Store, folder: Path, tick: Callable[[], object], opened: Sequence[Workspace]
) -> list[Path]:
    # Revisions are read before canvases, so one that changes in between is written again next time.
    revisions, key = store.revisions(), f"backups {folder}"
    written: list[Path] = []
    unreadable: list[str] = []
    for entry in store.canvases():
        tick()
        record, revision = store.recall(entry.id, key, _Record, _Record()), revisions.get(entry.id, 0)
        if (record.revision, record.name) == (revision, entry.name) and (
            folder / record.generations[-1].file
        ).exists():
            continue
        # A missing folder is not made, since it may belong on a disk that is not mounted.
        if not folder.is_dir():
            raise Problem(f"The backup folder {folder} is missing. Bring it back, or choose another.")
        from .exports import export

        try:
            text = export(_as_stored(store, entry, opened), "thoughtdag")
        except Problem as problem:
            unreadable.append(f"'{entry.name}': {problem}")
            continue
        generations = _write(folder, entry, text, record.generations)
        store.remember(entry.id, key, _Record(revision, entry.name, generations))
        written.append(folder / generations[-1].file)
    if unreadable:
        raise Problem(unreadable[0])
    return written


def _as_stored(store: Store, entry: CanvasEntry, opened: Sequence[Workspace]) -> Workspace:
    for workspace in opened:
        if workspace.id == entry.id and not workspace.held:
            workspace.refresh()
            return workspace
    return Workspace(store, entry)


def _write(folder: Path, entry: CanvasEntry, text: str, earlier: list[_Generation]) -> list[_Generation]:
    """The generations that are kept, with the new one last."""
    from .exports import SUFFIXES, file_stem

    day = date.today().isoformat()
    earlier = [each for each in earlier if "/" not in each.file and (folder / each.file).exists()]
    stem = f"{file_stem(entry.name)}.{file_stem(entry.id)}.{day}"
    suffix = SUFFIXES["thoughtdag"]
    names = (f"{stem}.{number}{suffix}" if number > 1 else stem + suffix for number in count(1))
    name = next(
        name
        for name in names
        if not os.path.lexists(folder / name)
        or any(each.file == name and _is_ours(folder, each) for each in earlier)
    )
    write_text(folder / name, text)
    kept = [each for each in earlier if each.day != day]
    kept = kept[max(0, len(kept) + 1 - GENERATIONS) :]
    for each in earlier:
        if each not in kept and each.file != name and _is_ours(folder, each):
            (folder / each.file).unlink(missing_ok=True)
    return [*kept, _Generation(name, day, digest_of(text))]


def _is_ours(folder: Path, generation: _Generation) -> bool:
    path = folder / generation.file
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == generation.sha256
