"""A small indexed history with a topic, and short ways to write its dossier."""

import asyncio
import re
from contextlib import closing
from pathlib import Path

from tests.fake_model import FakeModel
from tests.importers.agents.indexed import put, record, refreshed
from thoughtdag.core.graph.canvas import Change
from thoughtdag.core.graph.model import Node, Source, Version
from thoughtdag.core.memory.dossiers import dossiers, review
from thoughtdag.core.memory.dossiers.view import view
from thoughtdag.core.memory.dossiers.writer import Writer
from thoughtdag.core.memory.refs import TurnRef
from thoughtdag.core.memory.topics import topics
from thoughtdag.core.models.connections import Connections
from thoughtdag.core.store.records import NewCanvas
from thoughtdag.core.store.store import Store

TALK = [
    ("What is the depot tracker?", "The depot tracker is a service that counts crates."),
    ("Put 30 parts in a depot crate", "We decided on 30 parts per crate."),
    (
        "Use Redis locks for the depot's stock table",
        "We chose Redis locks for the stock table. The timeout is still open.",
    ),
    ("Suggest a name for my tabby kitten", "Biscuit suits a tabby."),
]
CRATES, REDIS = "We decided on 30 parts per crate.", "We chose Redis locks for the stock table."
REVERSAL = (
    "Use Postgres locks in the depot, not Redis locks",
    "We switched to Postgres locks from Redis locks.",
)
_NOTES = {
    TALK[0][1]: "WHAT",
    CRATES: "DECIDED",
    REDIS: "DECIDED",
    "The timeout is still open.": "OPEN",
    REVERSAL[1]: "DECIDED",
}


def notes(messages):
    """Replies as a model would that knows `TALK` and `REVERSAL`."""
    request, lines = messages[-1]["content"], []
    redis = re.search(rf"(N\d+) DECIDED: {REDIS}", request)
    for number, turn in re.findall(r"(?s)\[T(\d+)\](.*?)\n\n", request):
        for text, tag in _NOTES.items():
            if text in turn and not (text == REDIS and REVERSAL[1] in request):
                replaces = f" (replaces {redis[1]})" if redis and text == REVERSAL[1] else ""
                lines.append(f"{tag}: {text} [T{number}]{replaces}")
    return "\n".join(lines) or "NONE"


def talk(id, *turns, cwd=None, day=2):
    texts = [text for turn in turns for text in turn]
    data = b"".join(
        record(
            id, "assistant", f"{id}-{n}", f"{id}-{n - 1}", [{"type": "text", "text": text}], cwd or Path.cwd()
        )
        if n % 2
        else record(id, "user", f"{id}-{n}", f"{id}-{n - 1}" if n else None, text, cwd or Path.cwd())
        for n, text in enumerate(texts)
    )
    put(
        Path.home() / ".claude/projects/-p" / f"{id}.jsonl",
        data.replace(b"2026-01-02", b"2026-01-%02d" % day),
    )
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

    def by_model(self, mode="build", reply=notes, **options):
        with FakeModel(reply) as fake:
            return self.write(mode, fake, **options)

    def page(self):
        return view(self.paths, self.store, self.topic)

    def pending(self):
        return review.pending(self.paths, self.store, self.topic)

    def answer(self, *how):
        return review.answer(self.paths, self.store, self.topic, *how)

    def id_of(self, words):
        return next(each.id for each in self.pending() if words in each.sentence.text)

    def texts(self, section=None):
        sections = dossiers.load_dossier(self.paths, self.topic.id).sections
        return [each.text for title in sections if section in (None, title) for each in sections[title]]

    def retract(self, turn):
        content = Change("")
        source = Source("claude-code", "s1", turn)
        content.put(Node("n", (Version("Q", "A"),), order=0, archived=True, source=source))
        with closing(Store(self.paths)) as store:
            store.add([NewCanvas(f"mirror {turn}", content)])
