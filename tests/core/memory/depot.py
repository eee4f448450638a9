"""A small indexed history with a topic, and short ways to write its dossier."""

import asyncio
from contextlib import closing
from pathlib import Path

from tests.importers.agents.indexed import put, record, refreshed
from thoughtdag.core.graph.canvas import Change
from thoughtdag.core.graph.model import Node, Source, Version
from thoughtdag.core.memory.dossiers import dossiers, review
from thoughtdag.core.memory.dossiers.writer import Writer
from thoughtdag.core.memory.refs import TurnRef
from thoughtdag.core.memory.topics import topics
from thoughtdag.core.models.connections import Connections
from thoughtdag.core.store.records import NewCanvas
from thoughtdag.core.store.store import Store

TALK = [
    ("What is the depot tracker?", "The depot tracker is a service that counts crates."),
    ("How many parts go in a depot crate?", "We decided on 30 parts per crate."),
    ("Which locks for the depot?", "We chose Redis locks for the stock table. The timeout is still open."),
    ("Suggest a name for my tabby kitten", "Biscuit suits a tabby."),
]


def talk(id, *turns, cwd=None):
    texts = [text for turn in turns for text in turn]
    data = b"".join(
        record(
            id, "assistant", f"{id}-{n}", f"{id}-{n - 1}", [{"type": "text", "text": text}], cwd or Path.cwd()
        )
        if n % 2
        else record(id, "user", f"{id}-{n}", f"{id}-{n - 1}" if n else None, text, cwd or Path.cwd())
        for n, text in enumerate(texts)
    )
    put(Path.home() / ".claude/projects/-p" / f"{id}.jsonl", data)
    with refreshed():
        pass


def ref(turn, session="s1"):
    return TurnRef("claude-code", session, turn, date="2026-01-02")


class Depot:
    def __init__(self, paths):
        talk("s1", *TALK)
        self.paths, self.store = paths, Store(paths)
        self.topic = topics.add_topic(paths, "Depot", "Counting crates and parts in stock")
        self.file = dossiers.dossier_path(paths, "depot")

    def writer(self, mode="build", fake=None, **options):
        connections = Connections(self.paths, fake.environ if fake else {})
        model = connections.default
        return Writer(self.paths, self.store, connections, self.topic, mode, model, **options)

    def write(self, mode="build", fake=None, accept=True, **options):
        written = asyncio.run(self.writer(mode, fake, **options).run())
        if accept:
            self.answer(None, True)
        return written

    def pending(self):
        return review.pending(self.paths, self.store, self.topic)

    def answer(self, *how):
        return review.answer(self.paths, self.store, self.topic, *how)

    def id_of(self, words):
        return next(each.id for each in self.pending() if words in each.sentence.text)

    def texts(self, section=None):
        sections = dossiers.load_dossier(self.paths, "depot").sections
        return [each.text for title in sections if section in (None, title) for each in sections[title]]

    def retract(self, turn):
        content = Change("")
        source = Source("claude-code", "s1", turn)
        content.put(Node("n", (Version("Q", "A"),), order=0, archived=True, source=source))
        with closing(Store(self.paths)) as store:
            store.add([NewCanvas(f"mirror {turn}", content)])
