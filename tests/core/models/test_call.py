import asyncio
import json
import logging
import subprocess
import sys

import pytest
from msgspec.structs import replace

from tests.fake_model import Answer, Fail, FakeModel, Raw
from thoughtdag.core.models import call as call_module
from thoughtdag.core.models import framing, http_backend
from thoughtdag.core.models.bodies import encode_body
from thoughtdag.core.models.call import Call, check_connection
from thoughtdag.core.models.catalogue import PRESETS
from thoughtdag.core.models.endpoint import Model
from thoughtdag.core.models.failures import ModelError, Overflow, Unreachable

ASK = [("user", "Capital?")]
TALK = [("system", "Be brief."), ("user", "[Note]"), ("user", "Q1"), ("assistant", "A1"), ("user", "Q2")]
KEY = "sk-test-0123456789abcdef"
OLLAMA_DONE = Raw(b'{"message":{"content":"Native."},"done":true,"done_reason":"stop"}\n')


def events(*objects):
    return "".join(f"data: {json.dumps(item)}\n\n" for item in objects).encode()


def says(content, finish=None):
    return {"choices": [{"delta": {"content": content}, "finish_reason": finish}]}


def sent(request):
    return [(message["role"], message["content"]) for message in request["messages"]]


async def answered(model, messages=ASK, window=None):
    call = Call(model, messages, window)
    await call.run()
    return call


async def failed(model, kind=ModelError, match=None, messages=ASK):
    call = Call(model, messages)
    with pytest.raises(kind, match=match) as caught:
        await call.run()
    assert "\n" not in str(caught.value)
    assert (call.errors[-1], call.clean, call.status) == (str(caught.value), False, "")
    return call, caught.value


async def test_the_record_of_an_answer(fake, model):
    usage = {"prompt_tokens": 9, "completion_tokens": 3, "cost": 0.25}
    fake.script.append(Answer(reasoning="Let me see.", usage=usage))
    call = Call(model(), TALK)
    before = encode_body(call.body)
    seen = []
    await call.run(lambda: seen.append(call.text))
    assert seen[-4:] == ["", "It", "It is", "It is Paris."]
    assert fake.raw == [before]
    assert sent(fake.requests[0]) == TALK
    assert list(call.body) == ["model", "messages", "stream", "stream_options"]
    assert (call.reasoning, call.usage, call.cost) == ("Let me see.", usage, 0.25)
    assert (call.input_tokens, call.output_tokens) == (9, 3)
    assert (call.returned_model, call.request_id, call.url) == (
        "fake",
        "fake-1",
        f"{fake.url}/chat/completions",
    )
    assert 0 < call.first_token <= call.latency
    assert fake.paths == ["/v1/chat/completions"]
    assert "authorization" not in fake.headers[0]


async def test_calls_run_at_once_and_a_cancelled_one_keeps_its_text(fake, model):
    fake.hold()
    calls = [Call(model(), ASK) for _ in range(3)]
    started = asyncio.Semaphore(0)
    tasks = [asyncio.create_task(call.run(started.release)) for call in calls]
    for _ in calls:
        await started.acquire()
    tasks[0].cancel()
    await asyncio.wait(tasks[:1])
    fake.release()
    await asyncio.gather(*tasks[1:])
    assert [(call.text, call.clean) for call in calls] == [("It", False), *[("It is Paris.", True)] * 2]
    assert calls[0].latency > 0


async def test_lone_surrogates_go_neither_out_nor_in(fake, model):
    fake.script.append(Raw(events(says("\udcb2 \ud83d"), says("\ude00", "stop"))))
    call = await answered(model(), [("user", "é\udcb2")])
    assert '"é\ufffd"'.encode() in fake.raw[0]
    assert call.text == "\ufffd 😀"


@pytest.mark.parametrize(
    "body",
    [
        b"\n\n"
        + json.dumps(
            {"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]}, indent=1
        ).encode(),
        b": alive\r\n\r\nid: 1\r\ndata:\r\n\r\n" + events(says("Hi", "stop")).replace(b"\n", b"\r\n"),
        events(says("Hi", "stop")).replace(b"[", b"\ndata: ["),
        events({"choices": None}, says(None), says([{"type": "text", "text": "Hi"}]), says(7, "stop")),
    ],
    ids=["plain JSON", "comments and CRLF", "an event over two lines", "odd shapes"],
)
async def test_other_framings(fake, model, body):
    fake.script.append(Raw(body))
    call = await answered(model())
    assert (call.text, call.clean) == ("Hi", True)


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        (b"data: [DONE]\n\n", "stopped before"),
        (events({"error": {"message": "Melted", "code": 502}}), "Melted"),
        (b'error: {"message": "Melted"}\n\n', "Melted"),
        (events(says("", "error")), "failed"),
        (b"data: {oops\n\n" + events(says("", "stop")), "garbled"),
    ],
)
async def test_no_retry_after_text(fake, model, rest, message):
    fake.script.append(Raw(events(says("Half")) + rest))
    call, _ = await failed(model(), match=message)
    assert (call.text, call.finish_reason, len(fake.requests)) == ("Half", None, 1)


async def test_a_server_that_lingers_after_finishing_is_left(fake, model, monkeypatch):
    monkeypatch.setattr(call_module, "USAGE_SECONDS", 0)
    fake.hold()
    fake.script.append(Raw([events(says("Hi", "stop")), b"data: [DONE]\n\n"]))
    assert (await answered(model())).clean


async def test_silence_ends_a_call(fake, model, monkeypatch):
    monkeypatch.setattr(http_backend, "SILENCE_SECONDS", 0.3)
    fake.hold()
    call, _ = await failed(model(), match="silent")
    assert call.retries == 0


async def test_an_endless_line_is_refused(fake, model):
    fake.script.append(Raw(b"x" * (framing.EVENT_LIMIT + 1)))
    _, error = await failed(model())
    assert "16 MB" in str(error)


@pytest.mark.parametrize(
    "failure",
    [
        *(Fail(status) for status in (408, 409, 429, 500, 529)),
        Fail(400, headers={"x-should-retry": "true"}),
        Fail(503, headers={"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}),
        Raw(b"", drop=True),
        Raw(events({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}})),
    ],
)
async def test_passing_failures_are_retried(fake, model, failure):
    fake.script.append(failure)
    call = Call(model(), ASK)
    notes = []
    await call.run(lambda: notes.append(call.status))
    assert (call.text, call.retries, len(call.errors)) == ("It is Paris.", 1, 1)
    assert notes[:2] == ["retry 1 of 2 in 1 s", ""]


async def test_two_retries_at_most(fake, model):
    fake.script += [Fail(503)] * 4
    call, _ = await failed(model(), match="503")
    assert (call.retries, len(call.errors), len(fake.requests)) == (2, 3, 3)


@pytest.mark.parametrize("headers", [{"retry-after": "30"}, {"retry-after-ms": "30000", "retry-after": "1"}])
async def test_the_wait_that_the_server_asks_for_can_be_cancelled(fake, model, headers):
    fake.script.append(Fail(429, headers=headers))
    call = Call(model(), ASK)
    waiting = asyncio.Event()
    task = asyncio.create_task(call.run(waiting.set))
    await waiting.wait()
    assert call.status == "retry 1 of 2 in 30 s"
    task.cancel()
    await asyncio.wait([task])
    assert (call.status, call.retries) == ("", 0)


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (Fail(401, "Bad key"), "Bad key. Check the API key"),
        (Fail(402, b"Pay\nup"), "Pay up. Check the account's credit"),
        (Fail(429, {"error": {"message": "No", "code": "insufficient_quota"}}), "credit"),
        (Fail(429, headers={"retry-after": "3600"}), "in 3,600 seconds"),
        (Fail(500, headers={"x-should-retry": "false"}), "500"),
        (Fail(400, [{"error": {"message": "In an array"}}]), "400: In an array"),
        (Fail(400, {"object": "error", "message": "At the top"}), "400: At the top"),
        (Fail(307, headers={"location": "/v1/chat/completions"}), "redirects to /v1/chat"),
        (Raw(b"<html>", headers={"content-type": "text/html"}), "web page"),
    ],
)
async def test_lasting_failures_are_not_retried(fake, model, failure, message):
    fake.script.append(failure)
    await failed(model(), match=message)
    assert len(fake.requests) == 1


@pytest.mark.parametrize(
    ("body", "window"),
    [
        ("This model's maximum context length is 8192 tokens. You asked for 9000.", 8192),
        ("prompt is too long: 210000 tokens > 200000 maximum", 200000),
        ({"error": {"message": "Too much", "code": "context_length_exceeded"}}, None),
    ],
)
async def test_overflow(fake, model, body, window):
    fake.script.append(Fail(400, body))
    _, error = await failed(model(), Overflow)
    assert error.window == window


async def test_a_server_that_is_down(model, dead_url):
    call, error = await failed(model(url=dead_url.replace("//", "//me:hunter2@")), Unreachable, dead_url)
    assert "hunter2" not in f"{error} {call.url}"


async def test_a_server_that_went_down_was_still_reached(model):
    server = FakeModel().__enter__()
    server.script.append(Fail(503))
    call = Call(model(url=server.url), ASK)
    stops = [server.__exit__]
    with pytest.raises(ModelError, match="Cannot reach") as caught:
        await call.run(lambda: stops and stops.pop()())
    assert not isinstance(caught.value, Unreachable)


async def test_roles_are_joined_when_set_or_when_refused(fake, model):
    joined = [TALK[0], ("user", "[Note]\n\nQ1"), *TALK[3:]]
    assert sent((await answered(model(join_roles=True), TALK)).body) == joined
    fake.script.append(Fail(400, "Roles must alternate"))
    call = await answered(model(), TALK)
    assert (sent(call.body), encode_body(call.body)) == (joined, fake.raw[-1])
    assert "joined" in call.errors[0]
    fake.script += [Fail(400, "Roles must alternate")] * 3
    call, _ = await failed(model(), match="alternate", messages=TALK)
    assert call.retries == 1


async def test_other_refused_forms_are_mended(fake, model):
    refusals = ("Unknown: stream_options", "Use max_completion_tokens", "System role not supported")
    fake.script += [Fail(400, text) for text in refusals]
    call = await answered(model(max_tokens=5), TALK)
    assert list(call.body) == ["model", "messages", "stream", "max_completion_tokens"]
    assert sent(call.body) == [("user", "Be brief.\n\n[Note]\n\nQ1"), *TALK[3:]]


async def test_an_echoed_key_is_hidden(fake, model, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    echo = says("Hi", KEY) | {"model": KEY, "usage": {KEY: [KEY]}}
    fake.script += [Fail(500, "x" * 290 + KEY), Raw(events(echo), headers={"x-request-id": KEY})]
    call = await answered(model(key_env="MY_KEY"))
    assert fake.headers[0]["authorization"] == f"Bearer {KEY}"
    assert KEY[:7] not in repr(vars(call))


async def test_credentials_in_the_url_are_sent_but_never_shown(fake, model, caplog):
    caplog.set_level(logging.DEBUG)
    fake.script.append(Fail(401, "me:hunter2 bWU6aHVudGVyMg== is wrong"))
    call, error = await failed(model(url=fake.url.replace("//", "//me:hunter2@")))
    assert fake.headers[0]["authorization"] == "Basic bWU6aHVudGVyMg=="
    shown = f"{error} {call.url} {caplog.text}"
    assert "hunter2" not in shown and "bWU6" not in shown


async def test_nothing_is_sent_without_the_key(fake, model):
    await failed(model(key_env="MY_KEY"), Unreachable, "MY_KEY is not set")
    assert fake.paths == []


async def test_loopback_ignores_proxies(model, monkeypatch, dead_url):
    monkeypatch.setenv("HTTP_PROXY", dead_url)
    monkeypatch.setenv("ALL_PROXY", dead_url)
    assert (await answered(model())).clean


def test_hosted_presets_get_their_own_fields():
    bodies = {p.endpoint.name: Call(Model(replace(p.endpoint, max_tokens=9), "m"), ASK).body for p in PRESETS}
    assert bodies["openrouter"]["plugins"] == [{"id": "context-compression", "enabled": False}]
    assert (bodies["openai"]["max_completion_tokens"], bodies["deepseek"]["max_tokens"]) == (9, 9)
    assert not {"plugins", "max_tokens", "temperature"} & set(bodies["openai"])


async def test_anthropic(fake, model, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    usage = {"input_tokens": 3, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 100}
    stream = events(
        {"type": "message_start", "message": {"content": [], "usage": usage | {"output_tokens": 1}}},
        {"type": "ping"},
        {"type": "content_block_delta", "delta": {"type": "thinking_delta", "thinking": "Hm."}},
        {"type": "content_block_delta", "delta": {"type": "text_delta", "text": "No."}},
        {"delta": {"stop_reason": "refusal"}, "usage": {"input_tokens": None, "output_tokens": 7}},
    )
    fake.script.append(Raw(stream, headers={"request-id": "req_1"}))
    call = await answered(model("anthropic", key_env="MY_KEY"), TALK)
    assert (call.body["system"], sent(call.body)) == ("Be brief.", [("user", "[Note]\n\nQ1"), *TALK[3:]])
    assert call.body["max_tokens"] and "temperature" not in call.body
    assert (fake.headers[0]["x-api-key"], fake.headers[0]["anthropic-version"]) == (KEY, "2026-10-21")
    assert (call.text, call.reasoning, call.request_id) == ("No.", "Hm.", "req_1")
    assert (call.input_tokens, call.output_tokens, call.clean, call.capped) == (123, 7, False, False)


async def test_ollama_is_told_the_window_and_not_to_truncate(fake, model):
    fake.script.append(OLLAMA_DONE)
    await answered(model("ollama", max_tokens=5), TALK, window=256)
    (request,) = fake.requests
    assert (request["truncate"], request["shift"], sent(request)) == (False, False, TALK)
    assert request["options"] == {"num_ctx": 256, "num_predict": 5}


async def test_an_old_ollama_gets_no_prompt(fake, model):
    fake.routes["/api/version"] = {"version": "0.12.5"}
    await failed(model("ollama"), match="Upgrade it to 0.12.6")
    assert fake.requests == []


async def test_ollama_behind_its_v1_url_is_asked_natively(fake, model):
    fake.routes["/api/version"] = {"version": "0.24.0"}
    fake.script += [Raw(events(says("Cut", "stop") | {"system_fingerprint": "fp_ollama"})), OLLAMA_DONE]
    call = await answered(model())
    assert (call.text, call.url, call.body["truncate"]) == ("Native.", f"{fake.origin}/api/chat", False)
    assert Call(model(), ASK).url == call.url


async def test_checking_a_connection_is_one_capped_request(fake, model):
    assert (await check_connection(model())).startswith("fake answered in")
    assert [request["max_tokens"] for request in fake.requests] == [16]


def test_importing_loads_nothing_heavy():
    code = (
        "import sys, thoughtdag.core.models.connections;"
        "import thoughtdag.core.models.call, thoughtdag.core.models.hub;"
        "print({'httpx', 'tomli_w', 'xllamacpp'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
