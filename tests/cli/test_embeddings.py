from hashlib import sha256

import pytest

from tests.fake_model import Raw
from tests.importers.agents.indexed import talk
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.memory.recall import embedder
from thoughtdag.core.models.hub import HubFile

QUESTION = "Which grain suits the loaf?"


def embed(text):
    is_baking = "flour" in text or "loaf" in text
    return bytes([127, 0] if is_baking else [0, 127]).ljust(embedder.WIDTH, b"\0")


@pytest.fixture(autouse=True)
def model(cli, fake, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", fake.origin)
    monkeypatch.setattr(embedder, "FILES", (HubFile("o/r", "m.onnx", sha256=sha256(b"weights").hexdigest()),))
    monkeypatch.setattr(embedder, "has_runtime", lambda: True)
    monkeypatch.setattr(embedder, "load", lambda data: embed)
    fake.routes["/o/r/resolve/main/m.onnx"] = Raw(b"weights")
    talk("s", ("Count the depot crates", "Each holds 30 parts."))
    talk("t", ("Name a sourdough flour", "Rye ferments quickly."))


def recalled(cli):
    return [(item["session"], item["reason"]) for item in cli.json("memory", "recall", QUESTION)["items"]]


def test_meaning_is_matched_only_while_it_is_on(cli):
    pytest.importorskip("numpy")
    assert recalled(cli) == []
    assert cli.json("embeddings", "on", "--yes") == {"on": True, "embedded": 2, "turns": 2}
    assert recalled(cli) == [("t", "a like meaning in the question")]
    talk("u", ("Weigh the flour", "It is 500 g."))
    assert {session for session, _ in recalled(cli)} == {"t", "u"}
    cli.ok("embeddings", "off")
    assert recalled(cli) == []


def test_nothing_is_downloaded_unasked_and_another_file_is_refused(cli, fake):
    assert "--yes" in cli("embeddings", "on").err
    assert fake.paths == []
    fake.routes["/o/r/resolve/main/m.onnx"] = Raw(b"other")
    assert "arrived damaged" in cli("embeddings", "on", "--yes").err
    assert not cli.json("embeddings", "status")["on"]


def test_a_model_that_does_not_load_leaves_the_words(cli, monkeypatch):
    def load(data):
        raise Problem("The embedding model did not load.")

    monkeypatch.setattr(embedder, "load", load)
    assert "did not load" in cli("embeddings", "on", "--yes").err
    found = cli.json("memory", "recall", "depot crates")
    assert len(found["items"]) == 1 and "words alone" in found["warning"]
