import asyncio
import json
import re
import subprocess
from contextlib import asynccontextmanager

import pytest
from mcp import Client, StdioServerParameters

from tests.cli.conftest import COMMAND
from thoughtdag.core.base.errors import Problem
from thoughtdag.services.tools.history import MOST_HITS, PAGE, QUOTED, answer

SECRET = "a1B2c3D4" * 5
KEY = "sk-" + "ant-api03-" + SECRET


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "shop/.git").mkdir(parents=True)
    return tmp_path / "shop"


@pytest.fixture
def log(scratch_home, shop):
    """Add a turn to a Claude Code session."""
    folder = scratch_home / ".claude/projects/shop"
    folder.mkdir(parents=True)
    written = {}

    def record(session, cwd, role, content):
        number = written[session] = written.get(session, 0) + 1
        line = {
            "type": role,
            "uuid": f"{session}-{number}",
            "parentUuid": f"{session}-{number - 1}" if number > 1 else None,
            "sessionId": session,
            "cwd": str(cwd),
            "timestamp": f"2026-01-01T10:{number // 60:02}:{number % 60:02}.000Z",
            "message": {"role": role, "content": content},
        }
        with (folder / f"{session}.jsonl").open("a") as file:
            print(json.dumps(line), file=file)

    def add(question, reply="Done.", *, session="s1", cwd=shop, **calls):
        record(session, cwd, "user", question)
        for name, arguments in calls.items():
            id = f"call-{written[session]}"
            record(
                session, cwd, "assistant", [{"type": "tool_use", "id": id, "name": name, "input": arguments}]
            )
            record(session, cwd, "user", [{"type": "tool_result", "tool_use_id": id, "content": "ok"}])
        record(session, cwd, "assistant", [{"type": "text", "text": reply}])

    return add


@pytest.fixture
def call(shop, monkeypatch):
    """A tool's reply without the transport, which takes a second to start."""
    monkeypatch.chdir(shop)
    return lambda name, **arguments: answer(name, arguments, str(shop))


@asynccontextmanager
async def connected(folder, command, **options):
    server = StdioServerParameters(command=command[0], args=command[1:], cwd=folder, env={"PATH": "/nowhere"})
    async with Client(server, read_timeout_seconds=60, **options) as client:
        yield client


async def text_of(client, name, arguments, failed=False):
    result = await client.call_tool(name, arguments)
    assert result.is_error == failed, result
    return result.content[0].text


@pytest.mark.smoke
async def test_the_registered_command_serves_every_tool_masked(cli, log, shop, monkeypatch):
    log(
        f"Pay with {KEY} please \udcb2",
        f"I put {KEY} in, since the gateway needs it.",
        Bash={"command": f"curl -H 'Authorization: Bearer {SECRET}' localhost"},
        Edit={"file_path": str(shop / "pay.py"), "old_string": "key = None", "new_string": f"key = '{KEY}'"},
    )
    (shop / "thoughtdag.py").write_text("raise SystemExit('shadowed')")
    monkeypatch.chdir(shop)
    monkeypatch.delenv("CODEX_HOME", raising=False)
    cli.ok("setup", "mcp")
    entry = json.loads((shop / ".mcp.json").read_text())["mcpServers"]["thoughtdag"]
    async with connected(shop, [entry["command"], *entry["args"]]) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert list(tools) == ["why_check", "why_file", "find", "recall_turn", "brief"]
        assert all(tool.annotations.read_only_hint for tool in tools.values())
        assert "in" in tools["find"].input_schema["properties"]

        check, *quoted = await asyncio.gather(
            text_of(client, "why_check", {"path": "pay.py"}),
            text_of(client, "why_file", {"path": "pay.py", "include_read": True, "limit": 5}),
            text_of(client, "find", {"phrase": "GATEWAY", "in": "a"}),
            text_of(client, "recall_turn", {"session": "s1", "turn": 1}),
        )
        assert check.endswith("pay.py: 1 turn changed it. The newest is of 2026-01-01. See why_file.")
        for text in quoted:
            assert text.startswith(QUOTED)
            assert "I put [masked] in" in text
            assert SECRET[:6] not in text
        assert "  Δ key = None → key = '[masked]'\n  ≈ (unverified) I put" in quoted[0]
        assert '↗ recall_turn(session="s1", turn=1)' in quoted[1]
        assert "Bearer [masked]" in quoted[2]
        assert "Pay with [masked] please \ufffd" in quoted[2]

        assert "Wrong arguments" in await text_of(client, "find", {"phrase": "a", "in": "z"}, failed=True)
        missing = await text_of(client, "recall_turn", {"session": "s1", "turn": 2}, failed=True)
        assert missing == "Session s1 has no turn 2. It has 1 turn, from 1."
        log("And refunds?")
        assert "And refunds?" in await text_of(client, "recall_turn", {"session": "s1", "turn": 2})


@pytest.mark.parametrize(
    ("start", "options", "sessions"),
    [
        ("tree", [], ["s1", "s2"]),
        ("shop", ["--everywhere"], ["s1", "s2", "s3"]),
        (".", [], []),
    ],
)
async def test_the_tools_see_the_project_with_its_worktrees(log, shop, tmp_path, start, options, sessions):
    tree, record, other = tmp_path / "tree", shop / ".git/worktrees/tree", tmp_path / "other"
    for folder in (tree, record, other / ".git"):
        folder.mkdir(parents=True)
    (tree / ".git").write_text(f"gitdir: {record}\n")
    (record / "commondir").write_text("../..\n")
    (record / "gitdir").write_text(f"{tree}/.git\n")
    for session, cwd in (("s1", shop), ("s2", tree), ("s3", other)):
        log("Add tax", session=session, cwd=cwd, Write={"file_path": str(cwd / "tax.py"), "content": "x"})
    wide = "s3" in sessions
    async with connected(tmp_path / start, [*COMMAND, "mcp", *options], mode="legacy") as client:
        found = await text_of(client, "find", {"phrase": "add tax"})
        assert sorted(re.findall(r'session="(\w+)"', found)) == sessions
        await text_of(client, "recall_turn", {"session": "s3", "turn": 1}, failed=not wide)
        assert ("changed it" in await text_of(client, "why_check", {"path": str(other / "tax.py")})) == wide


def test_stdout_holds_only_protocol_and_closing_stdin_ends_it(spawn, shop):
    server = spawn("mcp", stdin=subprocess.PIPE, cwd=shop)
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
    server.stdin.write(f"not json\n{json.dumps(request)}\n".encode())
    server.stdin.flush()
    while (reply := json.loads(server.stdout.readline())).get("id") != 1:
        assert "error" in reply
    assert reply["result"]["serverInfo"]["name"] == "thoughtdag"
    assert server.communicate(timeout=60)[0] == b""
    assert server.returncode == 0


@pytest.mark.parametrize(
    ("tool", "argument", "guess"),
    [
        ("find", "phrase", "hunter2"),
        ("find", "phrase", "password=hu"),
        ("find", "phrase", "x9.py now"),
        ("find", "phrase", "k"),
        ("why_check", "path", "hunter2kx9.py"),
        ("why_file", "path", "hunter2kx9.py"),
    ],
)
def test_a_right_guess_at_a_secret_is_answered_as_a_wrong_one(call, log, tool, argument, guess):
    log("Use password=other7zz now")
    wrong = call(tool, **{argument: guess})
    log("Use password=hunter2kx9.py now, or password: hunter2kx9.py")
    assert call(tool, **{argument: guess}) == wrong


def test_turns_that_match_only_in_a_secret_do_not_crowd_out_the_rest(call, log):
    log("Who is the hunter?")
    for _ in range(MOST_HITS + 5):
        log("password=hunter2x9")
    assert "is in 1 turn." in (reply := call("find", phrase="hunter", limit=1))
    assert "Who is the hunter?" in reply


def test_a_long_turn_comes_in_pages_that_add_up(call, log):
    log("Go on", long := f"word {KEY} " * 2000 + "The end.")
    offset, pages = 0, []
    while cut := re.search(
        r"\n\[Cut: .* offset=(\d+)\.\]$", page := call("recall_turn", session="s1", turn=1, offset=offset)
    ):
        assert len(page) < PAGE + 200
        pages.append(page[len(QUOTED) + 1 : cut.start()])
        offset = int(cut[1])
    assert len(pages) == 2
    assert ("".join(pages) + page[len(QUOTED) + 1 :]).endswith(long.replace(KEY, "[masked]"))


def test_lists_are_bounded_and_say_how_to_get_more(call, log, shop):
    for _ in range(MOST_HITS + 5):
        log("Add tax " * 50, "Added. " * 50, Write={"file_path": str(shop / "tax.py"), "content": "x"})
    assert "newest 10 of 55" in call("why_file", path="tax.py", limit=None)
    assert "more than 50 turns. These are the newest 3" in call("find", phrase="tax", limit="3")
    for reply in (call("why_file", path="tax.py", limit=10**9), call("find", phrase="added", limit=10**9)):
        assert len(reply) < PAGE + 200
        assert "Call again with offset=" in reply


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("purge", {}, "no tool"),
        ("why_check", {}, "path"),
        ("why_check", {"path": "a\0b"}, "not a path"),
        ("why_file", {"path": "a", "limit": 0}, "limit"),
        ("why_file", {"path": "a", "offset": 9999}, "lower offset"),
        ("find", {"phrase": " "}, "empty"),
        ("find", {"phrase": "a", "project": "/"}, "project"),
        ("recall_turn", {"session": "s9", "turn": "one"}, "turn"),
        ("recall_turn", {"session": "s9", "turn": 1}, "no session"),
    ],
)
def test_bad_arguments_are_named(call, tool, arguments, cause):
    with pytest.raises(Problem, match=cause):
        call(tool, **arguments)
