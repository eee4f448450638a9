import pytest

from tests.fake_model import Fail, FakeModel, Raw
from thoughtdag.cli import output
from thoughtdag.cli.commands import models
from thoughtdag.core.models import hub
from thoughtdag.core.models.providers import local


@pytest.fixture
def server():
    with FakeModel(window=4096) as server:
        yield server


@pytest.fixture
def no_runtime_needed(monkeypatch):
    async def answers(*_):
        return "It answered.", 8192

    monkeypatch.setattr(local, "available", lambda: True)
    monkeypatch.setattr(models.models, "test", answers)


def test_without_a_model_connect_only_lists(cli, server):
    assert cli.json("connect", server.url) == {"models": [{"name": "fake", "window": 4096}]}
    assert not server.requests
    assert "No model is connected" in cli.ok("models")


@pytest.mark.smoke
def test_a_connected_model_answers_with_its_key_until_it_is_removed(cli, server, monkeypatch):
    monkeypatch.setenv("LAB_KEY", "sk-made-up-for-this-test")
    connected = cli.json("connect", server.url, "--model", "fake", "--name", "lab", "--key-env", "LAB_KEY")
    assert connected == {"model": "lab/fake", "window": 4096}
    cli.ok("new", "c")
    cli.ask("Hello")
    assert server.headers[-1]["authorization"] == "Bearer sk-made-up-for-this-test"
    assert cli.json("models")["endpoints"] == [{"name": "lab", "api": "openai", "url": server.url}]
    assert cli.json("models", "--remove", "lab")["default"] is None
    assert "No model is connected" in cli.fails("ask", "c", "Hello")


def test_a_preset_takes_another_address_a_window_and_a_key_file(cli, server, tmp_path):
    key = tmp_path / "key"
    key.write_text("sk-made-up-for-this-test\n")
    key.chmod(0o644)
    words = ("connect", "vLLM", "--url", server.url, "--model", "fake", "--window", 512, "--key-file", key)
    assert "chmod 600" in cli.fails(*words)
    key.chmod(0o600)
    assert cli.json(*words) == {"model": "vllm/fake", "window": 512}


def test_a_saved_key_does_not_follow_its_endpoint_to_another_address(cli, server, monkeypatch):
    monkeypatch.setenv("LAB_KEY", "sk-made-up-for-this-test")
    cli.ok("connect", server.url, "--model", "fake", "--name", "lab", "--key-env", "LAB_KEY")
    cli.ok("connect", "lab", "--model", "other")
    assert "authorization" in server.headers[-1]
    with FakeModel() as elsewhere:
        cli.ok("connect", "lab", "--url", elsewhere.url, "--model", "fake")
    assert "authorization" not in elsewhere.headers[-1]


def test_a_failed_test_saves_nothing(cli, server, paths):
    server.script.append(Fail(404, "No such model"))
    assert "No such model" in cli.fails("connect", server.url, "--model", "typo")
    assert "preset" in cli.fails("connect", "olama")
    assert not (paths.config / "models.toml").exists()


def test_the_built_in_model_is_downloaded_only_when_approved(
    cli, server, paths, monkeypatch, no_runtime_needed
):
    monkeypatch.setenv("HF_ENDPOINT", server.origin)
    server.routes[f"/{hub.DEFAULT.repo}/resolve/main/{hub.DEFAULT.file}"] = Raw(b"GGUF weights")
    assert "MB" in cli.fails("connect", "local")
    assert not server.paths
    monkeypatch.setattr(output, "is_terminal", lambda stream: True)
    assert "░" in cli("connect", "local", "--yes").err
    assert cli.json("models")["default"] == f"local/{hub.DEFAULT.path(paths)}"
    assert "Connected" in cli.ok("connect", "local")


def test_the_built_in_model_takes_a_gguf_by_path(cli, tmp_path, no_runtime_needed):
    path = tmp_path / "small.gguf"
    assert "Cannot read" in cli.fails("connect", "local", "--model", path)
    path.write_bytes(b"GGUF weights")
    assert cli.json("connect", "local", "--model", path)["model"] == f"local/{path}"
