"""This makes a topic's page with no model. Each line is a quotation or a count, and none is a guess."""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...base.text import count, one_line
from ...brief.lines import Line, Place, Sourced, lines_of, says_something
from ...brief.marks import Marks
from ...history.events import stored_turn
from ...history.observations import Observation, observe
from ...history.records import Turn
from ...history.titles import is_subject, plain
from ...text.masking import mask
from ..refs import TurnRef
from ..topics.labels import Labelled
from .dossiers import DECISIONS, OPEN, STATE, WHAT, Draft, Sentence, tidy

NEWEST = 400  # turns, in which files, commits and failures are looked for
_FILES, _COMMITS, _REQUESTS, _FAILURES, _SESSIONS = 5, 6, 3, 4, 5
_WORDS = {"You marked": 20, "You refused a call": 6, "You answered": 6, "You stepped in": 6}
_QUOTED = 200  # characters
_LEAD = re.compile(
    rf"(?:It began with|You asked|{'|'.join(_WORDS)}): “|Changed in [\d,]+ turns?: |Committed "
    r"|Not seen to pass since: "
)

# What each section says while nothing observed fills it.
FILLED_BY = {
    WHAT: "The first request and the files that change most appear here.",
    DECISIONS: "Your marks, corrections and replies to an agent appear here. A model can find more.",
    STATE: "Commits, and the requests that open later sessions, appear here.",
    OPEN: "Commands that still fail, and turns that you mark as open, appear here.",
}


class _Past(NamedTuple):
    ref: TurnRef
    turn: Turn
    observations: list[Observation]
    cwd: str
    follows_interruption: bool

    def line(self, section: str, text: str) -> Draft:
        return Draft(section, Sentence(tidy(text), (self.ref,)))


def is_observed(text: str) -> bool:
    return bool(_LEAD.match(text))


def uncounted(text: str) -> str:
    """A file's line is the same line, however many turns have changed the file since."""
    return re.sub(r"^Changed in [\d,]+ turns?", "Changed", text)


def observed(index: sqlite3.Connection, turns: Sequence[Labelled], marks: Marks, whole: bool) -> list[Draft]:
    """`turns` come oldest first. With `whole` they are all of a project's."""
    sql = "SELECT DISTINCT turn FROM events WHERE kind IN ('mark', 'rejection', 'reply', 'remark')"
    spoken = {row for (row,) in index.execute(sql)}
    older = [each for each in turns[:-NEWEST] if each.row in spoken or each.ref.identity in marks]
    chosen = dict.fromkeys([*turns[:3], *older[-NEWEST:], *turns[-NEWEST:]])
    past = [_read(index, each, marks) for each in sorted(chosen, key=lambda each: each.time)]
    requests = _requests(past, whole)
    committed = max(
        (each.turn.time for each in past if any(call.commits for call in each.turn.calls)), default=""
    )
    asked = [each for each in requests[1:] if each.turn.time > committed]
    return [
        *(each.line(WHAT, f"It began with: {_quoted(plain(each.turn.question))}") for each in requests[:1]),
        *_files(index, past),
        *_words(past),
        *_commits(past)[-_COMMITS:],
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
    return _Past(labelled.ref, turn, observe(turn), cwd, bool(interrupted))


def _quoted(text: str) -> str:
    text = one_line(mask(text), _QUOTED)
    if len(text) >= _QUOTED and text.endswith("…") and " " in text[-30:]:
        text = f"{text.rpartition(' ')[0]} …"
    return f"“{text}”"


def _requests(past: list[_Past], whole: bool) -> list[_Past]:
    """In a project, a session's first request stands for the session."""
    found: dict[object, _Past] = {}
    for each in past:
        if is_subject(each.turn.question):
            found.setdefault(each.ref.identity[:2] if whole else each.turn.question, each)
    return list({each.turn.question: each for each in found.values()}.values())


def _words(past: list[_Past]) -> list[Draft]:
    found: dict[str, tuple[str, _Past]] = {}
    edited: dict[str, set[str]] = {}
    for each in past:
        for lead, text in _words_of(each, edited.setdefault(each.ref.session, set())):
            found[text] = lead, each
    left, drafts = Counter(_WORDS), []
    for text, (lead, each) in reversed(found.items()):
        left[lead] -= 1
        if left[lead] >= 0:
            section = OPEN if lead == "You marked" and text.startswith("Open: ") else DECISIONS
            drafts.append(each.line(section, f"{lead}: {_quoted(text)}"))
    return drafts[::-1]


def _words_of(past: _Past, edited: set[str]) -> Iterator[tuple[str, str]]:
    """These are the words with which the user marked a turn, answered an agent or corrected it.

    Stepping in was a correction if the agent then went back to a file that it had `edited` in that session.
    """
    stepped_in, fresh = "", set[str]()
    for seen in past.observations:
        if seen.kind == "said":
            edited |= fresh
            stepped_in = ""
        if seen.kind == "changed":
            fresh.add(seen.text)
            if stepped_in and seen.text in edited:
                yield "You stepped in", stepped_in
        elif seen.kind == "marked":
            yield "You marked", seen.text
        elif seen.kind == "rejected" and says_something(seen.detail):
            yield "You refused a call", seen.detail
        elif seen.kind != "said" or seen.text.startswith(("!", "/")):
            continue
        elif seen.step.startswith("c"):
            yield from (("You answered", line) for line in seen.text.split("\n") if says_something(line))
        elif (seen.step or past.follows_interruption) and _is_short_statement(seen.text):
            stepped_in = seen.text
    edited |= fresh


def _is_short_statement(text: str) -> bool:
    """A question settles nothing, and a long message would have to be cut."""
    return len(text) <= _QUOTED and not re.search("[?？]", text) and says_something(text) and is_subject(text)


def _files(index: sqlite3.Connection, past: list[_Past]) -> Iterator[Draft]:
    turns: dict[str, list[_Past]] = {}
    lines: Counter[str] = Counter()
    for each in past:
        for seen in (seen for seen in each.observations if seen.kind == "changed"):
            sql = "SELECT max(relative) FROM files WHERE path = ?"
            (relative,) = index.execute(sql, (seen.text,)).fetchone()
            path = relative or seen.text.removeprefix(f"{each.cwd}/")
            # A file outside the project is a scratch file or a plan.
            if not re.match(r"/|[A-Za-z]:", path):
                turns[path] = [*(other for other in turns.get(path, []) if other is not each), each]
                lines[path] += seen.added + seen.removed
    for path in sorted(turns, key=lambda path: (-len(turns[path]), -lines[path]))[:_FILES]:
        yield turns[path][-1].line(WHAT, f"Changed in {count(len(turns[path]), 'turn')}: {path}")


def _commits(past: list[_Past]) -> list[Draft]:
    """A commit that was amended or picked stands once, with its last hash."""
    found = {
        seen.text or seen.detail: each.line(
            STATE, f"Committed {seen.detail[:7]} {one_line(mask(seen.text), 120)}"
        )
        for each in past
        for seen in each.observations
        if seen.kind == "commit"
    }
    return list(found.values())


def _failures(past: list[_Past]) -> list[Draft]:
    """A failure in an older session says little of today, so only the newest sessions count."""
    newest = list(dict.fromkeys(each.ref.session for each in reversed(past)))[:_SESSIONS]
    turns = [each for each in past if each.ref.session in newest]
    sourced = [Sourced(each.turn, Place("", "", place, cwd=each.cwd)) for place, each in enumerate(turns)]
    failing: list[Line] = [line for line in lines_of(sourced) if line.kind == "failed" and line.on]
    return [
        turns[line.place.turn].line(OPEN, f"Not seen to pass since: {line.text}")
        for line in failing[-_FAILURES:]
    ]
