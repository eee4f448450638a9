import asyncio
import json
import re
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest

from tests.services import mcp_server
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.tools.tool import Sources
from thoughtdag.services.home import Services
from thoughtdag.services.tools import kits, mcp_client

SHOP = {"command": sys.executable, "args": ["-S", mcp_server.__file__]}


@pytest.fixture
def served(paths, tmp_path):
    @asynccontextmanager
    async def served(notes=None, **servers):
        paths.config.mkdir(parents=True, exist_ok=True)
        (paths.config / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
        services = Services(([] if notes is None else notes).append)
        async with kits.opened(services, ["mcp"], str(tmp_path), Sources()) as tools:
            yield {tool.spec.name.removeprefix("mcp__shop__"): tool for tool in tools}

    return served


async def ended(ids):
    for id in ids:
        command = ["ps", "-o", "stat=", "-p", str(id)]
        for _ in range(200):
            state = await asyncio.to_thread(subprocess.run, command, capture_output=True)
            if state.stdout.strip()[:1] in (b"", b"Z"):
                break
            await asyncio.sleep(0.01)
        else:
            return False
    return True


async def test_a_tool_needs_approval_until_it_is_allowed(served):
    kits.allow(Services(), "mcp__shop__echo")
    async with served(shop=SHOP) as tools:
        assert [name for name, tool in tools.items() if not tool.needs_approval] == ["echo"]
        assert all(re.fullmatch(r"[\w-]{1,64}", tool.spec.name) for tool in tools.values())
        assert "Zq7" not in await tools["echo"].run({"text": "sk-ant-api03-" + "Zq7" * 12})


def test_no_two_tools_share_a_name():
    pairs = [("a", "b__c"), ("a__b", "c"), ("a_", "c"), ("a", "_c"), ("a", "b.c"), ("a", "b_c")]
    pairs += [("a", "x" * 70), ("a", "x" * 71)]
    assert len({mcp_client.name_of(*pair) for pair in pairs}) == len(pairs)


async def test_servers_get_no_key_of_ours_and_one_that_fails_is_left_out(served, monkeypatch):
    monkeypatch.setenv("TDAG_API_KEY", "ours")
    monkeypatch.setenv("COLOUR", "red")
    notes = []
    async with served(
        notes,
        shop=SHOP | {"env": {"SHADE": "${COLOUR} ${UNSET:-wine}"}},
        greedy=SHOP | {"env": {"MINE": "${TDAG_API_KEY}"}},
        missing={"command": "./no-such-program"},
        wrong={"args": 3},
    ) as tools:
        environment = json.loads(await tools["environment"].run({}))
    assert environment["SHADE"] == "red wine"
    assert not {"TDAG_API_KEY", "COLOUR"} & environment.keys()
    for word, note in zip(("TDAG_API_KEY", "no-such-program", "entry is wrong"), notes, strict=True):
        assert word in note


async def test_an_error_a_silence_and_a_crash_are_each_told(served, monkeypatch):
    async with served(shop=SHOP) as tools:
        with pytest.raises(Problem, match="The tool failed"):
            await tools["fail"].run({})
        with monkeypatch.context() as patch, pytest.raises(Problem, match="did not answer"):
            patch.setattr(mcp_client, "CALL_SECONDS", 0.05)
            await tools["hang"].run({})
        for name in ("crash", "echo"):
            with pytest.raises(Problem, match="The MCP server shop"):
                await tools[name].run({})


async def test_a_stop_ends_the_server_and_its_children(served):
    ids = asyncio.Future()

    async def answer():
        async with served(shop=SHOP) as tools:
            ids.set_result(json.loads(await tools["spawn"].run({})))
            await tools["hang"].run({})

    task = asyncio.create_task(answer())
    await ids
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert await ended(ids.result())


async def test_a_server_that_never_speaks_is_ended(served, monkeypatch, tmp_path):
    monkeypatch.setattr(mcp_client, "START_SECONDS", 0.5)
    monkeypatch.setattr(mcp_client, "END_SECONDS", 0.2)
    with pytest.raises(Problem, match="took more than"):
        async with served(shop={"command": "sh", "args": ["-c", "trap '' TERM; echo $$ >id; sleep 60"]}):
            pass
    assert await ended((tmp_path / "id").read_text().split())


async def test_a_server_over_http_gets_its_headers(served, site):
    site.pages["/mcp"] = lambda sent: (200, {}, mcp_server.reply_to(sent)) if "id" in sent else (202, {}, b"")
    async with served(
        shop={"type": "http", "url": f"{site.url}/mcp", "headers": {"X-Team": "blue"}}
    ) as tools:
        assert await tools["echo"].run({"n": 1}) == '{"n": 1}'
    assert {each.headers["x-team"] for each in site.seen} == {"blue"}
