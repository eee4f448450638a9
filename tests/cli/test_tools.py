import json
from contextlib import asynccontextmanager

import pytest

from tests.fake_forms import Use
from tests.fake_model import Answer
from thoughtdag.core.models.messages import ToolSpec
from thoughtdag.core.tools.tool import Tool


@pytest.fixture
def shop(cli, fake, tmp_path, monkeypatch):
    (folder := tmp_path / "shop").mkdir()
    (folder / "cart.py").write_text("TOTAL = 41\n")
    monkeypatch.chdir(folder)
    fake.reply = "It is 41."
    fake.script.append(Answer("Looking.", calls=[Use("read_file", {"path": "cart.py"})]))
    cli.ok("new", "c")


def test_an_answer_streams_with_its_calls_and_each_round_can_be_read(shop, cli, fake):
    result = cli("ask", "c", "What is it?", "--tools", "repo")
    assert result.out == "Looking.\nIt is 41.\n" and "▸ read_file cart.py" in result.err
    (id,) = cli.nodes()
    call = cli.json("show", "c", id)["steps"][1]
    assert json.loads(call["arguments"]) == {"path": "cart.py"} and "41" in call["result"] and not call["on"]
    assert [cli.json("receipt", "c", id, "--round", n)["request"] for n in (1, 2)] == fake.requests
    assert "no round 3" in cli.fails("receipt", "c", id, "--round", 3)
    assert cli.json("context", "c", id)["tools"] == [each["function"] for each in fake.requests[0]["tools"]]


def test_a_turn_keeps_its_tools_until_they_are_changed(shop, cli, fake):
    first = cli.json("note", "c", "A shop.")["id"]
    id = cli.json("ask", "c", "What is it?", "--from", first, "--tools", "repo")["id"]
    cli.ok("regenerate", "c", id)
    assert fake.requests[-1] == fake.requests[0]
    cli.ok("edit", "c", first, "--question", "A store.")
    assert "Tools are called again for 1 turn" in cli.fails("replay", "c")
    cli.ok("replay", "c", "--yes")
    assert "tools" in fake.requests[-1]
    cli.ok("regenerate", "c", id, "--tools", "none")
    assert "tools" not in fake.requests[-1]


def test_a_canvas_file_keeps_the_steps_and_switches_no_tool_on(shop, cli, fake):
    id = cli.json("ask", "c", "What is it?", "--tools", "repo")["id"]
    cli.ok("export", "c", "-o", "c.thoughtdag.json")
    cli.ok("import", "c.thoughtdag.json", "--name", "d")
    assert cli.json("show", "d", id)["steps"] == cli.json("show", "c", id)["steps"]
    assert cli.json("receipt", "d", id, "--round", 1)["request"] == fake.requests[0]
    cli.ok("regenerate", "d", id)
    assert "tools" not in fake.requests[-1]


def test_an_unknown_name_is_wrong_usage(cli):
    assert cli("q", "Why?", "--tools", "shell").status == 2


@pytest.mark.parametrize(("flags", "outcome"), [((), "rejected"), (("--yes",), "ok")])
def test_without_a_terminal_a_call_that_needs_approval_takes_yes(shop, cli, monkeypatch, flags, outcome):
    async def run(arguments):
        return "Read."

    @asynccontextmanager
    async def opened(*_):
        yield [Tool(ToolSpec("read_file", "It reads.", {"type": "object"}), run, True)]

    monkeypatch.setattr("thoughtdag.services.tools.kits.opened", opened)
    id = cli.json("q", "Why?", "--canvas", "c", "--tools", "mcp", *flags)["id"]
    assert cli.json("show", "c", id)["steps"][1]["outcome"] == outcome


@pytest.mark.parametrize("preset", ["anthropic", "ollama"])
def test_signed_reasoning_goes_back_in_its_loop_and_never_after(shop, cli, fake, monkeypatch, preset):
    for name in fake.environ:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    fake.script.clear()
    cli.ok("connect", preset, "--url", fake.origin, "--model", "fake", "--window", 8000)
    both = [Use("read_file", {"path": "cart.py"}), Use("read_file", {"path": "gone.py"})]
    fake.script.append(Answer(calls=both, reasoning="Pondering.", signature="sealed"))
    id = cli.json("ask", "c", "What is it?", "--tools", "repo")["id"]
    assert b"Pondering." in fake.raw[-1] and b"TOTAL = 41" in fake.raw[-1]
    cli.ok("step", "c", id, "1", "--on")
    cli.ask("And?", id)
    assert [each["role"] for each in fake.requests[-1]["messages"]] == ["user", "assistant", "user"]
    assert b"TOTAL = 41" in fake.raw[-1]
    assert not any(word in fake.raw[-1] for word in (b"Pondering", b"sealed", b"tool_", b"gone.py"))
