"""These bring canvases in from files and links, and back everything up and restore it."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.base.errors import Problem
from ..core.base.files import read_text
from ..core.graph.canvas import Canvas
from ..core.store.records import CanvasEntry, NewCanvas
from .home import Services

if TYPE_CHECKING:
    from ..core.backup.restore import Unpacked
    from ..importers.chats.importer import Home, Outcome
    from ..importers.chats.reader import Listed

Progress = Callable[[int, int], object]


def is_chat_export(path: Path) -> bool:
    from ..importers.chats import sources

    if path.suffix.lower() == ".zip":
        from ..core.backup.backups import is_backup

        if is_backup(path):
            raise Problem(f"{path} is a backup of everything. `thoughtdag restore` brings it back.")
    return sources.is_chat_export(path)


def is_link(text: str) -> bool:
    from ..importers.exports import share_link

    return share_link.is_link(text)


def read_link(link: str) -> NewCanvas:
    from ..importers.exports import share_link

    return share_link.read_link(link)


def _holds_link(path: Path) -> bool:
    """A long link fits in no argument, so it travels in a file."""
    with suppress(OSError):  # the reader says what is wrong with the file
        if path.is_file():  # a pipe cannot be read twice
            with path.open("rb") as file:
                start = file.read(2000).decode(errors="replace")
            return not start.lstrip("\ufeff").startswith(("{", "[")) and is_link(start)
    return False


def read_canvas(path: Path) -> NewCanvas:
    from ..importers import canvases
    from ..importers.exports.share_link import LENGTH_LIMIT

    return read_link(read_text(path, LENGTH_LIMIT)) if _holds_link(path) else canvases.read_canvas(path)


def import_once(services: Services, path: Path, node: str | None = None) -> CanvasEntry:
    """It gives the canvas that these same bytes were opened as before, or else a new one."""
    store, canvas, key = services.store, read_canvas(path), ""
    if path.is_file():  # a pipe cannot be read twice
        with path.open("rb") as file:
            key = f"opened {hashlib.file_digest(file, 'sha256').hexdigest()}"
    for entry in store.canvases():
        if key and store.recall(entry.id, key, bool, False):
            return entry
    if node is not None:
        Canvas().apply(canvas.content).resolve(node)
    (entry,) = store.add([canvas])
    if key:
        store.remember(entry.id, key, True)
    return entry


def chat_homes(services: Services, chats: "Sequence[Listed]") -> "dict[str, Home]":
    """It gives the canvases of the chats that were imported before, by the chats' keys."""
    from ..importers.chats.importer import homes

    return homes(services.store, [each.key for each in chats])


def import_chats(
    services: Services, chats: "Sequence[Listed]", progress: Progress, restore: bool, name: str = ""
) -> "Iterator[Outcome]":
    """With `restore`, a chat whose canvas was deleted gets it back."""
    from ..importers.chats import importer

    view = services.settings.view
    return importer.import_chats(services.store, chats, progress, view=view, name=name, restore=restore)


def copy_changed_canvases(services: Services, tick: Callable[[], None] = lambda: None) -> list[Path]:
    from ..core.store.settings import load_settings

    if not load_settings(services.paths).backups.folder:
        return []  # most commands end here, without the imports of an export
    from ..importers.canvases.daily_copies import back_up_changed

    return back_up_changed(services.paths, services.store, tick)


def put_in_place(services: Services, unpacked: "Unpacked") -> Path | None:
    """It gives the folder in which the present data was set aside."""
    services.close_store()
    return unpacked.put_in_place()


def erase_canvas(services: Services, id: str) -> None:
    from ..core.memory import withdrawals

    withdrawals.erase_canvas(services.store, id)


def canvas_names(services: Services, deleted: bool) -> list[str]:
    """This serves completion, so it must neither write nor wait."""
    from ..core.store.store import FILE, names_in

    return names_in(services.paths.data / FILE, deleted)
