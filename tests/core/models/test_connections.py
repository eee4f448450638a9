from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from msgspec.structs import replace

from thoughtdag.core.base.errors import Problem
from thoughtdag.core.base.files import write_text
from thoughtdag.core.models.catalogue import PRESETS
from thoughtdag.core.models.connections import Connections
from thoughtdag.core.models.endpoint import Endpoint, Model
from thoughtdag.core.models.providers.openai import OpenAI
from thoughtdag.core.models.transport import read_key

LAB = Endpoint("lab", "openai", "http://127.0.0.1:9/v1")
VARIABLES = {"TDAG_BASE_URL": "http://127.0.0.1:8/v1/", "TDAG_MODEL": "m"}
TABLE = '[endpoints.lab]\napi = "openai"\nurl = "http://127.0.0.1:9/v1"\n'


def test_nothing_is_connected_at_first(paths):
    connections = Connections(paths, {})
    assert (connections.default, connections.endpoints, paths.config.exists()) == (None, {}, False)
    with pytest.raises(Problem, match="thoughtdag connect"):
        connections.resolve()


@pytest.mark.parametrize("endpoint", [p.endpoint for p in PRESETS if p.endpoint.name != "custom"])
def test_a_choice_lasts(paths, endpoint):
    model = Model(replace(endpoint, window=9, temperature=0.0), "/org/m")
    Connections(paths, {}).choose(model)
    assert Connections(paths, {}).default == model
    assert (paths.config / "models.toml").read_text().startswith("version = 1\n")


def test_specs(paths):
    first, second = Connections(paths, {}), Connections(paths, {})
    other = replace(LAB, name="other")
    first.choose(Model(other, "a"))
    second.choose(Model(LAB, "b"))
    assert second.resolve("other/org/m") == Model(other, "org/m")
    assert second.resolve("org/m") == Model(LAB, "org/m")
    assert second.resolve("other") == Model(LAB, "other")


def test_variables_win_over_the_file_until_a_model_is_chosen(paths):
    Connections(paths, {}).choose(Model(LAB, "saved"))
    connections = Connections(paths, VARIABLES | {"TDAG_API_KEY": "k"})
    assert connections.default == Model(
        Endpoint("env", "openai", "http://127.0.0.1:8/v1", "TDAG_API_KEY"), "m"
    )
    connections.choose(Model(LAB, "chosen"))
    assert (connections.default.spec, connections.resolve("env/x").spec) == ("lab/chosen", "env/x")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"TDAG_MODEL": ""}, "TDAG_MODEL is not"),
        ({"TDAG_BASE_URL": ""}, "TDAG_BASE_URL is not"),
        ({"TDAG_BASE_URL": "ftp://x"}, "TDAG_BASE_URL: That is not"),
    ],
)
def test_bad_variables(paths, changes, message):
    connections = Connections(paths, VARIABLES | changes)
    assert connections.default is None
    with pytest.raises(Problem, match=message):
        connections.resolve()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("default = ", "not valid TOML"),
        ("version = 2\nnew = 1", "newer"),
        ("colour = 1", "unknown field `colour`"),
        ('default = "gone/m"', "names no model"),
        (TABLE + 'api_key = "sk-secret"', "lab: .*unknown field `api_key`"),
        (TABLE + 'key_env = "sk-secret"', "not the key"),
        (TABLE + "window = 0", "window"),
        (TABLE + "temperature = nan", "temperature"),
        ('[endpoints.lab]\napi = "openai"', "URL"),
    ],
)
def test_a_bad_file_is_reported_and_kept(paths, text, message):
    opened_before = Connections(paths, {})
    write_text(opened_before.path, text)
    for attempt in (lambda: Connections(paths, {}), lambda: opened_before.choose(Model(LAB, "m"))):
        with pytest.raises(Problem, match=f"models.toml.*{message}") as caught:
            attempt()
        assert "sk-secret" not in str(caught.value)
    assert opened_before.path.read_text() == text


def test_a_saved_key_is_private_and_goes_with_its_endpoint(paths):
    connections = Connections(paths, {})
    endpoint = connections.save_key(replace(LAB, key_env="OLD"), " sk-secret\n")
    connections.choose(Model(endpoint, "m"))
    connections.save_key(replace(LAB, url="http://127.0.0.1:7/v1"), "for-another-server")
    key_file = Path(endpoint.key_file)
    assert (read_key(endpoint), key_file.stat().st_mode & 0o777) == ("sk-secret", 0o600)
    assert "sk-secret" not in connections.path.read_text()
    key_file.chmod(0o640)
    with pytest.raises(Problem, match="chmod 600"):
        read_key(endpoint)
    assert read_key(connections.save_key(LAB, "new")) == "new"
    connections.remove("lab")
    assert (key_file.exists(), connections.default, Connections(paths, {}).endpoints) == (False, None, {})
    with pytest.raises(Problem, match="No endpoint named lab"):
        connections.remove("lab")


def test_the_users_own_key_file_is_found_beside_the_settings_and_never_deleted(paths):
    write_text(paths.config / "models.toml", TABLE + 'key_file = "mine"')
    write_text(paths.config / "mine", "k")
    connections = Connections(paths, {})
    assert read_key(connections.endpoints["lab"]) == "k"
    connections.remove("lab")
    assert (paths.config / "mine").exists()


@pytest.mark.parametrize(
    "settings", [{"key_env": "gsk_secret"}, {"key_env": "TWO"}, {"key_file": "gsk_secret"}]
)
def test_a_bad_key_is_not_quoted(monkeypatch, settings):
    monkeypatch.setenv("TWO", "secret\nlines")
    with pytest.raises(Problem) as caught:
        read_key(replace(LAB, **settings))
    assert "secret" not in str(caught.value)


def test_windows_are_remembered(paths):
    write_text(paths.data / "windows.json", "damaged")
    Connections(paths, {}).remember_window(Model(LAB, "m"), 512)
    connections = Connections(paths, {})
    assert connections.window(Model(LAB, "m")) == 512
    assert connections.window(Model(replace(LAB, window=9), "m")) == 9
    assert connections.window(Model(replace(LAB, url="http://127.0.0.1:7"), "m")) is None


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        (" localhost:8080 ", "http://localhost:8080/v1"),
        ("models.example/api/v1/", "https://models.example/api/v1"),
        ("HTTP://[::1]:80/v1/chat/completions", "http://[::1]:80/v1"),
    ],
)
def test_typed_urls(typed, url):
    assert OpenAI.base_url(typed) == OpenAI.base_url(url) == url


@pytest.mark.parametrize("typed", ["", "ftp://x", "http://", "x:port", "http://[", "a b", "a..b", "x/?key=1"])
def test_bad_urls(typed):
    with pytest.raises(Problem, match="URL"):
        OpenAI.base_url(typed)


def test_choices_that_are_saved_at_once_are_all_kept(paths):
    names = {f"lab{number}" for number in range(12)}
    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(lambda name: Connections(paths, {}).choose(Model(replace(LAB, name=name), "m")), names))
    assert Connections(paths, {}).endpoints.keys() == names
