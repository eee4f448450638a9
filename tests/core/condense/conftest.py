import pytest

from tests.fake_model import FakeModel
from thoughtdag.core.models.connections import Connections
from thoughtdag.core.store.store import Store


@pytest.fixture
def store(paths):
    store = Store(paths)
    yield store
    store.close()


@pytest.fixture
def fake():
    with FakeModel("- Noted: the checkout pool, and the proxy log.") as fake:
        yield fake


@pytest.fixture
def connections(paths, fake):
    return Connections(paths, fake.environ)
