"""What real servers and networks do, as the command line meets it."""

import json
import ssl
import subprocess

import pytest

from tests.fake_model import Answer, Fail, FakeModel, Raw
from thoughtdag.core.models import call as call_module
from thoughtdag.core.models.endpoint import deployment_in
from thoughtdag.core.models.failures import Unreachable
from thoughtdag.core.models.network import proxy_for
from thoughtdag.core.models.providers.ollama import Ollama
from thoughtdag.core.models.providers.openai import OpenAI
from thoughtdag.core.text.tokens import estimate

PROSE = "The quick brown fox jumps over the lazy dog again. "
CHINESE = "我们每天晚上都会备份数据库然后检查日志"


@pytest.fixture(autouse=True)
def canvas(cli):
    cli.ok("new", "c")


def event(delta, finish=None, **fields):
    return "data: " + json.dumps({"choices": [{"delta": delta, "finish_reason": finish}], **fields})


def stream(*deltas, **fields):
    lines = [*map(event, deltas), event({}, "stop", **fields), "data: [DONE]"]
    return Raw("".join(f"{line}\n\n" for line in lines).encode())


def shown(cli):
    return cli.json("show", "c", list(cli.nodes())[-1])


@pytest.mark.parametrize("by_the_byte", [False, True])
@pytest.mark.parametrize(
    ("start", "between", "end"),
    [
        ("\ufeff", "", "\n"),
        ("", "", "\r"),
        ("", "", "\r\n"),
        ("", "event: ping\ndata: ping\n\n", "\n"),
        ("", "event: keepalive\ndata: 2026-01-01 10:00\n\n", "\n"),
        ("", "data: ping\n\n", "\n"),
        ("trace: 7\n", "x-node: a\nbare\n", "\n"),
    ],
)
def test_every_valid_event_stream_gives_the_whole_answer(cli, fake, start, between, end, by_the_byte):
    body = f"{start}{event({'content': 'One '})}\n\n{between}{event({'content': 'two.'}, 'stop')}\n\n"
    data = body.replace("\n", end).encode()
    fake.script.append(Raw([bytes([each]) for each in data] if by_the_byte else data))
    assert cli.json("ask", "c", "Q")["answer"] == "One two."
    assert len(fake.requests) == 1


@pytest.mark.parametrize(
    "answer",
    [
        "Reasoning models end their thoughts with </think> and then answer.",
        "The tag is this.\n</think> ends the thoughts.",
        "They end with </think>",
        "<think> is the tag that opens them.",
    ],
)
def test_an_answer_about_a_tag_is_kept_whole(cli, fake, answer):
    fake.script.append(Answer(answer))
    assert cli.ok("ask", "c", "Q") == answer + "\n"
    assert (shown(cli)["answer"], shown(cli)["reasoning"]) == (answer, "")


@pytest.mark.parametrize(
    "deltas",
    [
        [{"content": "<thought>Add them."}, {"content": "</thought>Nine."}],
        [{"content": "Add them.</think>Nine."}],
        [
            {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Add them."}]}]},
            {"content": [{"type": "text", "text": "Nine."}]},
        ],
    ],
)
def test_reasoning_is_kept_apart_in_each_form(cli, fake, deltas):
    fake.script.append(stream(*deltas))
    cli.ok("ask", "c", "Q")
    assert (shown(cli)["answer"], shown(cli)["reasoning"]) == ("Nine.", "Add them.")


def test_a_runaway_answer_is_stopped_and_kept(cli, fake, monkeypatch):
    monkeypatch.setattr(call_module, "LONGEST_ANSWER", 100)
    fake.script.append(Answer("again " * 1000))
    assert "runaway" in cli.fails("ask", "c", "Q")
    assert (shown(cli)["status"], len(shown(cli)["answer"])) == ("interrupted", 101)


def test_a_refusal_is_shown_in_the_providers_words(cli, fake):
    fake.script.append(stream({"content": None, "refusal": "I will not "}, {"refusal": "do that."}))
    error = cli.fails("ask", "c", "Q")
    assert "“I will not do that.” Try another wording" in error and "Regenerate" not in error
    assert "I will not do that." in shown(cli)["notice"]


def test_cited_pages_are_kept_in_order_and_travel(cli, fake, tmp_path):
    notes = [{"url_citation": {"url": f"https://example.org/{name}", "title": name}} for name in "ba"]
    fake.script.append(stream({"content": "So [1][2].", "annotations": notes}))
    listed = "[1] b https://example.org/b\n[2] a https://example.org/a"
    assert listed in cli.ok("ask", "c", "Q")
    cli.ok("export", "c", "-o", tmp_path / "c.json")
    cli.ok("import", tmp_path / "c.json", "--name", "again")
    assert listed in cli.ok("show", "again", shown(cli)["id"])


def test_a_blank_answer_is_not_sent_on(cli, fake):
    fake.script.append(Answer("\n\n"))
    cli.fails("ask", "c", "First")
    assert cli.sent(cli.ask("Second", shown(cli)["id"])) == ["First", "Second"]


def test_a_wait_that_is_stated_in_the_error_is_kept(cli, fake):
    details = [{"retryDelay": "0.2s"}]
    fake.script.append(Fail(429, [{"error": {"code": 429, "message": "Quota.", "details": details}}]))
    id = cli.ask("Q")
    assert cli.json("receipt", "c", id)["retries"] == 1
    fake.script.append(Fail(429, "Rate limit reached. Please try again in 7m12s."))
    assert "Ask again in 432 seconds" in cli.fails("ask", "c", "Q")


@pytest.mark.parametrize("status", [413, 429])
def test_a_request_over_the_accounts_allowance_is_sent_once(cli, fake, status):
    fake.script.append(Fail(status, "Request too large on tokens per min (TPM): Limit 500, Requested 730."))
    error = cli.fails("ask", "c", "Q")
    assert "cap on tokens per minute" in error and "Heaviest" in error and "window" not in error
    assert (len(fake.requests), cli.json("models")["window"]) == (1, None)


@pytest.mark.parametrize(
    ("usage", "tokens", "cost"),
    [
        ({"total_tokens": 5030}, 5030, None),
        ({"cost": 0.01, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.5}}, 30, 0.51),
        ({"cost": 0.5, "is_byok": False, "cost_details": {"upstream_inference_cost": 0.5}}, 30, 0.5),
    ],
)
def test_all_that_was_spent_is_counted(cli, fake, usage, tokens, cost):
    fake.script.append(Answer(usage={"prompt_tokens": 20, "completion_tokens": 10, **usage}))
    cli.ask("Q")
    total = cli.json("usage")["total"]
    assert (total["tokens"], total["cost"] or None) == (tokens, cost)


def counted(cli, fake, text, count):
    fake.script.append(Answer(usage={"prompt_tokens": count, "completion_tokens": 1}))
    reply = cli.json("ask", "c", text)
    return reply["notice"], cli.json("context", "c", reply["id"])


@pytest.mark.parametrize(
    ("repeats", "count", "window"),
    [(680, 4096, None), (680, 3000, None), (450, 4095, None), (300, 3500, 3500)],
)
def test_a_cut_prompt_is_said_and_teaches_nothing(cli, fake, repeats, count, window):
    fake.window = window
    notice, context = counted(cli, fake, PROSE * repeats, count)
    assert "may have cut the request" in notice
    assert context["model_tokens"] == context["tokens"]


def test_a_job_does_not_use_the_reply_to_a_cut_prompt(cli, fake, tmp_path):
    (tmp_path / "long.txt").write_text(PROSE * 680)
    id = cli.json("attach", "c", "long.txt")["id"]
    fake.script.append(Answer(usage={"prompt_tokens": 2048, "completion_tokens": 1}))
    assert "may have cut the request" in cli.fails("digest", "c", id, "--yes")


def test_chinese_is_priced_high_until_the_model_has_counted_it(cli, fake):
    assert estimate(CHINESE) >= 1.6 * len(CHINESE)
    notice, context = counted(cli, fake, CHINESE * 50, round(0.6 * len(CHINESE) * 50))
    assert (notice, round(context["model_tokens"] / context["tokens"], 1)) == ("", 0.3)
    cli.ok("new", "english")
    context = cli.json("context", "english", cli.json("ask", "english", PROSE * 50)["id"])
    assert context["model_tokens"] == context["tokens"]


def test_a_thrifty_count_of_digits_is_no_cut(cli, fake):
    assert counted(cli, fake, "123456789," * 100, 400)[0] == ""


def test_a_question_after_two_dashes_is_asked(cli, fake):
    assert cli.json("ask", "c", "--from", cli.ask("Q"), "--", "-text")["answer"] == "Re -text"


@pytest.fixture
def servers(cli):
    with FakeModel("Lab.") as lab, FakeModel("Cloud.") as cloud:
        yield lab, cloud


@pytest.mark.parametrize("change", ["removed", "given to another server", "edited out"])
def test_a_pinned_turn_goes_to_its_server_or_nowhere(cli, servers, paths, change):
    lab, cloud = servers
    cli.ok("connect", lab.url, "--name", "lab", "--model", "m")
    cli.ok("connect", cloud.url, "--name", "cloud", "--model", "m")
    id = cli.json("ask", "c", "Private", "--model", "lab/m")["id"]
    if change == "removed":
        cli.ok("models", "--remove", "lab")
        assert "no longer connected" in cli.fails("ask", "c", "Private", "--model", "lab/m")
    elif change == "edited out":
        file = paths.config / "models.toml"
        file.write_text(f'default = "cloud/m"\n[endpoints.cloud]\napi = "openai"\nurl = "{cloud.url}"\n')
    else:
        cli.ok("connect", cloud.url, "--name", "lab", "--model", "m")
    assert "no longer connected" in cli.fails("regenerate", "c", id)
    assert "Private" not in str(cloud.requests)
    cli.ok("connect", lab.url, "--name", "back", "--model", "m")
    assert cli.json("regenerate", "c", id)["answer"] == "Lab."


def test_a_second_url_does_not_replace_the_first(cli, servers):
    lab, cloud = servers
    assert cli.json("connect", lab.url, "--model", "m")["model"] == "custom/m"
    assert cli.json("connect", cloud.url, "--model", "m")["model"] == cloud.origin[7:] + "/m"
    assert cli.json("ask", "c", "Q", "--model", "custom/m")["answer"] == "Lab."


def test_a_reasoning_model_passes_the_short_test(cli, servers):
    lab, _ = servers
    lab.script.append(
        Fail(400, "Could not finish the message because max_tokens or model output limit was reached.")
    )
    assert cli.json("connect", lab.url, "--model", "m")["model"] == "custom/m"


def test_windows_of_variants_and_aliases(cli, servers):
    lab, _ = servers
    lab.routes["/v1/models"] = {"data": [{"id": "org/m", "max_context_length": 32768}]}
    lab.routes["/v1/models/alias"] = {"id": "alias-2026", "max_input_tokens": 200000}
    assert cli.json("connect", lab.url, "--model", "org/m:nitro")["window"] == 32768
    lab.script.append(Raw(b'{"content":[{"text":"OK"}],"stop_reason":"end_turn"}'))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANTHROPIC_API_KEY", "dummy")
        assert cli.json("connect", "anthropic", "--url", lab.origin, "--model", "alias")["window"] == 200000


class LoadsOnDemand(dict):
    """The routes of an Ollama that was set to 64,000 tokens."""

    def __getitem__(self, path):
        if path == "/api/generate":
            self["/api/ps"] = {"models": [{"name": "m:latest", "context_length": 64000}]}
        return super().__getitem__(path)


@pytest.mark.parametrize(("name", "window"), [("m", 64000), ("big:120b-cloud", 131072)])
def test_ollama_is_found_by_its_variable_and_keeps_its_own_window(cli, servers, monkeypatch, name, window):
    lab, _ = servers
    shown = {"model_info": {"general.architecture": "x", "x.context_length": 131072}}
    lab.routes = LoadsOnDemand({"/api/show": shown, "/api/generate": {"done": True}})
    lab.script.append(Raw(b'{"message":{"content":"OK"},"done":true,"done_reason":"stop"}\n'))
    monkeypatch.setenv("OLLAMA_HOST", lab.origin.removeprefix("http://"))
    assert cli.json("connect", "ollama", "--model", name)["window"] == window
    assert lab.requests[0]["options"]["num_ctx"] == window


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("gpu-box", "http://gpu-box:11434"),
        ("192.0.2.20:80", "http://192.0.2.20:80"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":9000", "http://127.0.0.1:9000"),
        ("::1", "http://[::1]:11434"),
        ("https://gpu.example/ollama/", "https://gpu.example/ollama"),
    ],
)
def test_ollamas_addresses_are_read_by_its_rules(typed, url):
    assert Ollama.base_url(typed) == url


def test_azures_addresses_become_its_plain_route():
    resource = "https://shop.openai.azure.com"
    pasted = f"{resource}/openai/deployments/chat-4/chat/completions?api-version=2025-01-01"
    assert OpenAI.base_url(pasted) == OpenAI.base_url(resource) == f"{resource}/openai/v1"
    assert deployment_in(pasted) == "chat-4"


@pytest.mark.parametrize(
    ("exempt", "url", "direct"),
    [
        ("192.0.2.0/24", "http://192.0.2.20:8000/v1", True),
        ("192.0.2.0/24", "http://198.51.100.1/v1", False),
        ("[::1], fd00::/8 ,???", "http://[fd00::5]/v1", True),
        ("[::1],fd00::/8", "https://api.example/v1", False),
        (".corp.example", "https://LLM.corp.example/v1", True),
        ("corp.example", "https://notcorp.example/v1", False),
        ("gpu.example:8000", "http://gpu.example:8001/v1", False),
        ("*", "https://api.example", True),
    ],
)
def test_the_proxy_is_chosen_for_each_address(monkeypatch, exempt, url, direct):
    monkeypatch.setenv("ALL_PROXY", "socks5://proxy.example:1080")
    monkeypatch.setenv("NO_PROXY", exempt)
    assert (proxy_for(url) is None) == direct


def test_a_request_goes_through_the_proxy_and_a_bad_one_is_named(cli, servers, monkeypatch):
    proxy, _ = servers
    proxy.routes["http://model.example/v1/chat/completions"] = stream({"content": "Through."})
    variables = {"TDAG_BASE_URL": "http://model.example/v1", "TDAG_MODEL": "m", "NO_PROXY": "[::1],fd00::/8"}
    for name, value in (variables | {"HTTP_PROXY": proxy.origin, "ALL_PROXY": "gopher://x"}).items():
        monkeypatch.setenv(name, value)
    assert cli.json("ask", "c", "Q")["answer"] == "Through."
    with pytest.raises(Unreachable, match="ALL_PROXY is not"):
        proxy_for("https://model.example")


@pytest.mark.smoke
def test_a_companys_certificate_is_trusted_for_models_and_pages(cli, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    words = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -days 1"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*words.split(), *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    monkeypatch.setattr(call_module, "BACKOFF_SECONDS", 0)
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    with FakeModel(tls=context) as server:
        server.routes["/page.txt"] = Raw(b"A page.", headers={"content-type": "text/plain"})
        commands = [("connect", server.url, "--model", "m"), ("attach", "c", f"{server.origin}/page.txt")]
        for command in commands:
            assert "SSL_CERT_FILE" in cli.fails(*command)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        for command in commands:
            cli.ok(*command)
