"""This is a project's folder as a model may see it: nothing outside it, nothing ignored, and no secret."""

import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ...core.base.errors import Problem
from ...core.base.files import plain_line_ends
from ...core.base.project_files import FILE_LIMIT, read
from ...core.base.projects import holds
from ...core.base.text import excerpt, storable
from ...core.text.encodings import encoding_of
from ...core.text.masking import MASK, mask
from ...importers.materials.folders import matches
from ...importers.materials.project_files import project_files

GIT_SECONDS = 15


class Checkout(NamedTuple):
    root: Path
    private: tuple[str, ...]  # folders that are never shown, even where the project holds them

    @property
    def is_repository(self) -> bool:
        return (self.root / ".git").exists()

    def git(self, *arguments: str, given: bytes = b"", config: Mapping[str, str] = {}) -> bytes:
        settings = {"core.fsmonitor": "", "core.hooksPath": os.devnull, **config}
        # A hook's GIT_DIR would point at another repository, and a partial clone would go to the network.
        environ = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        environ |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
        options = [word for key, value in settings.items() for word in ("-c", f"{key}={value}")]
        try:
            git = subprocess.run(
                ["git", *options, *arguments],
                cwd=self.root,
                env=environ,
                input=given,
                capture_output=True,
                timeout=GIT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise Problem(f"Git took more than {GIT_SECONDS} seconds. Ask for less.") from None
        except OSError as error:
            raise Problem(f"Cannot start git in the project: {error.strerror}.") from None
        # Status 1 is how a query says that it found nothing.
        if git.returncode not in (0, 1):
            raise Problem(f"Git failed: {excerpt(mask(git.stderr.decode(errors='replace')), 200)}")
        return git.stdout

    def name_of(self, path: str) -> str:
        """Returns the real path from the root, which is empty for the root itself."""
        shown = excerpt(path, 200)
        if "\0" in path or storable(path) != path:
            raise Problem(f"'{shown}' is not a usable name for a file.")
        real = Path(os.path.realpath(self.root / path))
        if not real.is_relative_to(self.root):
            raise Problem(f"{shown} leads outside the project. Only files in it can be read.")
        name = "/".join(real.relative_to(self.root).parts)
        if name and not self.shown([name]):
            raise Problem(f"{shown} is ignored or private, so it cannot be read.")
        return name

    def shown(self, names: Iterable[str]) -> list[str]:
        """Returns the names that may be seen. A file that is ignored is hidden even if git tracks it."""
        names = list(dict.fromkeys(names))
        folders = {os.path.dirname(f"{self.root}/{name}") for name in names}  # noqa: PTH120
        linked = {folder for folder in folders if os.path.realpath(folder) != folder}
        in_git = self.is_repository

        def is_private(name: str) -> bool:
            parts, path = name.casefold().split("/"), f"{self.root}/{name}"
            # Outside git nothing says what to skip, and the folder may be a home with its keys.
            dotted = ".git" in parts if in_git else any(part.startswith(".") for part in parts)
            ours = any(holds(folder.casefold(), path.casefold()) for folder in self.private)
            return dotted or ours or ".." in parts or path.rpartition("/")[0] in linked

        names = [name for name in names if not is_private(name)]
        ignored = self._ignored(names) if names else set()
        return [name for name in names if f"./{name}" not in ignored]

    def _ignored(self, names: list[str]) -> set[str]:
        # The dot keeps git from reading a name that starts with a colon as a special pattern.
        given = b"".join(os.fsencode(f"./{name}\0") for name in names)
        check = ("--work-tree=.", "check-ignore", "--no-index", "--stdin", "-z")
        if self.is_repository:
            return set(fields(self.git(*check, given=given)))
        # A plain folder may have ignore files too, and git reads them only for a repository.
        with tempfile.TemporaryDirectory() as empty:
            self.git("init", "--quiet", "--bare", "--template=", empty)
            return set(fields(self.git(f"--git-dir={empty}", *check, given=given)))

    def files(self, path: str, pattern: str = "") -> list[str]:
        """Returns the files at or under a path. A pattern with no slash may match at any depth."""
        start = self.name_of(path)
        if not os.path.lexists(self.root / start):
            raise Problem(f"There is no {excerpt(path, 200)} in the project. Call list_files.")
        names = sorted(self.shown(self._under(start)))
        if not pattern:
            return names
        parts = pattern.split("/") if "/" in pattern else ["**", pattern]
        return [
            name
            for name in names
            if any(matches(each.split("/"), parts) for each in (name, name.removeprefix(f"{start}/")))
        ]

    def _under(self, name: str) -> Iterator[str]:
        """Git lists a submodule as one name, so each folder is looked into."""
        path = self.root / name
        if not path.is_dir():
            if path.exists():
                yield name
            return
        for each in project_files(path):
            inner = path / each
            if inner == path:
                continue
            if not inner.is_symlink():
                yield from self._under(str(inner.relative_to(self.root)))
            elif holds(str(self.root), os.path.realpath(inner)):
                yield str(inner.relative_to(self.root))

    def text(self, name: str) -> str:
        """Returns a file's text, which is not masked yet. A link is not followed."""
        data, _ = read(self.root, name)
        if data is None:
            raise Problem(f"There is no file {excerpt(name, 200)} in the project. Call list_files.")
        return text_of(data, name)


def fields(output: bytes) -> list[str]:
    return [os.fsdecode(field) for field in output.split(b"\0")[:-1]]


def text_of(data: bytes, name: str) -> str:
    if len(data) > FILE_LIMIT:
        raise Problem(f"{excerpt(name, 200)} is too large to read.")
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return plain_line_ends(data.decode("utf-16", "replace"))
    if b"\0" in data:
        raise Problem(f"{excerpt(name, 200)} is not text.")
    try:
        return plain_line_ends(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        return plain_line_ends(data.decode(encoding_of(data[:100_000]) or "utf-8", "replace"))


def masked_lines(text: str) -> list[str]:
    """A secret that spans lines leaves empty ones, so that the lines after it keep their numbers."""
    masked = mask(text)
    if masked.count("\n") != text.count("\n"):
        masked, *pieces = masked.split(MASK)
        at = len(masked)
        for number, piece in enumerate(pieces, 1):
            found = text.rfind(piece) if number == len(pieces) else text.find(piece, at)
            start = max(found, at)
            masked += MASK + "\n" * text.count("\n", at, start) + piece
            at = start + len(piece)
    return masked.removesuffix("\n").split("\n") if masked else []
