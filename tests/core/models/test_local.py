import pytest

from thoughtdag.core.models.call import Call
from thoughtdag.core.models.endpoint import Endpoint, Model
from thoughtdag.core.models.failures import Unreachable
from thoughtdag.core.models.providers import local


@pytest.mark.parametrize(
    ("installed", "content", "message"),
    [
        (False, b"GGUF", "not installed"),
        (True, None, "Cannot read"),
        (True, b"<html>", "not a GGUF"),
        (True, b"GGUF and then nonsense", "could not load m.gguf"),
    ],
)
async def test_what_cannot_run_is_explained_quietly(
    tmp_path, monkeypatch, capfd, installed, content, message
):
    monkeypatch.setattr(local, "available", lambda: installed)
    path = tmp_path / "m.gguf"
    if content:
        path.write_bytes(content)
    with pytest.raises(Unreachable, match=message):
        await Call(Model(Endpoint("local", "local"), str(path)), [("user", "Hi")]).run()
    assert capfd.readouterr() == ("", "")
