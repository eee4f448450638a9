import json
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.importers.agents.reading import SAMPLES, bytes_of, expected
from tests.importers.agents.scripted import assert_as_scripted, live_questions, mutated, paths, touched
from tests.shared import needs_shared
from thoughtdag.importers.agents.runners.opencode import AGENT

SCHEMA = """
    PRAGMA synchronous = OFF;
    CREATE TABLE session (id, parent_id, directory, title, time_created, time_archived, revert);
    CREATE TABLE message (id, session_id, time_created, data);
    CREATE TABLE part (id, message_id, data);
"""
WRITER = """
import sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None)
database.execute("UPDATE session SET title = 'committed'")
database.execute("BEGIN")
database.execute("UPDATE session SET title = 'not yet'")
print(flush=True)
sys.stdin.read()
"""


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


def tool(name, status="completed", metadata=None, **given):
    state = {"status": status, "input": given, "metadata": metadata or {}}
    return {"type": "tool", "tool": name, "state": state}


def user(*parts):
    return {"role": "user", "parts": list(parts)}


def reply(*parts, **fields):
    return {"role": "assistant", "parts": list(parts), **fields}


def write(path, messages, title="", began=0, archived=None, revert=None, journal="MEMORY"):
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(f"{SCHEMA} PRAGMA journal_mode = {journal}")
        row = title, began, archived, revert and json.dumps({"messageID": revert})
        database.execute("INSERT INTO session VALUES ('s', NULL, '/p', ?, ?, ?, ?)", row)
        for n, message in enumerate(messages):
            database.execute(
                "INSERT INTO message VALUES (?, 's', ?, ?)", (f"m{n}", n + 1, json.dumps(message))
            )
            parts = message.get("parts") if isinstance(message, dict) else None
            for place, part in enumerate(parts if isinstance(parts, list) else []):
                database.execute("INSERT INTO part VALUES (?, ?, ?)", (place, f"m{n}", json.dumps(part)))
    return path


def sessions(path):
    return list(AGENT.read_file(path, path.read_bytes()))


@pytest.fixture
def read(tmp_path):
    return lambda *messages, **row: sessions(write(tmp_path / "opencode.db", messages, **row))[0]


def contents(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


@needs_shared
def test_the_sample_holds_what_its_script_says():
    scripts = expected("opencode")
    logs = {log.session.id: log for log in sessions(SAMPLES / scripts[0]["file"])}
    assert len(logs) == len(scripts)
    for script in scripts:
        log = logs[script["session_id"]]
        assert_as_scripted(log, script, "bash")
        assert log.session.title == script.get("title", log.session.title)
        if original := logs.get(script.get("forked_from")):
            keys = {turn.key for turn in original.turns}
            assert [turn.key in keys for turn in log.turns] == [turn.inherited for turn in log.turns]
            assert original.session.started < log.session.started


@needs_shared
def test_no_other_sample_is_recognised():
    files = (path for path in SAMPLES.rglob("*") if path.is_file())
    assert [path.name for path in files if AGENT.recognises(path, bytes_of(path))] == ["opencode.db"]


def test_another_programs_database_is_not_recognised(tmp_path):
    path = tmp_path / "other.db"
    with closing(sqlite3.connect(path)) as database:
        database.executescript("CREATE TABLE session (id); CREATE TABLE message (id); CREATE TABLE part (id)")
    assert not AGENT.recognises(path, path.read_bytes())


def test_a_damaged_database_is_a_value_error(tmp_path):
    path = write(tmp_path / "opencode.db", [user(text("q"))])
    path.write_bytes(path.read_bytes()[:100] + b"\xff" * 9000)
    assert AGENT.recognises(path, path.read_bytes())
    with pytest.raises(ValueError):
        sessions(path)


def test_commits_are_seen_and_nothing_is_written(tmp_path):
    folder = tmp_path / "odd ?#% name"
    folder.mkdir()
    path = write(folder / "opencode.db", [user(text("q"))], title="at rest", journal="WAL")

    def title(path):
        before = contents(path.parent)
        assert AGENT.recognises(path, path.read_bytes())
        (log,) = sessions(path)
        assert contents(path.parent) == before
        return log.session.title

    assert title(path) == "at rest"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WRITER, path], **pipes) as writer:
        writer.stdout.readline()
        assert title(path) == "committed"
        crashed = shutil.copytree(folder, tmp_path / "crashed") / path.name
    assert title(crashed) == "committed"
    crashed.with_name("opencode.db-shm").unlink()
    assert title(crashed) == "committed"


def test_injected_text_summaries_and_the_users_commands_are_not_turns(read):
    log = read(
        user(text("first"), text("Called the Read tool", synthetic=True)),
        reply({"type": "reasoning", "text": "hmm"}, text("one"), parentID="m0"),
        user(text("The following tool was executed by the user", synthetic=True)),
        reply(tool("bash", command="ls"), parentID="m2"),
        user({"type": "compaction"}),
        reply(text("so far"), summary=True, parentID="m4"),
        user(text("Continue if you have next steps", synthetic=True)),
        reply(text("more"), {"type": "hologram"}, parentID="m6"),
        user(text("second")),
    )
    assert [(t.question, t.said, t.calls, t.compaction) for t in log.turns] == [
        ("first", ["one", "more"], [], None),
        ("second", [], [], "so far"),
    ]
    assert log.skipped == {"unknown record part/hologram": 1}


def test_tools_touch_files(read):
    patch = "*** Begin Patch\n*** Delete File: d\n*** Update File: e\n*** Move to: f\n*** End Patch"
    (turn,) = read(
        user(text("q")),
        reply(
            tool("edit", "error", filePath="a", oldString="x", newString="y"),
            tool("edit", "running", filePath="r", oldString="x", newString="y"),
            tool("write", metadata={"exists": True}, filePath="b", content="y"),
            tool("multiedit", filePath="c", edits=[{"oldString": "x", "newString": "y"}]),
            tool("apply_patch", patchText=patch),
            tool("bash", command="cat g", workdir="sub"),
            tool("bash", metadata={"exit": 1}, command="cat missing"),
            tool("webfetch", url="https://example.org/"),
        ),
    ).turns
    assert paths(turn, "edit") == {"/p/b", "/p/c"}
    assert (paths(turn, "edit", ok=False), paths(turn, "edit", ok=None)) == ({"/p/a"}, {"/p/r"})
    assert [(touch.kind, touch.path) for touch in touched(turn, "delete", "move", "read", "fetch")] == [
        ("delete", "/p/d"),
        ("move", "/p/f"),
        ("read", "/p/sub/g"),
        ("fetch", "https://example.org/"),
    ]


def test_interrupts_steering_undo_and_archiving(read):
    log = read(
        user(text("a")),
        reply(parentID="m0", error={"name": "MessageAbortedError"}),
        user(text("b")),
        reply(parentID="m2", time={"completed": 6}),
        user(text("c")),
        reply(text("late"), parentID="m2"),
        title="New session - 2026-01-01T00:00:00.000Z",
        archived=9,
        revert="m4",
    )
    assert [(t.interrupted, t.mid_turn, t.said) for t in log.turns] == [
        (True, False, []),
        (False, False, ["late"]),
        (False, True, []),
    ]
    assert (live_questions(log), log.session.title, log.session.archived) == (["a", "b"], "", True)


def test_damage_stays_in_its_own_row(read):
    messages = [
        user(text("q"), {"type": "file"}),
        reply(text("a"), tool("edit", filePath="a", oldString="x"), parentID="m0", time={"completed": 2}),
        reply(tool("bash", metadata={"exit": 0}, command="cat a"), error={"name": "x"}, summary=False),
    ]
    for seed in range(100):
        log = read(*mutated(messages, random.Random(seed)), user(text("last")), reply(text("end")))
        assert (log.turns[-1].question, log.turns[-1].said) == ("last", ["end"])


def test_locations_follow_the_environment(tmp_path):
    root = tmp_path / ".local/share/opencode"
    assert AGENT.folders(tmp_path, {}) == [root / "opencode.db", root / "storage/session"]
    environ = {name: str(tmp_path / name) for name in AGENT.variables}
    databases = [tmp_path / "XDG_DATA_HOME/opencode/opencode.db", tmp_path / "OPENCODE_DB"]
    assert AGENT.folders(tmp_path, environ)[:2] == databases
    assert AGENT.memory_files(tmp_path, environ) == [tmp_path / "XDG_CONFIG_HOME/opencode/AGENTS.md"]


def failed(name, error, **given):
    return {"type": "tool", "tool": name, "state": {"status": "error", "input": given, "error": error}}


def printed(command, output, code):
    part = tool("bash", metadata={"exit": code}, command=command)
    part["state"]["output"] = output
    return part


def test_a_call_keeps_its_error_its_commit_its_answers_and_its_subagent(read):
    parts = [
        printed("make", "error: no rule", 2),
        printed("git commit -m Mend", "[main abc1234] Mend", 0),
        tool("question", metadata={"answers": [["Red", "Blue"], ["only on Mondays"]]}),
        tool("task", metadata={"sessionId": "child"}),
    ]
    (turn,) = read(user(text("q")), reply(*parts), reply(text("Done."), finish="stop")).turns
    make, commit, question, task = turn.calls
    assert (make.ok, make.error, commit.commits[0].hash) == (False, "error: no rule", "abc1234")
    assert (question.words, task.subthread, turn.accounts) == ("Red\nBlue\nonly on Mondays", "child", [0])


REFUSAL = "The user rejected permission to use this specific tool call"


@pytest.mark.parametrize(
    ("error", "rejected", "words"),
    [
        (f"{REFUSAL}.", True, ""),
        (f"Error: {REFUSAL} with the following feedback: use pnpm\nplease", True, "use pnpm\nplease"),
        ("The user has specified a rule which prevents you from using this specific tool call.", False, ""),
        ("Tool execution aborted", False, ""),
        ({"type": "permission.rejected", "message": "use pnpm"}, True, "use pnpm"),
        ({"type": "permission.rejected", "message": "Permission denied: shell"}, False, ""),
        ({"type": "aborted", "message": "The user declined this tool call"}, True, ""),
    ],
)
def test_only_the_users_own_refusal_is_a_rejection(read, error, rejected, words):
    (call,) = read(user(text("q")), reply(failed("bash", error, command="npm i"))).turns[0].calls
    assert (call.ok, call.rejected, call.words, bool(call.error)) == (False, rejected, words, not rejected)


def test_a_stopped_reply_rejects_its_calls_and_gives_no_account(read):
    stopped = printed("sleep 9", "<bash_metadata>\nUser aborted the command\n</bash_metadata>", None)
    parts = stopped, failed("edit", "Tool execution aborted"), text("Half")
    (turn,) = read(user(text("q")), reply(*parts, error={"name": "MessageAbortedError"}, finish="stop")).turns
    assert ([call.rejected for call in turn.calls], turn.accounts) == ([True, True], [])
