import asyncio
import json
import subprocess
from pathlib import Path

import pytest

from tests.stand_ins import ANSWER, PROGRAMS, first_words, recorded
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.graph.model import Node, Version
from thoughtdag.core.models.call import Call
from thoughtdag.core.models.catalogue import PRESETS, find_window, list_models
from thoughtdag.core.models.connections import Connections
from thoughtdag.core.models.endpoint import Model
from thoughtdag.core.models.failures import ImageRefused, ModelError, Overflow, Unreachable
from thoughtdag.core.models.messages import Image, Message, ToolResult, ToolUse
from thoughtdag.core.models.pins import model_for

TALK = [("system", "Be brief."), ("user", "A shop."), ("assistant", "Noted."), ("user", "Size of @pool.py?")]
every_agent = pytest.mark.parametrize("api", PROGRAMS)


def agent(api, name="default"):
    return Model(next(each for each in PRESETS if each.name == api).endpoint, name)


async def ask(api, messages=TALK, name="default"):
    call = Call(agent(api, name), messages)
    await call.run()
    return call


def lines(text):
    return list(map(json.loads, text.splitlines()))


def said(messages):
    return [(each["role"], each["content"][0]["text"]) for each in messages]


def alive(pids):
    listed = subprocess.run(["/bin/ps", "-o", "stat=", "-p", ",".join(map(str, pids))], capture_output=True)
    return [state for state in listed.stdout.split() if not state.startswith(b"Z")]


def codex_error(message, info):
    error = {"message": message, "codexErrorInfo": info}
    return [{"method": "turn/completed", "params": {"turn": {"status": "failed", "error": error}}}]


def pi_error(message):
    ending = {"role": "assistant", "stopReason": "error", "errorMessage": message}
    return [{"type": "message_end", "message": ending}]


@pytest.mark.parametrize(("api", "window"), [("claude-code", 1_000_000), ("codex", 258_400), ("pi", 200_000)])
async def test_an_answer_comes_with_its_usage_and_leaves_no_text_behind(stand_ins, monkeypatch, api, window):
    monkeypatch.setenv("TDAG_API_KEY", "ours")
    stand_ins.install(api)
    call = await ask(api)
    assert (call.text, call.clean, call.input_tokens, call.output_tokens) == (ANSWER, True, 42, 7)
    assert await find_window(call.model) == window
    run = stand_ins.run
    assert "TDAG_API_KEY" not in run["variables"]
    assert not any(text in " ".join(run["arguments"]) for _, text in TALK)
    assert list(stand_ins.temporary.iterdir()) == [Path(run["folder"])]


async def test_claude_code_gets_the_history_as_a_session(stand_ins):
    stand_ins.install("claude-code")
    await ask("claude-code", name="-x")
    run = stand_ins.run
    first, second = lines(run["files"]["history.jsonl"])
    assert second["parentUuid"] == first["uuid"]
    assert said([first["message"], second["message"], run["input"][0]["message"]]) == TALK[1:]
    assert run["files"]["role"] == "Be brief."
    assert run["input"][0]["client_composed"]
    assert {"--safe-mode", "--no-session-persistence", "--model=-x"} <= set(run["arguments"])
    assert run["arguments"][run["arguments"].index("--tools") + 1] == ""


async def test_a_price_is_reported_only_if_it_is_billed(stand_ins):
    stand_ins.install("claude-code")
    assert (await ask("claude-code")).cost == 0.000194
    stand_ins.install("claude-code", [each | {"apiKeySource": "none"} for each in recorded("claude-text")])
    assert (await ask("claude-code")).cost is None


async def test_codex_gets_everything_as_history_with_its_servers_off(stand_ins):
    stand_ins.install("codex")
    await ask("codex")
    sent = {each["method"]: each.get("params") for each in stand_ins.run["input"]}
    assert said(sent["thread/inject_items"]["items"]) == TALK[1:]
    assert sent["turn/start"]["input"] == []
    start = sent["thread/start"]
    assert (start["ephemeral"], start["sandbox"], start["baseInstructions"]) == (
        True,
        "read-only",
        "Be brief.",
    )
    assert start["config"]["mcp_servers"] == {"a.b": {"enabled": False}}


async def test_pi_gets_the_history_as_a_session_that_it_may_not_shorten(stand_ins):
    stand_ins.install("pi")
    await ask("pi")
    run = stand_ins.run
    assert said(each["message"] for each in lines(run["files"]["history.jsonl"])[1:]) == TALK[1:3]
    assert run["input"][-1]["message"] == TALK[-1][1]
    assert {"--no-tools", "--no-extensions", "--no-context-files"} <= set(run["arguments"])
    settings = await asyncio.to_thread(Path(run["folder"], ".pi/settings.json").read_text)
    assert not json.loads(settings)["compaction"]["enabled"]


async def test_a_folder_that_others_can_write_to_is_not_used(stand_ins):
    stand_ins.install("pi")
    await ask("pi")
    usual = stand_ins.run["folder"]
    await asyncio.to_thread(Path(usual).chmod, 0o777)
    await ask("pi")
    assert stand_ins.run["folder"] != usual


async def test_an_image_is_not_silently_dropped(stand_ins):
    stand_ins.install("pi")
    with pytest.raises(ImageRefused):
        await ask("pi", [Message.of("user", "See", Image("a.png", "data:image/png;base64,AAAA", 1))])


def test_calls_and_results_go_as_text():
    use, result = ToolUse("1", "grep", "{}"), ToolResult("1", "grep", "Found.")
    talk = [("user", "Look."), Message("assistant", (use,)), Message("tool", (result,)), ("user", "So?")]
    messages = Call(agent("pi"), talk).body["messages"]
    assert [each["role"] for each in messages] == ["user", "assistant", "user"]
    assert messages[-1]["content"] == "[grep returned]\nFound.\n\nSo?"


@pytest.mark.parametrize(
    ("api", "script", "kind", "words"),
    [
        ("claude-code", {"events": recorded("claude-error-no-login")}, ModelError, "is not logged in"),
        ("claude-code", {"events": recorded("claude-error-too-long")}, Overflow, "too long"),
        (
            "claude-code",
            {
                "events": [
                    {"type": "result", "is_error": True, "result": "You've hit your limit · resets 3pm"}
                ]
            },
            ModelError,
            "usage limit.*3pm",
        ),
        ("claude-code", {"events": [{"subtype": "init", "tools": ["Bash"]}]}, ModelError, "kept its tools"),
        ("claude-code", {"events": first_words("claude-code") * 2}, ModelError, "lost its connection"),
        ("claude-code", {"events": [], "crash": "error: unknown option '-p'"}, ModelError, "This version"),
        ("codex", {"replies": {"account/read": {"requiresOpenaiAuth": True}}}, ModelError, "codex login"),
        ("codex", {"events": codex_error("No room.", "contextWindowExceeded")}, Overflow, "too long"),
        ("codex", {"events": codex_error("Later.", "usageLimitExceeded")}, ModelError, "usage limit"),
        ("codex", {"events": [{"params": {"item": {"type": "contextCompaction"}}}]}, Overflow, "summarise"),
        ("codex", {"events": [{"params": {"item": {"type": "custom_tool_call"}}}]}, ModelError, "a tool"),
        ("pi", {"events": recorded("pi-json-error")}, Overflow, "Pi: prompt is too long"),
        ("pi", {"events": pi_error("429 Slow down")}, ModelError, "usage limit"),
        ("pi", {"events": [{"type": "response", "error": "No API key found"}]}, ModelError, "not logged in"),
        ("pi", {"events": [{"type": "unheard of"}]}, ModelError, "This version"),
        ("pi", {"version": "0.74.2"}, Unreachable, "0.74.2, is too old"),
        ("pi", {"version": "9.0.0"}, Unreachable, "9.0.0, is newer"),
        ("pi", {"version": "Hello"}, Unreachable, "does not tell its version"),
    ],
)
async def test_each_failure_has_its_own_message(stand_ins, api, script, kind, words):
    stand_ins.install(api, **script)
    with pytest.raises(kind, match=words):
        await ask(api)


async def test_a_program_that_is_missing_or_cannot_start(stand_ins):
    with pytest.raises(Unreachable, match="not installed"):
        await ask("codex")
    stand_ins.install("codex")
    (stand_ins.folder / "codex").write_bytes(b"\0")
    with pytest.raises(Unreachable, match="Cannot run Codex"):
        await ask("codex")


async def test_a_crash_keeps_the_text_and_ends_the_child_that_holds_the_pipe(stand_ins):
    key = "sk-ant-api03-" + "aB3x" * 12
    stand_ins.install("codex", first_words("codex"), crash=f"Error: bad {key}\n  at main", child=True)
    call = Call(agent("codex"), TALK)
    with pytest.raises(ModelError, match="crashed with exit status 1: Error: bad") as failure:
        await call.run()
    assert key not in str(failure.value)
    assert call.text == "Use a "
    assert not alive(stand_ins.run["pids"])


@every_agent
async def test_stopping_ends_the_whole_group(stand_ins, api):
    stand_ins.install(api, first_words(api), hang=True, child=True)
    call, begun = Call(agent(api), TALK), asyncio.Event()
    task = asyncio.create_task(call.run(lambda: call.text and begun.set()))
    await begun.wait()
    assert len(alive(stand_ins.run["pids"])) == 2
    task.cancel()
    await asyncio.wait([task])
    assert call.text == "Use a "
    assert not alive(stand_ins.run["pids"])


@pytest.mark.parametrize(("api", "name"), [("codex", "gpt-6.3-astra"), ("pi", "ma/mock")])
async def test_the_agent_lists_its_models(stand_ins, api, name):
    stand_ins.install(api)
    assert [each.name for each in await list_models(agent(api).endpoint)] == ["default", name]


def test_a_turn_pinned_to_the_built_in_model_never_goes_to_an_agent(paths):
    connections = Connections(paths)
    connections.choose(agent("codex"))
    with pytest.raises(Problem, match="no longer connected"):
        model_for(connections, Node("n", (Version("Q"),), model="local/m.gguf", server="local"))
