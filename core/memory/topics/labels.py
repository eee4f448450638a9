"""Labels say which turns belong to a topic.

The user's label outranks the model's, and the model's outranks the rule's.
"""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ...base.paths import Paths
from ...base.schemas import Writing
from ...history.index import fold
from ..ledger import get, history, ledger, put
from ..refs import TurnRef
from .topic_words import Matcher, stems
from .topics import Topic, load_topics

Progress = Callable[[int, int], object]  # given what is done and the total; it may raise to stop the work
Identity = tuple[str, str, str]

LABELLED = "kind = 'conversation' AND asked AND NOT copy"  # the turns that can carry a label
_RULE = 1  # raise it when the rule changes, to have every turn judged again
_FOLLOW_UPS = 3
_SESSIONS_A_COMMIT = 200


class Labelled(NamedTuple):
    ref: TurnRef
    row: int  # in the index, until its next refresh
    time: str
    origin: str  # rule, model or user
    new: bool  # to the dossier


def label_by_rule(paths: Paths, progress: Progress = lambda done, total: None) -> None:
    """Go over the sessions that changed since the last time. It makes no call, and resumes if stopped."""
    topics = load_topics(paths)
    if not topics:
        return
    matchers = {topic.id: Matcher(topic.name, topic.about) for topic in topics}
    with history(paths) as index, ledger(paths) as book:
        _forget_outdated(book, topics)
        scanned = {
            (topic, runner, id): stamp for topic, runner, id, stamp in book.execute("SELECT * FROM scanned")
        }
        sessions = index.execute(
            f"""SELECT sessions.row, runner, id, title,
                updated || ' ' || count(*) || ' ' || total(key % 1000003)
                || ' ' || max(turns.row) || ' ' || title
            FROM sessions JOIN turns ON session = sessions.row WHERE {LABELLED} GROUP BY sessions.row"""
        )
        due = [
            (row, runner, id, title, stamp, behind)
            for row, runner, id, title, stamp in sessions
            if (behind := [topic for topic in matchers if scanned.get((topic, runner, id)) != stamp])
        ]
        for start in range(0, len(due), _SESSIONS_A_COMMIT):
            results = []
            for done, (row, runner, id, title, stamp, behind) in enumerate(
                due[start : start + _SESSIONS_A_COMMIT], start
            ):
                progress(done, len(due))
                turns = index.execute(
                    """SELECT number, source_id, q, a FROM turns JOIN folded ON turn = row
                    WHERE session = ? AND asked AND NOT copy ORDER BY number""",
                    (row,),
                ).fetchall()
                for topic in behind:
                    chosen = _chosen(matchers[topic], fold(title), [each[2:] for each in turns])
                    names = [
                        TurnRef.of(runner, id, turns[place][0], turns[place][1], "").identity[2]
                        for place in chosen
                    ]
                    results.append(((topic, runner, id), stamp, names))
            with Writing(book):
                for where, stamp, names in results:
                    book.execute(
                        "DELETE FROM labels WHERE (topic, runner, session, origin) = (?, ?, ?, 'rule')",
                        where,
                    )
                    book.executemany(
                        "INSERT OR IGNORE INTO labels VALUES (?, ?, ?, ?, 1, 'rule')",
                        [(*where, name) for name in names],
                    )
                    book.execute("REPLACE INTO scanned VALUES (?, ?, ?, ?)", (*where, stamp))


def _forget_outdated(book: sqlite3.Connection, topics: Sequence[Topic]) -> None:
    for topic in topics:
        meaning = f"{_RULE}\n{topic.name}\n{topic.about}"
        if get(book, topic.id, "meaning", str, "") != meaning:
            with Writing(book):
                book.execute("DELETE FROM labels WHERE topic = ? AND origin != 'user'", (topic.id,))
                book.execute("DELETE FROM scanned WHERE topic = ?", (topic.id,))
                put(book, topic.id, "meaning", meaning)


def _chosen(matcher: Matcher, title: bytes, turns: Sequence[tuple[bytes, bytes]]) -> list[int]:
    """People name a subject once and then carry on, so a turn's neighbours count too."""
    chosen, since = [], _FOLLOW_UPS
    titled = matcher.names(title)
    for place, (question, answer) in enumerate(turns):
        score = matcher.score(question, answer)
        since += 1
        if score >= Matcher.ENOUGH or (score >= 1 and (titled or since <= _FOLLOW_UPS)):
            since = 0
        elif since > _FOLLOW_UPS or not _follows_up(question, turns[place - 1]):
            since = _FOLLOW_UPS
            continue
        chosen.append(place)
    return chosen


def _follows_up(question: bytes, before: tuple[bytes, bytes]) -> bool:
    """It has no subject of its own, or takes its subject from the turn before."""
    asked = stems(question[:600].decode("utf-8", "ignore"))
    if len(asked) <= 1:
        return True
    shared = asked & stems((before[0][:1500] + b" " + before[1][-1500:]).decode("utf-8", "ignore"))
    return len(shared) * 3 >= len(asked)


def record(book: sqlite3.Connection, verdicts: Iterable[tuple[str, TurnRef, bool]], origin: str) -> None:
    book.executemany(
        """INSERT INTO labels VALUES (?, ?, ?, ?, ?, ?)
        ON CONFLICT (topic, runner, session, turn) DO UPDATE SET yes = excluded.yes, origin = excluded.origin
        WHERE origin != 'user' OR excluded.origin = 'user'""",
        [(topic, *ref.identity, yes, origin) for topic, ref, yes in verdicts],
    )


def correct_label(paths: Paths, topic_id: str, ref: TurnRef, belongs: bool) -> None:
    with ledger(paths, write=True) as book:
        record(book, [(topic_id, ref, belongs)], "user")


def turns_of(book: sqlite3.Connection, index: sqlite3.Connection, topic_id: str) -> list[Labelled]:
    """Those that are indexed now, oldest first."""
    sessions: dict[tuple[str, str], dict[str, tuple[str, bool]]] = {}
    for runner, session, turn, origin, new in book.execute(
        """SELECT runner, session, turn, origin, seen.topic IS NULL
        FROM labels LEFT JOIN seen USING (topic, runner, session, turn) WHERE labels.topic = ? AND yes""",
        (topic_id,),
    ):
        sessions.setdefault((runner, session), {})[turn] = origin, bool(new)
    found = []
    for (runner, session), labels in sessions.items():
        for row, number, source_id, time, copy in index.execute(
            """SELECT turns.row, number, source_id, time, copy FROM sessions
            JOIN turns ON session = sessions.row WHERE runner = ? AND id = ?""",
            (runner, session),
        ):
            label = labels.get(source_id if runner == "canvas" else str(number))
            if label and (not copy or label[0] == "user"):
                found.append(
                    Labelled(TurnRef.of(runner, session, number, source_id, time), row, time, *label)
                )
    return sorted(found, key=lambda each: (each.time, each.ref.session, each.ref.turn))
