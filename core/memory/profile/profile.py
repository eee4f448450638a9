"""This module reads and changes Preferences and Identity, the two Markdown files whose lines go with every
question. It also keeps the proposed lines and a changelog.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal
from uuid import uuid4

import msgspec

from ...base.errors import Problem, TooNew
from ...base.files import MEGABYTE, locked, read_text, write_text
from ...base.paths import Paths
from ...base.text import count, excerpt, storable
from ...text.masking import MASK, mask

Name = Literal["preferences", "identity"]
NAMES: tuple[Name, ...] = ("preferences", "identity")
VERSION = 1
LONGEST = 500  # characters in a line that we write
_KEPT = 500  # changes
_PROPOSED = 50
_LATER_WINS = "Where two lines disagree, the later one holds."
_BULLET = r"^\s*(?:[-*+•](?:\s+|$)|\d{1,3}[.)]\s+)"


class Entry(msgspec.Struct, omit_defaults=True):
    """One change. Undo works by its lines, so it leaves alone whatever was edited since."""

    id: str
    time: str
    name: Name
    by: str  # "you", "import", or the turn that it was learned from
    added: list[str] = []
    removed: list[str] = []
    undone: bool = False
    places: list[int] = []  # where each removed line stood, since a line's place is its age

    @property
    def message(self) -> str:
        title = self.name.title()
        if len(self.added) > 1 or len(self.removed) > 1:
            return f"{title}: {count(len(self.added), 'line')} added, {len(self.removed)} removed"
        new, old = (excerpt(mask("".join(lines)), 80) for lines in (self.added, self.removed))
        if new and _folded(new) == _folded(old):
            return f"{title}: “{new}” is now the last line"
        if new and old:
            return f"{title}: “{new}” replaces “{old}”"
        return f"{title}: added “{new}”" if new else f"{title}: removed “{old}”"


class Proposal(msgspec.Struct, frozen=True):
    """It is what a rule noticed in a question, or a model in the profile. It waits for the user's word."""

    id: str
    name: Name
    text: str
    by: str
    replaces: tuple[str, ...] = ()  # the lines that a model says it settles

    @property
    def message(self) -> str:
        return f"Proposed for {self.name.title()}: “{excerpt(self.text, 80)}”"


class _Log(msgspec.Struct):
    version: int = VERSION
    entries: list[Entry] = []
    proposals: list[Proposal] = []


def path_of(paths: Paths, name: Name) -> Path:
    return paths.data / "memory" / f"{name}.md"


def read(paths: Paths, name: Name) -> list[str]:
    return [line for line in _stated(_load(paths, name)) if line]


def lines_in(text: str) -> list[str]:
    return [line for line in _stated(storable(text).splitlines()) if line]


def memory_block(paths: Paths) -> str:
    """A damaged file is a `Problem`, since a request without it would differ from what the user expects."""
    documents = {name: lines for name in NAMES if (lines := read(paths, name))}
    rows = ["[Memory]"]
    for name, lines in documents.items():
        rows += [f"{name.title()}:", *(f"- {line}" for line in lines)]
    if any(lines[1:] for lines in documents.values()):
        rows.append(_LATER_WINS)
    return mask("\n".join(rows)) if documents else ""


def without_removed(paths: Paths, block: str) -> str:
    """A block that was kept with a turn, without the lines that the user has taken out since."""
    try:
        entries = changelog(paths)
        gone = {line for each in entries for line in (each.added if each.undone else each.removed)}
        gone.difference_update(*(read(paths, name) for name in NAMES if gone))
    except Problem:  # the next new question reports it
        return block
    rows = [row for row in block.split("\n") if not (row.startswith("- ") and row[2:] in gone)]
    return "\n".join(rows) if any(row.startswith("- ") for row in rows) else ""


def add(paths: Paths, name: Name, texts: Sequence[str], by: str = "you", replaces: str = "") -> Entry | None:
    """Add lines at the end, where they win over earlier ones. None if they stand there already.

    No rule decides that one line contradicts another. A model may say so, of a line that it wrote itself.
    """
    lines = list(dict.fromkeys(map(fit, texts)))
    with _locked(paths):
        before = read(paths, name)
        known = list(map(_folded, before))
        lines = [line for line in lines if by == "you" or _folded(line) not in known]
        said = list(map(_folded, lines))
        if not lines or known[-len(lines) :] == said:
            return None
        authors = (each.by for each in changelog(paths, name) if replaces in each.added and not each.undone)
        replaced = [replaces] if replaces in before and next(authors, "").startswith("canvas ") else []
        # A line that is said again moves to the end.
        return _record(paths, name, by, lines, [line for line in before if _folded(line) in said] + replaced)


def _folded(line: str) -> str:
    return line.casefold().rstrip(".。")


def proposals(paths: Paths) -> list[Proposal]:
    """Oldest first. They are never sent."""
    return _log(paths).proposals


def propose(paths: Paths, name: Name, text: str, by: str, replaces: Sequence[str] = ()) -> Proposal | None:
    """None if it is in the profile and replaces nothing, or if it waits already."""
    proposal = Proposal(uuid4().hex[:8], name, fit(text), by, tuple(replaces))
    with _locked(paths):
        log = _log(paths)
        known = [each.text for each in log.proposals] + ([] if replaces else read(paths, name))
        if _folded(proposal.text) in map(_folded, known):
            return None
        log.proposals = [*log.proposals[1 - _PROPOSED :], proposal]
        _save(paths, log)
    return proposal


def accept(paths: Paths, proposal: Proposal) -> Entry | None:
    entry = _settle(paths, proposal) if proposal.replaces else add(paths, proposal.name, [proposal.text])
    reject(paths, proposal)
    return entry


def _settle(paths: Paths, proposal: Proposal) -> Entry | None:
    """The line that holds is as old as the newest of those that it settles, unless it is one of them."""
    with _locked(paths):
        now = read(paths, proposal.name)
        if not set(proposal.replaces) <= set(now):
            raise Problem("The lines that this proposal settles have changed since. Reject it.")
        added, removed = _without([proposal.text], now), _without(proposal.replaces, [proposal.text])
        place = max(map(now.index, proposal.replaces)) - len(removed) + 1
        return _record(paths, proposal.name, "you", added, removed, places=[place] if added else [])


def reject(paths: Paths, proposal: Proposal) -> None:
    _drop(paths, lambda each: each.id == proposal.id)


def drop_proposals(paths: Paths, by: str) -> None:
    """Removes the proposals whose source has the given start."""
    if _log_path(paths).exists():
        _drop(paths, lambda each: each.by.startswith(by))


def _drop(paths: Paths, unwanted: Callable[[Proposal], bool]) -> None:
    with _locked(paths):
        log = _log(paths)
        if any(map(unwanted, log.proposals)):
            log.proposals = [each for each in log.proposals if not unwanted(each)]
            _save(paths, log)


def change(paths: Paths, name: Name, before: Sequence[str], after: Sequence[str]) -> Entry | None:
    """The user's edit of the lines `before`. Lines that arrived while they were editing stay."""
    added = [fit(line) for line in _without(after, before)]
    with _locked(paths):
        now = read(paths, name)
        removed = [line for line in _without(before, after) if line in now]
        return _record(paths, name, "you", _without(added, now), removed, in_place=True)


def changelog(paths: Paths, name: Name | None = None) -> list[Entry]:
    """Newest first."""
    return [entry for entry in reversed(_log(paths).entries) if name in (None, entry.name)]


def undo(paths: Paths, id: str = "") -> Entry:
    """Take back one change; by default the newest that stands."""
    with _locked(paths):
        log = _log(paths)
        entry = next(
            (each for each in reversed(log.entries) if not each.undone and id in ("", each.id)), None
        )
        if entry is None:
            raise Problem("There is no change to the profile left to undo.")
        now = read(paths, entry.name)
        if entry.places:
            staying = _without(now, entry.added)
            back = sorted(
                each for each in zip(entry.places, entry.removed, strict=False) if each[1] not in staying
            )
            _rewrite(
                paths, entry.name, [line for _, line in back], entry.added, False, [at for at, _ in back]
            )
        else:
            _rewrite(paths, entry.name, _without(entry.removed, now), _without(entry.added, entry.removed))
        entry.undone = True
        _save(paths, log)
        return entry


def _without(lines: Sequence[str], others: Sequence[str]) -> list[str]:
    unwanted = set(others)
    return [line for line in dict.fromkeys(lines) if line not in unwanted]


def fit(text: str) -> str:
    line = re.sub(_BULLET, "", " ".join(storable(text).replace("\0", " ").split()))
    if not line or "<!--" in line:
        raise Problem("The line is empty or a comment. Write what should be remembered.")
    if len(line) > LONGEST:
        raise Problem(f"A profile line holds at most {LONGEST} characters. Shorten it, or split it up.")
    if MASK in mask(line):
        raise Problem("That line holds a secret, and the profile goes with every question. Leave it out.")
    return line


def _stated(rows: Sequence[str]) -> list[str]:
    """For each row, what it says: nothing for a blank, a heading or a comment."""
    # Up to the last closing mark only, or each comment that is never closed would be followed to the end.
    closed, mark, rest = "\n".join(rows).rpartition("-->")
    text = re.sub(r"(?s)<!--.*?-->", lambda found: "\n" * found[0].count("\n"), closed + mark) + rest
    return [
        "" if re.match(r"\s*(#+\s|---+\s*$)", row) else " ".join(re.sub(_BULLET, "", row).split())
        for row in text.split("\n")
    ]


def _load(paths: Paths, name: Name) -> list[str]:
    path = path_of(paths, name)
    text = read_text(path, MEGABYTE) if path.exists() else ""
    if "\0" in text:
        raise Problem(
            f"{path} is damaged: it holds NUL bytes. It was left as it is; mend it or move it away."
        )
    if (found := re.search(r"<!-- thoughtdag profile (\d{1,9}) -->", text)) and int(found[1]) > VERSION:
        raise TooNew(path, found[1])
    return (text.rstrip() or f"<!-- thoughtdag profile {VERSION} -->\n# {name.title()}\n").split("\n")


def _rewrite(
    paths: Paths,
    name: Name,
    added: list[str],
    removed: list[str],
    in_place: bool = True,
    places: Sequence[int] = (),
) -> None:
    """A new line goes to its place among the lines, to an old one's with `in_place`, or else to the end.

    Every other row stays as it is.
    """
    rows, waiting, kept = _load(paths, name), [f"- {line}" for line in added], []
    due, place = list(places), 0
    for row, line in zip(rows, _stated(rows), strict=True):
        while line and due and due[0] <= place:
            kept.append(waiting.pop(0))
            due, place = due[1:], place + 1
        if line not in removed:
            kept.append(row)
            place += 1 if line else 0
        elif waiting and in_place:
            kept.append(waiting.pop(0))
    write_text(path_of(paths, name), "\n".join(kept + waiting) + "\n")


def _record(
    paths: Paths,
    name: Name,
    by: str,
    added: list[str],
    removed: list[str],
    in_place: bool = False,
    places: Sequence[int] = (),
) -> Entry | None:
    if not added and not removed:
        return None
    log = _log(paths)
    time = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    stood = list(map(read(paths, name).index, removed))
    entry = Entry(uuid4().hex[:8], time, name, by, added, [mask(line) for line in removed], places=stood)
    # The log first, so that no change is made that could not be undone.
    _save(paths, _Log(VERSION, [*log.entries[1 - _KEPT :], entry], log.proposals))
    try:
        _rewrite(paths, name, added, removed, in_place, places)
    except Problem:
        _save(paths, log)
        raise
    return entry


def _log_path(paths: Paths) -> Path:
    return paths.data / "memory" / "profile-changes.json"


def _log(paths: Paths) -> _Log:
    path = _log_path(paths)
    text = read_text(path, 64 * MEGABYTE) if path.exists() else ""
    try:
        log = msgspec.json.decode(text.strip() or "{}", type=_Log)
    except (msgspec.DecodeError, RecursionError) as error:
        raise Problem(
            f"{path} is damaged: {excerpt(error, 100)}. It was left as it is; mend it or move it away."
        ) from None
    if log.version > VERSION:
        raise TooNew(path, log.version, "version")
    return log


def _save(paths: Paths, log: _Log) -> None:
    write_text(_log_path(paths), msgspec.json.format(msgspec.json.encode(log), indent=1).decode() + "\n")


def _locked(paths: Paths) -> AbstractContextManager[None]:
    """Two panes may learn at the same moment."""
    return locked(paths.data / "memory" / ".profile.lock")
