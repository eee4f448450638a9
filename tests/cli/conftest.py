import io
import json
import subprocess
import sys
from contextlib import closing
from typing import NamedTuple

import pytest

from tests.fake_model import FakeModel
from thoughtdag.cli.main import main
from thoughtdag.core.graph.canvas import Canvas, Change
from thoughtdag.core.graph.model import Node, Version, Wire
from thoughtdag.core.graph.staleness import fingerprints
from thoughtdag.core.materials.drafts import unsent
from thoughtdag.core.store.records import NewCanvas
from thoughtdag.core.store.store import Store
from thoughtdag.core.store.workspace import Workspace

COMMAND = [sys.executable, "-m", "thoughtdag.cli"]


class Result(NamedTuple):
    status: int
    out: str
    err: str


class Cli:
    """The command line, run in this process. Helpers work on the canvas `c`."""

    def __init__(self, paths, capsys, monkeypatch):
        self.paths, self._capsys, self._monkeypatch = paths, capsys, monkeypatch

    def __call__(self, *words, stdin=b""):
        self._monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        status = main(list(map(str, words)))
        return Result(status, *self._capsys.readouterr())

    def ok(self, *words, **options):
        result = self(*words, **options)
        assert result.status == 0, result.err
        return result.out

    def json(self, *words, **options):
        return json.loads(self.ok("--json", *words, **options))

    def fails(self, *words, **options):
        """The one line that a failure prints."""
        result = self(*words, **options)
        assert result.status == 1, result
        assert len(result.err.splitlines()) == 1, result.err
        assert "A fault in" not in result.err
        return result.err

    def ask(self, question, *parents):
        return self.json("ask", "c", question, *(f"--from={id}" for id in parents))["id"]

    def nodes(self):
        return {node["id"]: node for node in self.json("log", "c")["nodes"]}

    def sent(self, id):
        return [message["content"] for message in self.json("context", "c", id)["messages"]]

    def unsent(self):
        with closing(Store(self.paths)) as store:
            return [draft.question for draft in unsent(Workspace(store, store.find("c")))]

    def chain(self, *ids, answer="A {}"):
        """Make `c` a line of answered turns."""
        content = Change("")
        for order, id in enumerate(ids):
            content.put(Node(id, (Version(f"Q {id}", answer.format(id)),), order=order))
            if order:
                content.put(Wire(f"w{order}", ids[order - 1], id, order))
        for id, fingerprint in fingerprints(Canvas().apply(content)).items():
            content.nodes[id] = content.nodes[id].with_version(0, fingerprint=fingerprint)
        with closing(Store(self.paths)) as store:
            store.add([NewCanvas("c", content)])


@pytest.fixture
def cli(paths, capsys, monkeypatch):
    return Cli(paths, capsys, monkeypatch)


@pytest.fixture
def fake(monkeypatch):
    monkeypatch.setattr("thoughtdag.core.models.call.BACKOFF_SECONDS", 0)
    with FakeModel(lambda messages: f"Re {messages[-1]['content']}") as fake:
        for name, value in fake.environ.items():
            monkeypatch.setenv(name, value)
        yield fake


@pytest.fixture
def spawn():
    """Start the command line as a process of its own."""
    started = []

    def spawn(*words, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen([*COMMAND, *words], **pipes | options))
        return started[-1]

    yield spawn
    for process in started:
        with process:
            process.kill()
