"""A trail gathers every name that a file or a folder has had, so that a query finds it in worktrees, before
renames, and before its project moved.
"""

import os
import sqlite3

from ..base.projects import Locator, checkouts, holds
from .index import fold
from .links import former_checkouts, holder_of, parted, spellings
from .scope import projects_in, slots

ALWAYS = "~"  # sorts after any time


class Trail:
    def __init__(self, index: sqlite3.Connection, path: str) -> None:
        self._index, self._locator = index, Locator()
        self._home = os.path.expanduser("~")
        real = os.path.realpath(path)
        self.path = path
        self.notes: list[str] = []
        self._former, self._apart = former_checkouts(index), parted(index)
        self._side = holder_of(real, self._apart)
        self.project, self.top, self.relative = self._place(real)
        tops = [top for top, project in self._former.items() if project == self.project]
        self._roots = spellings(index, checkouts(self.project) + tops) if self.project else []
        self._is_folder = os.path.isdir(path)
        # Each goes with the time until which it was this file's, since another file can take a name over.
        self.files: dict[int, str] = {}
        self._paths: dict[str, str] = {}
        self._follow(path, ALWAYS)
        self._follow(real, ALWAYS)
        self._projects = set(projects_in(index, self._side or self.project) if self.project else ())
        self._git_names: list[str] = []
        if self._projects or (self.project and self._was_worked_on()):
            self._follow_git()
        self._names: dict[bytes, dict[str, str]] = {}
        for known, until in self._paths.items():
            if name := fold(os.path.basename(known)):
                self._names.setdefault(name, {})[fold(known).decode()] = until
        self.needles = list(self._names)

    def names_in_git(self) -> list[str]:
        """Its paths inside the checkout, the present one first."""
        if not self._git_names:
            self._follow_git()
        return self._git_names

    def named_in(self, text: bytes, time: str, cwd: str, project: str) -> bool:
        """Whether folded text, from a session in that folder and project, speaks of it."""
        for needle, known in self._names.items():
            if needle not in text:
                continue
            paths = [path for path, until in known.items() if time <= until]
            words, name = text.decode(), needle.decode()
            for start in occurrences(words, name):
                end = start + len(name)
                if not ends_name(words, end, self._is_folder):
                    continue
                # A whole path may have spaces in it.
                if any(
                    words.endswith(path, 0, end) and not name_before(words, end - len(path)) for path in paths
                ):
                    return True
                written = name_before(words, start) + name
                if self._is_folder and "/" not in written and words[end : end + 1] != "/":
                    continue  # "tests" and "core" are only words
                if self._means(written, paths, cwd, project):
                    return True
        return False

    def _means(self, written: str, paths: list[str], cwd: str, project: str) -> bool:
        if written.startswith("~/"):
            written = self._home.casefold() + written[1:]
        if os.path.normpath(os.path.join(fold(cwd).decode(), written)) in paths:
            return True
        ending = "/" + written.removeprefix("./")
        return any(path.endswith(ending) for path in paths) and self._is_in(project)

    def _is_in(self, project: str) -> bool:
        if self.project:
            return project in self._projects
        return not holds(project, self._home) and any(holds(project, path) for path in self._paths)

    def _place(self, path: str) -> tuple[str, str, str]:
        project, top = self._locator.locate(path if os.path.isdir(path) else os.path.dirname(path))
        if not project and (top := holder_of(path, self._former)):
            project = self._former[top]
        return project, top, path[len(top) + 1 :] if top else ""

    def _follow(self, path: str, until: str) -> None:
        """Take in a name, and each name from which an agent moved a file to it."""
        waiting = [(path, until)]
        for path, until in waiting:
            if self._paths.get(path, "") >= until:
                continue
            rows = [row for row in self._files_at(path, until) if self.files.get(row, "") < until]
            self.files |= dict.fromkeys(rows, until)
            for old, time in self._index.execute(
                f"""SELECT before, time FROM touches JOIN turns ON turns.row = turn
                WHERE file IN ({",".join(map(str, rows))}) AND kind = 'move' AND ok AND time <= ?""",
                (until,),
            ).fetchall():
                if old.startswith("/") and "\0" not in old:
                    waiting.append((old, time if time and os.path.lexists(old) else until))

    def _files_at(self, path: str, until: str) -> list[int]:
        """The files of this name, or under it, in any checkout of its project."""
        project, _, relative = self._place(path)
        ours = bool(project) and project == self.project
        twins = [f"{root}/{relative}".rstrip("/") for root in self._roots] if ours else []
        paths = spellings(self._index, [path, *twins])
        found: list[tuple[int, str]] = []
        for each in paths:
            found += self._index.execute(
                "SELECT row, path FROM files WHERE path = ?1 OR (path > ?2 || '/' AND path < ?2 || '0')",
                (each, each.rstrip("/")),
            )
        if path == self.path and any(known not in paths for _, known in found):
            self._is_folder = True
        if ours:  # also in worktrees that git has forgotten since they were indexed
            under = (
                "relative = ?1 OR (relative > ?1 || '/' AND relative < ?1 || '0')" if relative else "?1 = ''"
            )
            for row, known, place in self._index.execute(
                f"""SELECT row, path, relative FROM files
                WHERE ({under}) AND project IN ({slots(len(self._roots))})""",
                (relative, *self._roots),
            ):
                found.append((row, known))
                if place == relative:
                    paths.append(known)
        if self._apart:
            paths = [each for each in paths if each == path or holder_of(each, self._apart) == self._side]
            found = [each for each in found if holder_of(each[1], self._apart) == self._side]
        for each in paths:
            self._paths[each] = max(until, self._paths.get(each, ""))
        return [row for row, _ in found]

    def _was_worked_on(self) -> bool:
        """Tells whether a session that was started somewhere else worked on it."""
        under = "SELECT 1 FROM files WHERE path > ?1 || '/' AND path < ?1 || '0'"
        return any(self._index.execute(under, (root,)).fetchone() for root in self._roots)

    def _follow_git(self) -> None:
        from .git import renames

        if not self.relative:
            return  # whatever was renamed in a checkout is still in it
        # No session can have used a name that was given up long before the first of them.
        (since,) = self._index.execute(
            "SELECT coalesce(date(min(started), '-1 year'), '') FROM sessions WHERE started != ''"
        ).fetchone()
        names = {self.relative: ALWAYS}
        for time, old, new in renames(self._index, self.top, since, self.notes):
            if old in names or holds(self.relative, old):
                continue
            if new in names or holds(self.relative, new):
                former = f"{self.top}/{old}"
                names[old] = time if os.path.lexists(former) else names.get(new, ALWAYS)
                self._follow(former, names[old])
        self._git_names = list(names)
        if self._is_folder:  # the names of the files that were moved into it are not its own
            moved_in = tuple(f"/{name}" for name in names if name != self.relative)
            self._paths = {path: until for path, until in self._paths.items() if not path.endswith(moved_in)}


_FIRST_CJK = "\u2e80"  # from here on, scripts put no spaces around a name


def occurrences(text: str, name: str) -> list[int]:
    found = []
    start = text.find(name)
    while start >= 0:
        found.append(start)
        start = text.find(name, start + 1)
    return found


def is_letter(character: str) -> bool:
    return character == "_" or (character.isalnum() and character < _FIRST_CJK)


def ends_name(text: str, end: int, is_folder: bool = False) -> bool:
    """False for `api.ts` in `api.tsx`, `api.ts.map` or `api.ts/index`; true at a full stop."""
    following, then = text[end : end + 1], text[end + 1 : end + 2]
    if following in (".", "-") or (following == "/" and not is_folder):
        return not is_letter(then)
    return not is_letter(following)


def name_before(text: str, start: int) -> str:
    """The part of a path or a word that leads up to `start`."""
    first = start
    while first and start - first < 1000 and (is_letter(text[first - 1]) or text[first - 1] in "/.-~"):
        first -= 1
    # An ellipsis or a dash before a name is punctuation.
    return text[first:start].rpartition("...")[2].lstrip("-")
