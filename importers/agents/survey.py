"""This finds files and notes a stamp of each, so that the next run can tell whether any has changed."""

import marshal
import os
import sqlite3
import stat
from collections.abc import Callable, Iterable, Iterator

from ... import __version__
from ...core.base.folders import config_folder
from ...core.history.index import cached

Stamp = tuple[int, int, int] | None  # the size, the time of the last write, and of any change at all
Progress = Callable[[int, int], object]  # bytes done, and in all; 0 of 0 while another process indexes
# A survey: the variables behind it, its paths, their stamps, and how many of the first paths are logs.
Saved = tuple[list[str], list[str], list[Stamp], int]
SURVEY = "survey"
DEPTH_LIMIT = 16
LONG_BYTES = 16 * 1024 * 1024  # a refresh of less is over before its order or its progress could matter


class Paused(Exception):
    """A `Progress` raises this to end a refresh and keep what it has read, for the next to go on from."""


def within(path: str, folders: Iterable[str]) -> bool:
    return any(path == folder or path.startswith(folder.rstrip("/") + "/") for folder in folders)


class Survey:
    def __init__(self, disabled: Iterable[str]) -> None:
        self.stamps: dict[str, Stamp] = {}
        self.logs: set[str] = set()  # those of the stamps' paths that are agents' logs
        self.variables: list[str] = []  # of the environment, which decided where to look
        self.errors: dict[str, str] = {}
        self._disabled = list(disabled)
        self._visited: set[tuple[object, ...]] = set()

    def watch(self, path: str) -> Stamp:
        """The stamp is taken before the file is read, so that a write during the read shows next time."""
        if path not in self.stamps:
            self.stamps[path] = stamp(path)
        return self.stamps[path]

    def files(self, root: str, suffixes: tuple[str, ...]) -> Iterator[str]:
        """Regular files only, each once, wherever symlinks lead."""
        if root.endswith(".db"):  # another release channel would put its database beside this one
            self.watch(root.rpartition("/")[0])
        stack = [(root, 0)]
        while stack:
            path, depth = stack.pop()
            if self._disabled and within(path, self._disabled):
                continue
            try:
                facts = os.stat(path)
                self.stamps.setdefault(path, (facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns))
                # A folder that was searched for logs can still hold memory files.
                identity = facts.st_dev, facts.st_ino, stat.S_ISDIR(facts.st_mode) and suffixes
                if identity in self._visited:
                    continue
                if stat.S_ISDIR(facts.st_mode) and depth <= DEPTH_LIMIT:
                    self._visited.add(identity)
                    with os.scandir(path) as entries:
                        names = [
                            each.path
                            for each in entries
                            if each.name.lower().endswith(suffixes) or _is_folder(each)
                        ]
                    stack += [(name, depth + 1) for name in sorted(names, reverse=True)]
                elif stat.S_ISREG(facts.st_mode):
                    self._visited.add(identity)
                    yield path
            except (FileNotFoundError, NotADirectoryError):
                self.stamps.setdefault(path, None)
            except OSError as error:
                self.stamps.setdefault(path, None)
                self.errors[path] = str(error.strerror)


def _is_folder(entry: "os.DirEntry[str]") -> bool:
    try:
        return entry.is_dir() and entry.name not in (".git", "node_modules")
    except OSError:
        return False


def stamp(path: str) -> Stamp:
    try:
        facts = os.stat(path)
    except OSError:
        return None
    return facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns


def circumstances(variables: list[str]) -> list[object]:
    """It gives everything that decides where logs are looked for."""
    return [__version__, config_folder(), os.path.expanduser("~"), *map(os.environ.get, variables)]


def saved_survey(index: sqlite3.Connection) -> Saved | None:
    try:
        then, variables, paths, stamps, logs = marshal.loads(cached(index, SURVEY))
    except (TypeError, ValueError, EOFError):  # there is none, or another Python wrote it
        return None
    return (variables, paths, stamps, logs) if then == circumstances(variables) else None


def changed_paths(saved: Saved) -> list[str]:
    return [path for path, then in zip(saved[1], saved[2], strict=True) if stamp(path) != then]
