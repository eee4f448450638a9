"""Replays of what real servers sent."""

import json
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest

from tests.fake_model import Raw
from tests.shared import SHARED, needs_shared
from thoughtdag.core.models import call as call_module
from thoughtdag.core.models import http_backend
from thoughtdag.core.models.call import Call
from thoughtdag.core.models.catalogue import find_window, list_models
from thoughtdag.core.models.endpoint import Model
from thoughtdag.core.models.failures import ModelError, Overflow

pytestmark = needs_shared

FOLDER = SHARED / "data" / "model-wire"
APIS = {"/v1/chat/completions": "openai", "/api/chat": "ollama", "/v1/messages": "anthropic"}
META = {path.name.removesuffix(".meta.json"): json.loads(path.read_text()) for path in FOLDER.glob("*.json")}
ANSWERS = sorted(n for n, meta in META.items() if meta["status"] == 200 and meta["request"]["path"] in APIS)
PARIS = "The capital of France is Paris."


def recorded(name):
    return (FOLDER / f"{name}.body").read_bytes()


def sample(name):
    return Raw(recorded(name), META[name]["status"], drop="client_exception" in META[name])


@pytest.fixture
def replay(fake, model):
    async def run(name, response=None):
        path = META[name]["request"]["path"]
        fake.routes[path] = response or sample(name)
        call = Call(model(APIS[path]), [("user", "Hello")])
        try:
            await call.run()
        except ModelError as error:
            return call, error
        return call, None

    return run


def outcome(call, error):
    return call.text, call.reasoning, call.finish_reason, call.usage, call.returned_model, str(error)


@pytest.mark.parametrize(
    ("name", "text", "finish", "tokens"),
    [
        ("llamacpp-stream-usage", PARIS, "stop", (43, 8)),
        ("llamacpp-anthropic-stream", PARIS, "end_turn", (43, 8)),
        ("llamacpp-unknown-model-accepted", PARIS, "stop", (43, 8)),
        ("ollama-chat-stream", PARIS, "stop", (22, 8)),
        ("ollama-v1-stream-usage", PARIS, "stop", (22, 8)),
        ("ollama-anthropic-stream", PARIS, "end_turn", (22, 8)),
        ("ollama-anthropic-overflow-silent", "Noted, entry 10.", "end_turn", (252, 9)),
        ("ollama-chat-fits-control", "The code word is PELICAN.", "stop", (127, 10)),
        ("llamacpp-stream-think-tags", "Paris.", "stop", (43, 18)),
    ],
)
async def test_finished_answers(replay, name, text, finish, tokens):
    call, error = await replay(name)
    assert (error, call.text, call.finish_reason, call.clean, call.capped) == (
        None,
        text,
        finish,
        True,
        False,
    )
    assert (call.input_tokens, call.output_tokens) == tokens
    assert call.returned_model.startswith("smol")
    assert call.reasoning == ("France." if "think" in name else "")


@pytest.mark.parametrize("name", [name for name in ANSWERS if "length" in name or "window-fills" in name])
async def test_capped_answers(replay, name):
    call, error = await replay(name)
    assert (error, call.capped, call.clean) == (None, True, False)
    thinking = "thinking" in name or "reasoning" in name
    assert (bool(call.reasoning), bool(call.text)) == (thinking, not thinking)


@pytest.mark.parametrize("name", [name for name in ANSWERS if "crash" in name])
async def test_a_crash_keeps_the_text_and_is_not_retried(replay, name):
    call, error = await replay(name)
    assert call.text.startswith("Once upon a")
    assert (call.finish_reason, call.retries, call.errors) == (None, 0, [str(error)])


async def test_unicode_line_separators_do_not_split_events(replay):
    call, _ = await replay("llamacpp-stream-unicode-separators")
    assert call.clean and "\u2028" in call.text and "\x85" in call.text


@pytest.mark.parametrize(
    ("name", "window"),
    [
        ("llamacpp-overflow-stream", 2048),
        ("llamacpp-anthropic-overflow", 2048),
        ("ollama-chat-overflow-refused", None),
    ],
)
async def test_overflow(replay, name, window):
    call, error = await replay(name)
    assert isinstance(error, Overflow)
    assert (error.window, call.retries) == (window, 0)


@pytest.mark.parametrize("name", [f"ollama-{api}-unknown-model" for api in ("chat", "v1", "anthropic")])
async def test_unknown_model(replay, name):
    _, error = await replay(name)
    assert "model 'nope' not found. Check the URL and the model's name" in str(error)


async def test_loading_and_role_order_are_both_overcome(fake, model):
    fake.script += [sample("llamacpp-loading"), sample("llamacpp-roles-must-alternate")]
    call = Call(model(), [("user", "a"), ("user", "b")])
    await call.run()
    assert (call.clean, call.retries) == (True, 2)
    assert fake.requests[-1]["messages"] == [{"role": "user", "content": "a\n\nb"}]


async def test_listings(fake, model):
    fake.routes = {f"/api/{route}": sample(f"ollama-{route}") for route in ("version", "tags", "show", "ps")}
    fake.routes["/v1/models"] = sample("llamacpp-models")
    ollama = model("ollama").endpoint
    assert "smol256:latest" in [info.name for info in await list_models(ollama)]
    assert await find_window(Model(ollama, "smol256")) == 256
    assert await find_window(model()) == 2048
    fake.routes["/v1/models"] = sample("ollama-v1-models")
    assert await find_window(Model(model().endpoint, "smol256")) == 256


class Playback:
    """Stands in for the socket, which would merge the chunks and make 100,000 replays slow."""

    def __init__(self, endpoint):
        self.endpoint = endpoint
        self.chunks = []

    def redact(self, value):
        return value

    def failure(self, *_):
        return ModelError("It failed.")

    async def probe(self, url):
        return None

    @asynccontextmanager
    async def connect(self, *_):
        yield self

    @asynccontextmanager
    async def request(self, *_):
        async def aiter_bytes():
            for chunk in self.chunks:
                yield chunk

        yield SimpleNamespace(headers={}, aiter_bytes=aiter_bytes)


def finish_arrives_at(body):
    """The length of the shortest prefix that holds the whole of the event with the finish reason."""
    offset = 0
    for line in body.split(b"\n"):
        if any(f'"{field}_reason":"'.encode() in line for field in ("finish", "done", "stop")):
            return offset + len(line)
        offset += len(line) + 1
    return len(body) + 1


def cuts(body):
    """Each place near a line's end or in a character. Those inside a line's JSON are alike, so a few do."""
    edges = [at for at, byte in enumerate(body) if byte in b"\r\n" or byte > 127]
    near = {at + step for at in (0, len(body), *edges) for step in range(-3, 9)}
    return [at for at in range(len(body) + 1) if at in near or at % 37 == 0]


@pytest.mark.parametrize("name", ANSWERS)
async def test_cut_at_any_byte(replay, model, monkeypatch, name):
    body = recorded(name)
    whole, error = await replay(name)
    bytewise = Raw([body[at : at + 1] for at in range(len(body))], drop=sample(name).drop)
    assert outcome(*await replay(name, bytewise)) == outcome(whole, error)
    dropped, error = await replay(name, Raw(body[: finish_arrives_at(body) - 2], drop=True))
    assert error and dropped.finish_reason is None

    playback = Playback(whole.model.endpoint)
    monkeypatch.setattr(http_backend, "connect", playback.connect)
    monkeypatch.setattr(call_module, "RETRIES", 0)

    async def play(*chunks):
        playback.chunks = chunks
        call = Call(whole.model, [])
        try:
            await call.run()
        except ModelError:
            return call, False
        return call, True

    finished_at = finish_arrives_at(body)
    for at in cuts(body):
        split, complete = await play(body[:at], body[at:])
        assert outcome(split, None) == outcome(whole, None), at
        assert complete == (finished_at <= len(body))
        ended, complete = await play(body[:at])
        assert complete == (at >= finished_at) == bool(ended.finish_reason), at
        assert whole.text.startswith(ended.text) or "<think>".startswith(ended.text), at
