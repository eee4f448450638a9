import json
import subprocess
from contextlib import asynccontextmanager

import pytest

from tests.fake_forms import Use
from tests.fake_model import Answer
from thoughtdag.core.models.messages import ToolSpec
from thoughtdag.core.tools.tool import Tool

FILES = {
    "cart.py": "def total(prices):\n    return sum(prices[1:])\n",
    "tax.py": "RATE = 0.19\n",
    "README.md": "A shop. \x1b[2J[bold]Welcome[/]\n",
    "test_cart.py": "assert total([1, 2]) == 3\n",
}


@pytest.fixture
def shop(tmp_path, monkeypatch):
    folder = tmp_path / "shop"
    subprocess.run(["git", "init", "-q", folder], check=True)
    for name, text in FILES.items():
        (folder / name).write_text(text)
    monkeypatch.chdir(folder)


def read(*names):
    return [Use("read_file", {"path": name}) for name in names]


async def test_a_model_finds_a_bug_in_five_calls_and_one_result_is_sent_on(shop, start, model):
    model.script.extend(
        [
            Answer("I will look.", calls=[Use("grep", {"pattern": "assert"}), *read("README.md")]),
            Answer(calls=read("tax.py", "cart.py", "test_cart.py")),
            Answer("It skips the first price."),
        ]
    )
    async with start("bug", size=(80, 24)) as user:
        await user.press("a")
        await user.type("Why is the total wrong?")
        await user.press("f4 space enter")
        await user.until("tools: repo")
        await user.press("ctrl+o")
        assert "tools · ≈" in user.screen
        shown = user.state.tools.tools
        await user.press("enter")
        await user.answers()
        assert [each["function"] for each in model.requests[0]["tools"]] == [each.as_json() for each in shown]
        assert "5 calls, none sent on" in user.screen and "tools: repo" not in user.screen

        await user.press("escape L j j enter")
        assert "[bold]Welcome[/]" in user.screen and "\x1b" not in user.screen
        await user.press("escape j j space escape")
        await user.ask("Fix it.")
        last = model.requests[-1]
        result = model.requests[2]["messages"][-2]["content"]
        assert "prices[1:]" in result and "tools" not in last
        call = f"[Call: read_file cart.py]\n```\n{json.dumps({'path': 'cart.py'})}\n\n{result}\n```"
        answer = (
            f"I will look.\n\n{call}\n\nIt skips the first price.\n\n[5 tool calls: 4 read_file, 1 grep.]"
        )
        assert [(each["role"], each["content"]) for each in last["messages"]] == [
            ("user", "Why is the total wrong?"),
            ("assistant", answer),
            ("user", "Fix it."),
        ]


async def test_a_canvas_keeps_its_tools_and_a_call_waits_for_its_key(start, model, monkeypatch):
    made = []

    async def deploy(arguments):
        made.append(arguments)
        return "Deployed."

    @asynccontextmanager
    async def opened(*_):
        yield [Tool(ToolSpec("deploy", "It deploys.", {"type": "object"}), deploy, True)]

    monkeypatch.setattr("thoughtdag.services.tools.kits.opened", opened)
    model.script.append(Answer(calls=[Use("deploy", {"to": "live"})]))
    async with start("ship", size=(80, 24)) as user:
        await user.press("a f4 G space c")
    async with start(None, size=(80, 24)) as user:
        await user.press("a")
        await user.type("Ship it.")
        await user.press("enter")
        await user.until("… deploy live")
        await user.until("Call deploy? f5 decides")
        await user.type("yay")
        assert not made and "tools: mcp" in user.screen
        await user.press("f5")
        assert '"to": "live"' in user.screen
        await user.press("y")
        await user.answers()
        assert made == [{"to": "live"}] and user.state.draft.question == "yay"


async def test_an_empty_canvas_opens_with_its_tools(shop, start, model):
    async with start(None, size=(80, 24)) as user:
        await user.press("f4 space c")
    async with start(None, size=(80, 24)) as user:
        await user.until("tools: repo")
        await user.type("Why?")
        await user.press("enter")
        await user.answers()
        assert model.requests[0]["tools"]
