"""These tools read a project's files and commits, and change nothing."""

import asyncio
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from ...core.base.errors import Problem
from ...core.base.paths import Paths
from ...core.base.projects import git_folders, holds
from ...core.base.text import count, excerpt, storable
from ...core.tools.tool import Tool
from . import commits
from .apart import apart
from .arguments import Arguments, tool_of
from .checkout import Checkout, masked_lines

SECONDS: float = 10  # for a search, a listing or a comparison
LINES = 2000
NAMES = 500
MATCHES = 200
MATCH_CHARACTERS = 300

Place = Annotated[str, Meta(max_length=1000, description="A file or folder, from the project's top")]
Glob = Annotated[str, Meta(max_length=200, description="Only files that match, as *.py or src/**/*.ts")]
Revision = Annotated[str, Meta(max_length=200)]


class ReadFile(Arguments):
    """Reads a text file of the project, with its lines numbered. Secrets are masked."""

    path: Place
    start_line: Annotated[int, Meta(ge=0, description="The first line, from 1")] = 1
    end_line: Annotated[int, Meta(ge=0, description="The last line; 0 is the end")] = 0


class ListFiles(Arguments):
    """Lists the project's files, without those that git ignores."""

    path: Place = ""
    glob: Glob = ""


class Grep(Arguments):
    """Finds the lines of the project's files that match a regular expression."""

    pattern: Annotated[str, Meta(min_length=1, max_length=1000, description="In Python's syntax")]
    path: Place = ""
    glob: Glob = ""
    ignore_case: bool = False


class GitLog(Arguments):
    """Lists commits, newest first, with their messages and the files that they changed."""

    path: Place = ""
    revision: Annotated[Revision, Meta(description="A commit, a branch, or OLD..NEW")] = "HEAD"
    limit: Annotated[int, Meta(ge=1, le=100)] = 20


class GitDiff(Arguments):
    """Shows what differs between two commits. With no arguments, it shows what is not committed yet."""

    path: Place = ""
    base: Annotated[Revision, Meta(description="The older commit, as HEAD~1")] = "HEAD"
    target: Annotated[Revision, Meta(description="The newer commit; if empty, the files on disk")] = ""


def tools(paths: Paths, root: Path) -> list[Tool]:
    if not shutil.which("git"):
        raise Problem("The repo tools need git, which tells them what is ignored. Install it.")
    if (root / "HEAD").is_file() and (root / "objects").is_dir():
        raise Problem(f"{root} is a bare repository. Start in one of its worktrees to use the repo tools.")
    private = [
        os.path.realpath(each) for each in (str(paths.config), str(paths.data), *git_folders(str(root)))
    ]
    checkout = Checkout(root, tuple(each for each in private if holds(str(root), each)))
    return [
        tool_of("read_file", ReadFile, lambda asked: asyncio.to_thread(_read, checkout, asked)),
        tool_of("list_files", ListFiles, lambda asked: apart(SECONDS, _list, checkout, asked)),
        tool_of("grep", Grep, lambda asked: apart(SECONDS, _grep, checkout, asked)),
        tool_of(
            "git_log",
            GitLog,
            lambda asked: asyncio.to_thread(commits.log, checkout, asked.revision, asked.path, asked.limit),
        ),
        tool_of(
            "git_diff",
            GitDiff,
            lambda asked: apart(SECONDS, commits.diff, checkout, asked.base, asked.target, asked.path),
        ),
    ]


def _read(checkout: Checkout, asked: ReadFile) -> str:
    lines = masked_lines(checkout.text(checkout.name_of(asked.path) or "."))
    if not lines:
        return "The file is empty."
    first, wanted = max(asked.start_line, 1), min(asked.end_line or len(lines), len(lines))
    if first > wanted:
        raise Problem(f"That range holds no line. The file has {count(len(lines), 'line')}.")
    last = min(wanted, first + LINES - 1)
    shown = [f"{number}\t{line}" for number, line in enumerate(lines[first - 1 : last], first)]
    if last < wanted:
        shown.append(f"[The file has {count(len(lines), 'line')}. Call again with start_line={last + 1}.]")
    return "\n".join(shown)


def _list(checkout: Checkout, asked: ListFiles) -> Iterator[str]:
    names = checkout.files(asked.path, asked.glob)
    # The files near the top say most about a project, so the deepest are left out first.
    shown = sorted(sorted(names, key=lambda name: name.count("/"))[:NAMES])
    if len(names) > NAMES:
        shown.append(f"[Left out: {count(len(names) - NAMES, 'more file')}. Give a path or a glob.]")
    yield storable("\n".join(shown)) or "No file matches."


def _grep(checkout: Checkout, asked: Grep) -> Iterator[str]:
    try:
        pattern = re.compile(asked.pattern, re.IGNORECASE if asked.ignore_case else 0)
    except (re.error, OverflowError) as error:
        raise Problem(f"The pattern is not a regular expression: {excerpt(error, 120)}.") from None
    found: list[str] = []
    for name in checkout.files(asked.path, asked.glob):
        try:
            text = checkout.text(name)
        except Problem:
            continue
        if not any(map(pattern.search, text.split("\n"))):
            continue
        # Only a match in the masked text counts, or a secret could be guessed letter by letter.
        for number, line in enumerate(masked_lines(text), 1):
            if match := pattern.search(line):
                start = max(match.start() - 100, 0) if len(line) > MATCH_CHARACTERS else 0
                found.append(f"{name}:{number}:{line[start : start + MATCH_CHARACTERS]}")
        if len(found) > MATCHES:
            found[MATCHES:] = [f"[More than {MATCHES} lines match. Give a path or a narrower pattern.]"]
            break
    yield storable("\n".join(found)) or "No line matches."
