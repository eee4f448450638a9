import pytest

from tests.fake_model import Fail, Raw
from thoughtdag.core.models.catalogue import PRESETS, find_window, list_models
from thoughtdag.core.models.endpoint import ModelInfo
from thoughtdag.core.models.failures import ModelError, Unreachable
from thoughtdag.core.models.providers.program import Agent


@pytest.mark.parametrize(
    ("fields", "window"),
    [
        ({"meta": {"n_ctx": 256, "n_ctx_train": 8192}}, 256),
        ({"max_model_len": 300}, 300),
        ({"context_length": 400}, 400),
        ({"max_input_tokens": 500, "max_tokens": 9}, 500),
        ({"context_length": "big", "max_model_len": -1}, None),
        ({}, None),
    ],
)
async def test_windows_in_listings(fake, model, fields, window):
    fake.routes["/v1/models"] = {"data": [{"id": "other", "context_length": 7}, {"id": "fake", **fields}, 3]}
    assert await list_models(model().endpoint) == [ModelInfo("other", 7), ModelInfo("fake", window)]
    assert await find_window(model()) == await find_window(model("anthropic")) == window
    assert set(fake.paths) == {"/v1/models"}


async def test_lm_studio_gives_the_loaded_window(fake, model):
    fake.routes["/v1/models"] = {"data": [{"id": "fake", "owned_by": "organization_owner"}]}
    entry = {"key": "fake", "max_context_length": 99999, "loaded_instances": []}
    fake.routes["/api/v1/models"] = {"models": [entry]}
    assert await find_window(model()) is None
    entry["loaded_instances"].append({"id": "fake", "config": {"context_length": 4096}})
    assert await find_window(model()) == 4096


@pytest.mark.parametrize("response", [Fail(404), Fail(501), Raw(b"hello")])
async def test_no_listing(fake, model, response):
    fake.routes["/v1/models"] = response
    assert await find_window(model()) is None
    with pytest.raises(ModelError):
        await list_models(model().endpoint)


async def test_a_configured_window_wins(fake, model):
    fake.window = 9000
    assert (await find_window(model(window=100)), fake.paths) == (100, [])


@pytest.mark.parametrize("api", ["openai", "ollama", "anthropic"])
async def test_a_server_that_is_down(model, dead_url, api):
    with pytest.raises(Unreachable):
        await find_window(model(api, url=dead_url))


@pytest.mark.parametrize(
    ("configured", "loaded", "own", "trained", "window"),
    [
        (None, None, None, 131072, 8192),
        (None, None, None, 2048, 2048),
        (None, None, 256, 8192, 256),
        (None, 4096, None, 131072, 4096),
        (None, 32768, 16384, 131072, 32768),
        (None, 256, None, 131072, 8192),
        (512, 4096, 256, 8192, 512),
        (99999, None, None, 8192, 8192),
    ],
)
async def test_ollama_window(fake, model, configured, loaded, own, trained, window):
    fake.routes["/api/ps"] = {"models": [{"name": "fake:latest", "context_length": loaded}] if loaded else []}
    fake.routes["/api/show"] = {
        "parameters": f"stop x\nnum_ctx    {own}" if own else "",
        "model_info": {"general.architecture": "llama", "llama.context_length": trained},
    }
    assert await find_window(model("ollama", window=configured)) == window


async def test_an_old_ollama_is_refused(fake, model):
    fake.routes["/api/version"] = {"version": "0.9.6-rc1"}
    with pytest.raises(ModelError, match="Upgrade"):
        await find_window(model("ollama"))


@pytest.mark.parametrize("preset", PRESETS, ids=lambda each: each.name)
def test_a_preset_agrees_with_the_backend_that_it_loads(preset):
    assert preset.backend.api == preset.api
    if issubclass(preset.backend, Agent):
        assert (preset.title, preset.url) == (preset.backend.title, preset.backend.base_url(""))
