from contextlib import asynccontextmanager

import pytest

from tests.fake_model import FakeModel
from tests.tui.user import User
from thoughtdag.core.store.store import Store
from thoughtdag.services.example import open_example
from thoughtdag.services.home import Services
from thoughtdag.tui.app import Application


@pytest.fixture
def store(paths):
    store = Store(paths)
    yield store
    store.close()


@pytest.fixture
def model(monkeypatch):
    """A connected model that says how many messages it was sent."""
    with FakeModel(lambda messages: f"I read {len(messages)} messages.", window=8000) as fake:
        for name, value in fake.environ.items():
            monkeypatch.setenv(name, value)
        yield fake


@pytest.fixture
def start(paths, store):
    """Open the workspace: on the example, on a new canvas of a given name, or (None) as it was left."""

    @asynccontextmanager
    async def started(canvas="example", node=None, size=(120, 36)):
        if canvas == "example":
            canvas = open_example(store)
        elif type(canvas) is str:
            canvas = store.create(canvas)
        services = Services()
        services.store = store
        app = Application(services, canvas, node)
        async with app.run_test(size=size) as pilot:
            user = User(pilot)
            await user.settle()
            yield user
            await app.leave()

    return started
