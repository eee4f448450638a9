import asyncio
from contextlib import closing

import pytest

from tests.fake_model import FakeModel
from thoughtdag.core.answers.asker import Asker
from thoughtdag.core.materials.drafts import Draft
from thoughtdag.core.models.connections import Connections
from thoughtdag.core.store.store import Store
from thoughtdag.core.store.workspace import Workspace


@pytest.fixture
def fake():
    with FakeModel(lambda messages: f"Re {messages[-1]['content']}") as fake:
        yield fake


@pytest.fixture
def workspace(paths):
    with closing(Store(paths)) as store:
        yield Workspace(store, store.create("c"))


@pytest.fixture
def asker(workspace, paths, fake):
    return Asker(workspace, Connections(paths, fake.environ))


@pytest.fixture
def ask(asker):
    async def ask(question, *parents):
        generation = asker.ask(Draft(question, parents))
        assert (await generation.run()).answered
        return generation.node

    return ask


@pytest.fixture
def under_way(fake):
    """Run a generation up to its first word. It goes on at `fake.release()`."""

    async def under_way(generation):
        fake.hold()
        begun = asyncio.Event()
        task = asyncio.create_task(generation.run(begun.set))
        await asyncio.wait_for(begun.wait(), 20)
        return task

    return under_way
