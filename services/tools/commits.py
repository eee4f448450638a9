"""These show a repository's commits and changes, without ignored files and without secrets."""

import difflib
import os
from collections.abc import Iterator

from ...core.base.errors import Problem
from ...core.base.project_files import FILE_LIMIT
from ...core.base.text import count, excerpt, storable
from ...core.text.masking import mask
from .checkout import Checkout, fields, masked_lines, text_of

DIFF_FILES = 100
DIFF_CHARACTERS = 200_000
FILES_OF_A_COMMIT = 30
_PLAIN = ("--no-renames", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=all", "-z")
_ABSENT, _LINK = "000000", "120000"


def log(checkout: Checkout, revision: str, path: str, limit: int) -> str:
    start, dots, end = revision.rpartition("..")
    commits = [_commit(checkout, end)]
    if dots:
        commits.append(f"^{_commit(checkout, start.removesuffix('.'))}")
    listing = checkout.git(
        *("log", "--no-show-signature", "--encoding=UTF-8", "--format=%h %as %an%n%B", "--name-status"),
        *(*_PLAIN, f"--max-count={limit}", *commits, "--", *_paths(checkout, path)),
        config={"log.follow": "false"},
    )
    # A commit's text is followed by a status letter and a name for each of its files.
    entries, rest = list[tuple[str, dict[str, str]]](), iter(fields(listing))
    for field in rest:
        if len(field.strip()) == 1:
            entries[-1][1][next(rest)] = field.strip()
        else:
            entries.append((field.strip(), {}))
    shown = set(checkout.shown(name for _, files in entries for name in files))
    lines = []
    for text, files in entries:
        changes = [f"  {status} {name}" for name, status in files.items() if name in shown]
        lines += [mask(text), *changes[:FILES_OF_A_COMMIT]]
        if more := changes[FILES_OF_A_COMMIT:]:
            lines.append(f"  and {count(len(more), 'more file')}")
        lines.append("")
    return storable("\n".join(lines).rstrip()) or "No commit matches."


def diff(checkout: Checkout, base: str, target: str, path: str) -> Iterator[str]:
    """Git only names the files. They are masked whole and compared here, since a hunk may cut a secret."""
    commits = [_commit(checkout, base), *([_commit(checkout, target)] if target else [])]
    command = ("diff-tree", "-r") if target else ("--work-tree=.", "diff-index")
    # Git runs a filter's program on a file whose time does not tell whether it has changed.
    filters = fields(checkout.git("config", "-z", "--name-only", "--get-regexp", r"^filter\."))
    if any("=" in name for name in filters):
        raise Problem("A git filter has `=` in its name and cannot be switched off, so nothing is compared.")
    listing = fields(
        checkout.git(
            *(*command, "--raw", *_PLAIN, *commits, "--", *_paths(checkout, path)),
            config=dict.fromkeys(filters, ""),
        )
    )
    changes = dict(zip(listing[1::2], listing[::2], strict=True))
    names, patches, size = checkout.shown(changes), list[str](), 0
    for done, name in enumerate(names):
        if len(patches) == DIFF_FILES or size > DIFF_CHARACTERS:
            patches.append(f"[Not compared: {count(len(names) - done, 'more file')}. Give a path.]")
            break
        if patch := _patch(checkout, name, changes[name]):
            patches.append(patch)
            size += len(patch)
    yield storable("\n".join(patches)) or "Nothing differs."


def _patch(checkout: Checkout, name: str, change: str) -> str:
    old_mode, new_mode, old_id, new_id, _ = change.removeprefix(":").split()

    def side(mode: str, id: str) -> str:
        if mode == _ABSENT:
            return ""
        if not id.strip("0"):
            return str((checkout.root / name).readlink()) if mode == _LINK else checkout.text(name)
        if int(checkout.git("cat-file", "-s", id)) > FILE_LIMIT:
            raise Problem(f"{name} is too large to read.")
        return text_of(checkout.git("cat-file", "blob", id), name)

    try:
        before, after = side(old_mode, old_id), side(new_mode, new_id)
    except Problem as problem:
        return f"[Not compared: {problem}]"
    if before == after:
        return "" if old_mode == new_mode else f"[The mode of {name} went from {old_mode} to {new_mode}.]"
    lines = difflib.unified_diff(
        masked_lines(before),
        masked_lines(after),
        os.devnull if old_mode == _ABSENT else f"a/{name}",
        os.devnull if new_mode == _ABSENT else f"b/{name}",
        lineterm="",
    )
    return "\n".join(lines) or f"[In {name}, only a secret or the last line's end changed.]"


def _commit(checkout: Checkout, revision: str) -> str:
    """Only the id that this returns is given to another command, so no revision can be an option."""
    if not checkout.is_repository:
        raise Problem("The project is not a git repository, so it has no commits.")
    revision, found = revision or "HEAD", b""
    # With a colon it would name a file's text, which may be an ignored file's.
    if revision.isprintable() and not revision.startswith(("-", "^")) and ":" not in revision:
        found = checkout.git("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")
    if len(found.split()) != 1:
        raise Problem(f"There is no commit '{excerpt(revision, 80)}'. Give one id, branch or tag.")
    return found.decode().strip()


def _paths(checkout: Checkout, path: str) -> list[str]:
    name = checkout.name_of(path)
    return [f":(literal){name}"] if name else []
