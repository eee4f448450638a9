"""The shelf holds all that recall may choose from for one question.

What the user pruned or retracted never gets here.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...base.errors import Problem
from ...base.paths import Paths
from ...base.text import count
from ...graph.recall import Item, item_tokens
from ...history.scope import projects_in
from ...mirror import LEDGER
from ...mirror.ledger import Ledger, node_id
from ...store.settings import AMOUNTS, Amount
from ...store.store import Store
from ...store.workspace import Workspace
from ...text.masking import mask
from ...text.tokens import estimate
from ..dossiers.dossiers import DECISIONS, LONGEST, Dossier, Sentence, load_dossier
from ..dossiers.outdated import outdated
from ..profile.profile import memory_block
from ..refs import TurnRef, retracted
from ..topics.projects import covered_by
from ..topics.topics import Topic, load_topics, topics_named
from . import excerpts
from .wording import Stance

WINDOW_SHARE = 0.4
SPARE = 1.3  # candidates are ranked to this many times the amount, so that there are more to bring


class Bounds:
    """Which turns an ask may draw on."""

    def __init__(
        self, store: Store, index: sqlite3.Connection, workspace: Workspace | None, project: str
    ) -> None:
        self.project = project
        self._index = index
        self._projects = set(projects_in(index, project)) if project else None
        self._retracted = retracted(store, index)
        nodes = workspace.canvas.nodes if workspace else {}
        ledgers = store.recall_all(workspace.id, LEDGER, Ledger) if workspace else []
        # By id too: a second import of this canvas, or the original of a mirrored fork, holds the same turns.
        self._nodes = set(nodes).union(*(ledger.parents for ledger in ledgers))
        self._sessions = {(ledger.runner, ledger.session) for ledger in ledgers}
        self._sessions |= {
            (source.runner, source.session) for node in nodes.values() if (source := node.source)
        }
        self._sessions |= {("canvas", workspace.id)} if workspace else set()

    def allows(self, ref: TurnRef, key: int) -> bool:
        return not (
            (ref.runner, ref.session) in self._sessions
            or (ref.node or node_id(key)) in self._nodes
            or ref.identity in self._retracted
        )

    @property
    def leaves_any_out(self) -> bool:
        projects = self._index.execute("SELECT DISTINCT project FROM sessions")
        return self._projects is not None and any(name not in self._projects for (name,) in projects)

    def allows_elsewhere(self, ref: TurnRef, key: int) -> bool:
        return self.allows(ref, key) and not self.in_project(ref)

    def allows_source(self, ref: TurnRef) -> bool:
        found = self._index.execute("SELECT key FROM turns WHERE row = ?", (ref.row(self._index),)).fetchone()
        return bool(found) and self.allows(ref, found[0]) and self.in_project(ref)

    def reaches(self, topic: Topic) -> bool:
        everywhere = self._projects is None or not topic.projects
        return everywhere or not covered_by(self._index, topic.projects).isdisjoint(self._projects or ())

    def outdated(self, sentences: Iterable[Sentence], observed: bool) -> dict[Sentence, str]:
        return outdated(self._index, sentences, observed)

    def in_project(self, ref: TurnRef) -> bool:
        sql = "SELECT project FROM sessions WHERE id = ? AND runner = ?"
        found = self._index.execute(sql, (ref.session, ref.runner))
        return self._projects is None or any(project in self._projects for (project,) in found)


class Shelf(NamedTuple):
    question: str
    limit: int
    about_limit: str
    project: str
    dossiers: list[tuple[Topic, Item]]
    named: list[str]  # the topics that the question names, best first
    excerpts: list[Item]  # near misses come last, and are held
    notes: list[str]
    elsewhere: int = 0  # turns of other projects that would have been offered
    stance: Stance = "open"

    @property
    def has_choices(self) -> bool:
        return bool(self.dossiers or self.excerpts) and self.stance != "follow-up"


def ceiling(amount: Amount, window: int | None) -> tuple[int, str]:
    if window and AMOUNTS[amount] > WINDOW_SHARE * window:
        return int(WINDOW_SHARE * window), "two fifths of the window"
    return AMOUNTS[amount], amount


def profile_item(paths: Paths) -> tuple[Item, ...]:
    text = memory_block(paths)
    if not text:
        return ()
    return (Item("profile", "profile", "Your preferences and identity", text, item_tokens("profile", text)),)


def gather(
    paths: Paths, index: sqlite3.Connection, question: str, bounds: Bounds, limit: tuple[int, str]
) -> Shelf:
    notes: list[str] = []
    dossiers = list(_dossiers(paths, bounds, notes))
    stance = excerpts.stance(index, question)
    ranked = excerpts.rank(
        index,
        question,
        int(SPARE * limit[0]),
        project=bounds.project,
        allowed=bounds.allows,
        stance=stance,
        near_misses=True,
    )
    named = [topic.id for topic in topics_named(question, [topic for topic, _ in dossiers])]
    # A question that was answered the same way on several days is brought once.
    distinct = {each.text.partition("\n")[2]: each for each in reversed(ranked)}
    items = [excerpt_item(each) for each in ranked if distinct[each.text.partition("\n")[2]] is each]
    elsewhere = []
    if bounds.leaves_any_out:
        elsewhere = excerpts.rank(index, question, limit[0], allowed=bounds.allows_elsewhere, stance=stance)
    return Shelf(question, *limit, bounds.project, dossiers, named, items, notes, len(elsewhere), stance)


def excerpt_item(excerpt: excerpts.Excerpt) -> Item:
    ref = excerpt.ref
    return Item(
        " ".join(ref.identity),
        "excerpt",
        f"{excerpt.title} · {ref.runner}, turn {ref.turn}",
        excerpt.text,
        excerpt.tokens,
        state="held" if excerpt.doubt else "sent",
        reason=f"{excerpt.why}, but {excerpt.doubt}" if excerpt.doubt else excerpt.why,
        runner=ref.runner,
        session=ref.session,
        turn=ref.turn,
        node=ref.node,
    )


def ref_of(item: Item) -> TurnRef:
    return TurnRef(item.runner, item.session, item.turn, item.node)


def _dossiers(paths: Paths, bounds: Bounds, notes: list[str]) -> Iterator[tuple[Topic, Item]]:
    """A damaged file costs only itself."""
    try:
        topics = load_topics(paths)
    except Problem as problem:
        notes.append(str(problem))
        return
    for topic in topics:
        try:
            if (dossier := load_dossier(paths, topic.id)) and (item := _dossier_item(topic, dossier, bounds)):
                yield topic, item
        except Problem as problem:
            notes.append(str(problem))


def _dossier_item(topic: Topic, dossier: Dossier, bounds: Bounds) -> Item | None:
    written = [sentence for sentences in dossier.sections.values() for sentence in sentences]
    allowed = {ref: bounds.allows_source(ref) for ref in {ref for each in written for ref in each.sources}}
    # What the user wrote by hand has no source, and belongs wherever the rest does.
    if not (any(map(bounds.in_project, allowed)) if allowed else bounds.reaches(topic)):
        return None
    usable = [each for each in written if all(map(allowed.__getitem__, each.sources))]
    if not (kept := _newest(usable, dossier)):
        return None
    doubts = bounds.outdated(kept, dossier.extractive)
    lines = [
        f"Dossier: {topic.name} ({'quoted from the logs' if dossier.extractive else 'a summary, unverified'})"
    ]
    for title, sentences in dossier.sections.items():
        if shown := [_line(each, doubts.get(each, "")) for each in sentences if each in kept]:
            lines += [f"{title}:", *shown]
    reasons = []
    if held := len(written) - len(usable):
        reasons.append(
            f"{count(held, 'sentence')} held back, whose sources are retracted, here, or out of reach"
        )
    if older := len(set(usable)) - len(kept):
        lines.append(f"[{count(older, 'older sentence')} left out, for length]")
        reasons.append(f"{count(older, 'older sentence')} left out; an update proposes merges")
    text = mask("\n".join(lines))
    return Item(
        f"dossier {topic.id}",
        "dossier",
        topic.name,
        text,
        item_tokens("dossier", text),
        reason="; ".join(reasons),
        sources=tuple(sorted({ref.identity for each in kept for ref in each.sources})),
    )


def _newest(sentences: list[Sentence], dossier: Dossier) -> set[Sentence]:
    """Of a dossier that has grown too long, the user's own lines come first, and then the decisions."""
    decisions = set(dossier.sections[DECISIONS])

    def worth(sentence: Sentence) -> tuple[bool, bool, str]:
        return (
            not sentence.sources,
            sentence in decisions,
            max((ref.date for ref in sentence.sources), default=""),
        )

    kept, room = set(), 2 * LONGEST
    for sentence in sorted(sentences, key=worth)[::-1]:
        if (room := room - estimate(_line(sentence, "")) - 1) < 0:
            break
        kept.add(sentence)
    return kept


def _line(sentence: Sentence, doubt: str) -> str:
    chip = f" [{sentence.sources[-1].chip}]" if sentence.sources else ""
    return f"- {sentence.text}{chip}" + (f" (possibly out of date: {doubt})" if doubt else "")
