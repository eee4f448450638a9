"""This module reads and edits the table of topics in `topics.toml`.

A project is a topic without being listed there. It is listed once something is stored under its id.
"""

import json
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ...base.errors import Problem, TooNew
from ...base.files import MEGABYTE, read_text, read_toml, write_text
from ...base.paths import Paths
from ...base.text import excerpt
from ...history.index import fold
from ..dossiers.dossiers import tidy
from ..ledger import folder, history, ledger
from .projects import covered_by, free_id, indexed_projects, slug
from .topic_words import Matcher

VERSION = 1
LONGEST_NAME, LONGEST_SENTENCE = 80, 500
_HEAD = f"# `about` says what belongs to a topic, and `id` names its dossier.\nversion = {VERSION}\n"
_matcher = lru_cache(maxsize=256)(Matcher)


class Topic(NamedTuple):
    id: str
    name: str
    about: str
    projects: tuple[str, ...] = ()  # their folders; with none, it reaches into every project
    whole: bool = False  # it is its one project, and has all of its turns


def topics_path(paths: Paths) -> Path:
    return folder(paths) / "topics.toml"


def load_topics(paths: Paths) -> list[Topic]:
    return _topics_in(read_toml(topics_path(paths)), topics_path(paths))


def all_topics(paths: Paths) -> list[Topic]:
    """The user's own come first, and then the projects."""
    saved = load_topics(paths)
    projects = [each for each in saved if each.whole]
    taken = {each.id.casefold() for each in saved}
    # A topic that was removed leaves its dossier behind, which must not pass for a project's.
    taken |= {file.stem.casefold() for file in (folder(paths) / "dossiers").glob("*.md")}
    with history(paths) as index:
        listed = covered_by(index, (each.projects[0] for each in projects))
        for project, name in indexed_projects(index).items():
            if project not in listed:
                # The oldest folder of a name keeps the plain id, however it is shown beside a namesake.
                plain = Path(project).name
                id = free_id(name if slug(plain) in taken else plain, taken)
                projects.append(Topic(id, tidy(name)[-LONGEST_NAME:], "", (project,), True))
                taken.add(projects[-1].id)
    return [each for each in saved if not each.whole] + sorted(
        projects, key=lambda each: each.name.casefold()
    )


def keep_id(paths: Paths, topic: Topic) -> None:
    """Lists a project, so that its id stays. Call it under the ledger's write lock."""
    if topic.whole:
        _append(paths, topic)


def _append(paths: Paths, topic: Topic) -> None:
    topics = load_topics(paths)
    if all(each.id != topic.id for each in topics):
        _save(paths, [*topics, topic], len(topics), topic)


def topics_named(question: str, topics: Sequence[Topic]) -> list[Topic]:
    """Those that the question names, or whose sentence it plainly matches. Best first."""
    folded = fold(question)
    scores = {}
    for topic in topics:
        matcher = _matcher(topic.name, topic.about)
        # The words of a folder's name, such as code and log, say nothing when they stand apart.
        matched = matcher.score(folded) if topic.about or not topic.whole else 0
        scores[topic] = matched + (100 if matcher.names(folded) else 0)
    return sorted((each for each in topics if scores[each] >= Matcher.ENOUGH), key=lambda each: -scores[each])


def find_topic(paths: Paths, name: str) -> Topic:
    """Finds a topic by its id, its name, or a start of either that no other has."""
    topics, wanted = all_topics(paths), " ".join(name.casefold().split())
    found = (
        [each for each in topics if each.id == name]
        or [each for each in topics if wanted in (each.id.casefold(), each.name.casefold())]
        or [
            each
            for each in topics
            if wanted and (each.id.startswith(wanted) or each.name.casefold().startswith(wanted))
        ]
    )
    if len(found) > 1:
        raise Problem(f"'{excerpt(name, 80)}' fits {len(found)} topics. Name one, such as {found[0].id}.")
    if not found:
        raise Problem(f"There is no topic '{excerpt(name, 80)}'. `thoughtdag topics` lists them.")
    return found[0]


def add_topic(paths: Paths, name: str, about: str, projects: Sequence[str] = ()) -> Topic:
    with ledger(paths, write=True):
        topics = load_topics(paths)
        name, about = _checked(name, about, topics)
        topic = Topic(free_id(name, {each.id.casefold() for each in topics}), name, about, tuple(projects))
        _save(paths, [*topics, topic], len(topics), topic)
    return topic


def put_topic(paths: Paths, topic: Topic) -> None:
    """Lists a project, or brings back a topic that was removed."""
    with ledger(paths, write=True):
        _append(paths, topic)


def edit_topic(
    paths: Paths, topic_id: str, name: str, about: str, projects: Sequence[str] | None = None
) -> Topic:
    """It keeps its id, its dossier and the labels that the user gave."""
    with ledger(paths, write=True):
        keep_id(paths, old := find_topic(paths, topic_id))
        topics = load_topics(paths)
        name, about = _checked(name, about, [each for each in topics if each != old])
        projects = old.projects if projects is None or old.whole else projects
        topic = Topic(old.id, name, about, tuple(projects), old.whole)
        _save(paths, [topic if each == old else each for each in topics], topics.index(old), topic)
    return topic


def remove_topic(paths: Paths, topic_id: str) -> Topic:
    """Its dossier and labels stay, for when it is added again. Its waiting facts go to the inbox."""
    with ledger(paths, write=True) as book:
        old, topics = find_topic(paths, topic_id), load_topics(paths)
        if old.whole and _is_indexed(paths, old):
            raise Problem(f"{old.name} is a project, and stays a topic. `sources --exclude` drops a project.")
        _save(paths, [each for each in topics if each != old], topics.index(old), None)
        book.execute("UPDATE facts SET topic = '' WHERE topic = ? AND state = 'waiting'", (old.id,))
    return old


def _is_indexed(paths: Paths, project: Topic) -> bool:
    with history(paths) as index:
        return bool(covered_by(index, project.projects) & indexed_projects(index).keys())


def _checked(name: str, about: str, others: Sequence[Topic]) -> tuple[str, str]:
    name, about = tidy(name), tidy(about)
    if not name:
        raise Problem("A topic needs a name. Give it one.")
    if len(name) > LONGEST_NAME or len(about) > LONGEST_SENTENCE:
        raise Problem(
            f"A topic's name holds {LONGEST_NAME} characters and its sentence {LONGEST_SENTENCE}. Shorten it."
        )
    if any(each.name.casefold() == name.casefold() and not each.whole for each in others):
        raise Problem(f"There is a topic '{name}' already. Edit it, or choose another name.")
    return name, about


def _topics_in(table: dict[str, Any], path: Path) -> list[Topic]:
    table = {key.lower(): value for key, value in table.items()}
    version = table.pop("version", VERSION)
    if isinstance(version, int) and version > VERSION:
        raise TooNew(path, version, "version")
    entries = table.pop("topic" if "topic" in table else "topics", [])
    if table or not isinstance(entries, list) or not all(isinstance(each, dict) for each in entries):
        raise Problem(f"{path} holds something other than [[topic]] tables. Mend it; it was left as it is.")
    topics: list[Topic] = []
    for number, entry in enumerate(entries, 1):
        fields = {key.lower(): value for key, value in entry.items()}
        name, about, id = (fields.get(key, "") for key in ("name", "about", "id"))
        if not all(isinstance(each, str) for each in (name, about, id)) or not name.strip():
            raise Problem(f"Topic {number} in {path} needs `name` and `about` in quotes. Mend it.")
        projects, whole = fields.get("projects", []), fields.get("whole") is True
        if not (isinstance(projects, list) and all(isinstance(each, str) and each for each in projects)):
            raise Problem(
                f"Topic {number} in {path} needs `projects` as a list of folders in quotes. Mend it."
            )
        id = id or slug(name)
        # The id names a file.
        if not re.fullmatch(r"\w[\w-]{0,59}", id) or any(
            each.id.casefold() == id.casefold() for each in topics
        ):
            raise Problem(
                f"Topic {number} in {path} needs an id of its own, of letters, digits and -. Mend it."
            )
        topics.append(Topic(id, tidy(name), tidy(about), tuple(projects), whole and len(projects) == 1))
    return topics


def _table(topic: Topic) -> str:
    given = {key: value for key, value in topic._asdict().items() if value or key == "about"}
    fields = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in given.items())
    return f"[[topic]]\n{''.join(fields)}"


def _save(paths: Paths, topics: list[Topic], place: int, topic: Topic | None) -> None:
    """Only the table at `place` is touched, so the user's comments stay."""
    import tomllib

    path = topics_path(paths)
    before = read_text(path, MEGABYTE) if path.exists() else ""
    head, *tables = re.split(r"(?im)^(?=[ \t]*\[\[\s*topics?\s*\]\])", before if before.strip() else _HEAD)
    comments = re.findall(r"(?m)^[ \t]*#.*\n?", "".join(tables[place : place + 1]))
    table = _table(topic) if topic else ""
    if tables:  # as the user spells it
        table = table.replace("[[topic]]", tables[0].partition("]]")[0] + "]]", 1)
    tables[place : place + 1] = [table + "".join(comments)]
    text = "\n\n".join(part.strip("\n") for part in (head, *tables) if part.strip()) + "\n"
    try:
        faithful = _topics_in(tomllib.loads(text), path) == topics
    except (ValueError, Problem):
        faithful = False
    write_text(path, text if faithful else "\n".join([_HEAD, *map(_table, topics)]))
