"""This makes a topic's page with no model. Each line is a quotation or a count, and none is a guess."""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...base.text import count, one_line
from ...brief.lines import Line, Place, Sourced, lines_of, says_something, shortened
from ...brief.marks import Marks
from ...history.events import stored_turn
from ...history.observations import observe
from ...history.records import Turn
from ...history.titles import is_subject, plain
from ...text.masking import mask
from ..refs import TurnRef
from ..topics.labels import Labelled
from .dossiers import DECISIONS, OPEN, STATE, WHAT, Draft, Sentence, tidy

NEWEST = 400  # turns, in which files, commits and failures are looked for
_FILES, _WORDS, _COMMITS, _REQUESTS, _FAILURES = 5, 12, 6, 3, 4
_QUOTED = 240  # characters

# What each section says while nothing observed fills it.
FILLED_BY = {
    WHAT: "The first request and the files that change most appear here.",
    DECISIONS: "Your marks, corrections and replies to an agent appear here. A model can find more.",
    STATE: "Recent commits and requests appear here.",
    OPEN: "Commands that still fail, and turns that you mark as open, appear here.",
}


class _Past(NamedTuple):
    ref: TurnRef
    turn: Turn
    cwd: str
    follows_interruption: bool

    def line(self, section: str, text: str) -> Draft:
        return Draft(section, Sentence(tidy(text), (self.ref,)))


def observed(index: sqlite3.Connection, turns: Sequence[Labelled], marks: Marks, whole: bool) -> list[Draft]:
    """`turns` come oldest first. With `whole` they are all of a project's."""
    sql = "SELECT DISTINCT turn FROM events WHERE kind IN ('mark', 'rejection', 'reply', 'remark')"
    spoken = {row for (row,) in index.execute(sql)}
    older = [each for each in turns[:-NEWEST] if each.row in spoken or each.ref.identity in marks]
    chosen = dict.fromkeys([*turns[:3], *older[-NEWEST:], *turns[-NEWEST:]])
    past = [_read(index, each, marks) for each in sorted(chosen, key=lambda each: each.time)]
    requests = _requests(past, whole)
    words = list({each.new.text: each for each in _words(past) if each.new}.values())
    # The user's marks are what they chose to keep, so they outlast what they said in passing.
    kept = set(sorted(words, key=_is_mark)[-_WORDS:])
    commits = list(_commits(past))
    committing = {draft.new.sources[0].session for draft in commits if draft.new}
    asked = [each for each in requests[1:] if not whole or each.ref.session not in committing]
    return [
        *(each.line(WHAT, f"It began with: {_quoted(plain(each.turn.question))}") for each in requests[:1]),
        *_files(index, past),
        *(each for each in words if each in kept),
        *commits[-_COMMITS:],
        *(
            each.line(STATE, f"You asked: {_quoted(plain(each.turn.question))}")
            for each in asked[-_REQUESTS:]
        ),
        *_failures(past),
    ]


def _read(index: sqlite3.Connection, labelled: Labelled, marks: Marks) -> _Past:
    turn = stored_turn(index, labelled.row)
    turn.marks += marks.get(labelled.ref.identity, [])
    cwd, interrupted = index.execute(
        """SELECT cwd, before.interrupted AND calls != '[]'
        FROM turns AS own JOIN sessions ON sessions.row = own.session
        LEFT JOIN turns AS before
            ON (before.session, before.segment, before.position) = (own.session, own.segment, own.parent)
        LEFT JOIN texts ON texts.turn = before.row WHERE own.row = ?""",
        (labelled.row,),
    ).fetchone()
    return _Past(labelled.ref, turn, cwd, bool(interrupted))


def _quoted(text: str) -> str:
    return f"“{shortened(' '.join(mask(text).split()), _QUOTED)}”"


def _requests(past: list[_Past], whole: bool) -> list[_Past]:
    """In a project, a session's first request stands for the session."""
    found: dict[object, _Past] = {}
    for each in past:
        if is_subject(each.turn.question):
            found.setdefault(each.ref.identity[:2] if whole else each.turn.question, each)
    return list(found.values())


def _words(past: list[_Past]) -> Iterator[Draft]:
    """These are the words with which the user marked a turn, or stepped into an agent's work."""
    for each in past:
        for seen in observe(each.turn):
            if seen.kind == "marked":
                section = OPEN if seen.text.startswith("Open: ") else DECISIONS
                yield each.line(section, f"You marked: {_quoted(seen.text)}")
            elif seen.kind == "rejected" and says_something(seen.detail):
                yield each.line(DECISIONS, f"You refused a call: {_quoted(seen.detail)}")
            elif seen.kind == "said" and seen.step.startswith("c"):
                yield each.line(DECISIONS, f"You answered: {_quoted(seen.text)}")
            elif seen.kind == "said" and (seen.step or each.follows_interruption) and is_subject(seen.text):
                yield each.line(DECISIONS, f"You stepped in: {_quoted(seen.text)}")


def _is_mark(draft: Draft) -> bool:
    return bool(draft.new and draft.new.text.startswith("You marked"))


def _files(index: sqlite3.Connection, past: list[_Past]) -> Iterator[Draft]:
    turns: dict[str, list[_Past]] = {}
    lines: Counter[str] = Counter()
    for each in past:
        for seen in (seen for seen in observe(each.turn) if seen.kind == "changed"):
            (relative,) = index.execute("SELECT relative FROM files WHERE path = ?", (seen.text,)).fetchone()
            path = relative or seen.text.removeprefix(f"{each.cwd}/")
            # A file outside the project is a scratch file or a plan.
            if not re.match(r"/|[A-Za-z]:", path):
                turns[path] = [*(other for other in turns.get(path, []) if other is not each), each]
                lines[path] += seen.added + seen.removed
    for path in sorted(turns, key=lambda path: (-len(turns[path]), -lines[path]))[:_FILES]:
        yield turns[path][-1].line(WHAT, f"Changed in {count(len(turns[path]), 'turn')}: {path}")


def _commits(past: list[_Past]) -> Iterator[Draft]:
    """A commit that was amended or picked stands once, with its last hash."""
    found = {
        seen.text or seen.detail: each.line(
            STATE, f"Committed {seen.detail[:7]} {one_line(mask(seen.text), 120)}"
        )
        for each in past
        for seen in observe(each.turn)
        if seen.kind == "commit"
    }
    return iter(found.values())


def _failures(past: list[_Past]) -> list[Draft]:
    """A failure in an older session says little of today, so only the newest that ran a command counts."""
    working = [each.ref.identity[:2] for each in past if any(call.command for call in each.turn.calls)]
    turns = [each for each in past if working and each.ref.identity[:2] == working[-1]]
    sourced = [Sourced(each.turn, Place("", "", place, cwd=each.cwd)) for place, each in enumerate(turns)]
    failing: list[Line] = [line for line in lines_of(sourced) if line.kind == "failed" and line.on]
    return [
        turns[line.place.turn].line(OPEN, f"Not seen to pass since: {line.text}")
        for line in failing[-_FAILURES:]
    ]
