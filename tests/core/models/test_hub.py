import asyncio
import hashlib

import pytest

from tests.fake_model import Fail, Raw
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.models import hub

SPEC = "owner/repo/m.gguf"
ROUTE = "/owner/repo/resolve/main/m.gguf"
DATA = b"GGUF" + bytes(range(256)) * 2048
PIECE = 256 * 1024


@pytest.fixture(autouse=True)
def mock_hub(fake, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", fake.origin)
    digest = hashlib.sha256(DATA).hexdigest()
    fake.routes[ROUTE] = Raw(b"", 302, {"location": "/blob", "x-linked-etag": f'"{digest}"'})
    fake.routes["/blob"] = Raw([DATA[:PIECE], DATA[PIECE:]])


async def test_a_file_is_downloaded_once(fake, paths):
    progress = []
    path = await hub.download(hub.parse_spec(SPEC), paths, lambda done, _: progress.append(done))
    assert (path.read_bytes(), progress[0], progress[-1]) == (DATA, 0, len(DATA))
    assert [await hub.download(SPEC, paths)] == hub.downloaded(paths) == [path]
    assert fake.paths.count(ROUTE) == 1


@pytest.mark.parametrize("rest", [Raw(DATA[PIECE - 1 :], 206), Raw(DATA)], ids=["range", "no ranges"])
async def test_a_cancelled_download_carries_on(fake, paths, rest):
    fake.hold()
    begun = asyncio.Event()
    task = asyncio.create_task(hub.download(SPEC, paths, lambda done, _: done and begun.set()))
    await begun.wait()
    with pytest.raises(Problem, match="already being downloaded"):
        await hub.download(SPEC, paths)
    task.cancel()
    await asyncio.wait([task])
    assert hub.downloaded(paths) == []
    fake.routes["/blob"] = rest
    assert (await hub.download(SPEC, paths)).read_bytes() == DATA


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (Fail(403), "answered 403"),
        (Fail(416), "answered 416"),
        (Raw(DATA[:-1] + b"x"), "damaged"),
        (Raw(DATA[:9], drop=True), "stopped"),
    ],
)
async def test_a_failed_download_gives_no_model_and_can_be_repeated(fake, paths, response, message):
    fake.routes["/blob"] = response
    with pytest.raises(Problem, match=message):
        await hub.download(SPEC, paths)
    assert hub.downloaded(paths) == []
    fake.routes["/blob"] = Raw(DATA)
    assert (await hub.download(SPEC, paths)).read_bytes() == DATA


@pytest.mark.parametrize("text", ["m.gguf", "a/m.gguf", "a/b/m.bin", "a/b/../../../m.gguf", "/a/b/m.gguf"])
def test_bad_specs(text):
    with pytest.raises(Problem, match="OWNER/REPO"):
        hub.parse_spec(text)


def test_the_default_has_a_valid_spec():
    assert hub.parse_spec(hub.DEFAULT.spec) == hub.DEFAULT
