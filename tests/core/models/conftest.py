import socket

import pytest

from tests.fake_model import FakeModel
from thoughtdag.core.models import call
from thoughtdag.core.models.endpoint import Endpoint, Model
from thoughtdag.core.models.providers import openai


@pytest.fixture(autouse=True)
def fresh_and_impatient(monkeypatch):
    monkeypatch.setattr(call, "BACKOFF_SECONDS", 0)
    monkeypatch.setattr(openai, "_ollama_urls", set())
    monkeypatch.setattr(openai, "_responses_models", set())


@pytest.fixture
def fake():
    with FakeModel("It is Paris.") as server:
        yield server


@pytest.fixture
def model(fake):
    """Makes a model on the fake server."""

    def make(api="openai", **settings):
        return Model(Endpoint(**{"name": "test", "api": api, "url": fake.url} | settings), "fake")

    return make


@pytest.fixture
def dead_url():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}/v1"
