"""The overview lists the topics, each with its turns and with what waits for its dossier."""

from collections import Counter
from typing import NamedTuple

from ..base.errors import Problem
from ..base.paths import Paths
from ..store.store import Store
from .dossiers.dossiers import dossier_path
from .dossiers.review import pending
from .ledger import history, ledger
from .refs import TurnRef, retracted
from .topics.inbox import facts_in
from .topics.labels import Labelled, Progress, label_by_rule, turns_of
from .topics.projects import LABELLED
from .topics.topics import Topic, all_topics, load_topics


class Project(NamedTuple):
    topic: Topic
    turns: int
    new: int  # turns that its dossier has not taken in
    facts: int
    review: int  # changes that wait for an answer
    built: bool
    problem: str  # why its dossier cannot be read


class Coverage(NamedTuple):
    turns: int  # all that can carry a label
    labelled: int  # with at least one topic


def overview(
    paths: Paths, store: Store, progress: Progress = lambda done, total: None
) -> tuple[list[Project], Coverage]:
    """It first labels by rule what is new to the index, and makes no model call. Run it in a thread."""
    label_by_rule(paths, progress)
    projects, saved = [], load_topics(paths)
    with history(paths) as index, ledger(paths) as book:
        withdrawn = retracted(store, index)
        sql = f"""SELECT turns.row, project, runner, id, number, source_id, time
            FROM sessions JOIN turns ON session = sessions.row WHERE {LABELLED}"""
        places = {
            row: project
            for row, project, *ref in index.execute(sql)
            if not withdrawn or TurnRef.of(*ref).identity not in withdrawn
        }
        sizes, rows = Counter(places.values()), {row for row, project in places.items() if project}
        for topic in all_topics(paths):
            if topic not in saved:
                size = sizes[topic.projects[0]]
                projects.append(Project(topic, size, size, 0, 0, False, ""))
                continue
            turns = turns_of(book, index, topic, withdrawn)
            rows |= {each.row for each in turns}
            try:
                review, problem = len(pending(paths, store, topic)), ""
            except Problem as damage:
                review, problem = 0, str(damage)
            new, facts = sum(each.new for each in turns), len(facts_in(book, topic.id))
            built = dossier_path(paths, topic.id).exists()
            projects.append(Project(topic, len(turns), new, facts, review, built, problem))
        return projects, Coverage(len(places), len(rows))


def topic_turns(paths: Paths, store: Store, topic: Topic) -> list[Labelled]:
    """Oldest first, without the retracted ones."""
    label_by_rule(paths)
    with history(paths) as index, ledger(paths) as book:
        return turns_of(book, index, topic, retracted(store, index))
