"""Labels say which turns belong to a topic.

The user's label outranks the model's, and the model's outranks the rule's.
"""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ...base.paths import Paths
from ...base.schemas import Writing
from ...history.scope import slots
from ..ledger import get, history, ledger, put
from ..refs import Retracted, TurnRef
from .projects import LABELLED, covered_by
from .topic_words import Matcher
from .topics import Topic, find_topic, keep_id, load_topics

Progress = Callable[[int, int], object]  # given what is done and the total; it may raise to stop the work
Identity = tuple[str, str, str]

_RULE = 2  # raise it when the rule changes, to have every turn judged again
_SESSIONS_A_COMMIT = 200


class Labelled(NamedTuple):
    ref: TurnRef
    row: int  # in the index, until its next refresh
    time: str
    origin: str  # project, rule, model or user
    new: bool  # to the dossier


def label_by_rule(paths: Paths, progress: Progress = lambda done, total: None) -> None:
    """Go over the sessions that changed since the last time. It makes no call, and resumes if stopped."""
    topics = [each for each in load_topics(paths) if not each.whole]
    if not topics:
        return
    matchers = {topic.id: Matcher(topic.name, topic.about) for topic in topics}
    with history(paths) as index, ledger(paths) as book:
        _forget_outdated(book, topics)
        reach = {topic.id: covered_by(index, topic.projects) for topic in topics if topic.projects}
        scanned = {
            (topic, runner, id): stamp for topic, runner, id, stamp in book.execute("SELECT * FROM scanned")
        }
        sessions = index.execute(
            f"""SELECT sessions.row, runner, id, project,
                updated || ' ' || count(*) || ' ' || total(key % 1000003)
                || ' ' || max(turns.row)
            FROM sessions JOIN turns ON session = sessions.row WHERE {LABELLED} GROUP BY sessions.row"""
        )
        due = [
            (row, runner, id, stamp, behind)
            for row, runner, id, project, stamp in sessions
            if (
                behind := [
                    topic
                    for topic in matchers
                    if scanned.get((topic, runner, id)) != stamp and project in reach.get(topic, (project,))
                ]
            )
        ]
        for start in range(0, len(due), _SESSIONS_A_COMMIT):
            results = []
            for done, (row, runner, id, stamp, behind) in enumerate(
                due[start : start + _SESSIONS_A_COMMIT], start
            ):
                progress(done, len(due))
                turns = index.execute(
                    """SELECT number, source_id, q, a FROM turns JOIN folded ON turn = row
                    WHERE session = ? AND asked AND NOT copy ORDER BY number""",
                    (row,),
                ).fetchall()
                for topic in behind:
                    names = [
                        TurnRef.of(runner, id, number, source_id, "").identity[2]
                        for number, source_id, question, answer in turns
                        if matchers[topic].score(question, answer) >= Matcher.ENOUGH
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
        if (before := get(book, topic.id, "meaning", str, "")) != meaning:
            # A model's labels were paid for, and hold as long as the topic is worded the same.
            kept = "model" if before.partition("\n")[2] == meaning.partition("\n")[2] else "user"
            with Writing(book):
                sql = "DELETE FROM labels WHERE topic = ? AND origin NOT IN ('user', ?)"
                book.execute(sql, (topic.id, kept))
                book.execute("DELETE FROM scanned WHERE topic = ?", (topic.id,))
                put(book, topic.id, "meaning", meaning)


def record(book: sqlite3.Connection, verdicts: Iterable[tuple[str, TurnRef, bool]], origin: str) -> None:
    book.executemany(
        """INSERT INTO labels VALUES (?, ?, ?, ?, ?, ?)
        ON CONFLICT (topic, runner, session, turn) DO UPDATE SET yes = excluded.yes, origin = excluded.origin
        WHERE origin != 'user' OR excluded.origin = 'user'""",
        [(topic, *ref.identity, yes, origin) for topic, ref, yes in verdicts],
    )


def correct_label(paths: Paths, topic_id: str, ref: TurnRef, belongs: bool) -> None:
    with ledger(paths, write=True) as book:
        keep_id(paths, find_topic(paths, topic_id))
        record(book, [(topic_id, ref, belongs)], "user")


def turns_of(
    book: sqlite3.Connection, index: sqlite3.Connection, topic: Topic, withdrawn: Retracted
) -> list[Labelled]:
    """Those that are indexed now and not withdrawn, oldest first."""
    sql = "SELECT runner, session, turn, yes, origin FROM labels WHERE topic = ?"
    labels = {
        (runner, id, turn): (yes, origin) for runner, id, turn, yes, origin in book.execute(sql, (topic.id,))
    }
    seen = set(book.execute("SELECT runner, session, turn FROM seen WHERE topic = ?", (topic.id,)))
    projects = list(covered_by(index, topic.projects))
    sessions = {identity[:2] for identity, (yes, _) in labels.items() if yes}
    if topic.whole:
        sql = f"""SELECT runner, id FROM sessions
            WHERE kind = 'conversation' AND project IN ({slots(len(projects))})"""
        sessions.update(index.execute(sql, projects))
    found = []
    for runner, session in sessions:
        for row, number, source_id, time, own, project in index.execute(
            """SELECT turns.row, number, source_id, time, asked AND NOT copy, project FROM sessions
            JOIN turns ON session = sessions.row WHERE runner = ? AND id = ?""",
            (runner, session),
        ):
            ref = TurnRef.of(runner, session, number, source_id, time)
            if ref.identity in withdrawn:
                continue
            yes, origin = labels.get(ref.identity, (topic.whole, "project"))
            if yes and (origin == "user" or (own and (project in projects or not topic.projects))):
                found.append(Labelled(ref, row, time, origin, ref.identity not in seen))
    return sorted(found, key=lambda each: (each.time, each.ref.session, each.ref.turn))
