"""Against a real Ollama and a real GGUF."""

import asyncio
import os
import subprocess
import sys

import httpx
import pytest
from msgspec.structs import replace

from thoughtdag.core.models.call import Call, check_connection
from thoughtdag.core.models.catalogue import find_window
from thoughtdag.core.models.endpoint import Endpoint, Model
from thoughtdag.core.models.failures import Overflow
from thoughtdag.core.models.providers import local

pytestmark = pytest.mark.live

FILLER = [("user", "The build ran on the second machine without warnings."), ("assistant", "Noted.")]


def setting(name):
    return os.environ.get(name) or pytest.skip(f"{name} is not set")


@pytest.fixture
def built_in():
    if not local.available():
        pytest.skip("the local extra is not installed")
    yield Model(Endpoint("local", "local", temperature=0, max_tokens=24), setting("LIVE_GGUF"))
    local.stop()


@pytest.fixture(params=["ollama", "ollama through /v1", "built in"])
def real(request):
    if request.param == "built in":
        return request.getfixturevalue("built_in")
    api, path = ("ollama", "") if request.param == "ollama" else ("openai", "/v1")
    endpoint = Endpoint("live", api, setting("LIVE_OLLAMA") + path, temperature=0, max_tokens=24)
    return Model(endpoint, setting("LIVE_MODEL"))


def changed(model, **settings):
    return Model(replace(model.endpoint, **settings), model.name)


async def test_two_answers_at_once(real, capfd):
    window = await find_window(real)
    calls = [
        Call(real, [("user", f"What is the capital of {land}?")], window) for land in ("France", "Italy")
    ]
    await asyncio.gather(*(call.run() for call in calls))
    assert window and "Paris" in calls[0].text and "Rome" in calls[1].text
    assert all(call.input_tokens and not call.errors for call in calls)
    assert "answered" in await check_connection(real)
    assert capfd.readouterr() == ("", "")


async def test_too_much_is_refused_not_cut(real):
    call = Call(changed(real, window=256), [*FILLER * 30, ("user", "What ran?")])
    with pytest.raises(Overflow):
        await call.run()
    assert call.text == ""


async def test_a_stopped_answer_frees_the_model(real):
    call = Call(changed(real, max_tokens=4000), [("user", "Write a very long story.")])
    task = asyncio.create_task(call.run(lambda: call.text and task.cancel()))
    await asyncio.wait([task])
    assert call.text and call.finish_reason is None
    assert "answered" in await check_connection(real)


async def test_the_built_in_port_needs_the_key(built_in):
    async with local.serve(built_in) as link, httpx.AsyncClient() as client:
        body = Call(built_in, [("user", "Hi")]).body
        response = await client.post(f"{link.endpoint.url}/chat/completions", json=body)
    assert response.status_code == 401


def test_the_built_in_model_ends_with_a_killed_parent(built_in):
    # The child is handed the parent's stderr here, so that pipe closes only when both are gone.
    code = (
        "import asyncio, os, subprocess, sys; subprocess.DEVNULL = None;"
        "from thoughtdag.core.models.catalogue import Endpoint, Model, find_window;"
        "print(asyncio.run(find_window(Model(Endpoint('local', 'local'), sys.argv[1]))), flush=True);"
        "os.kill(os.getpid(), 9)"
    )
    ended = subprocess.run([sys.executable, "-c", code, built_in.name], capture_output=True, timeout=120)
    assert (ended.returncode, int(ended.stdout) > 0) == (-9, True)
