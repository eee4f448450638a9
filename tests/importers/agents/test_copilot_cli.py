import pytest

from thoughtdag.importers.agents.log_file import read_log
from thoughtdag.importers.agents.runners.copilot_cli import AGENT

from . import checks
from .checks import questions, touched

NOON = "2026-01-01T12:00:00.000Z"
PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-1\n+2\n*** Delete File: b.py\n*** End Patch\n"


def event(kind, **data):
    return {"type": kind, "data": data}


def user(text, **data):
    return event("user.message", content=text, transformedContent=f"<current_datetime/>{text}", **data)


def said(text, **data):
    return event("assistant.message", content=text, reasoningText="Hmm", **data)


def call(id, name, arguments):
    return event("tool.execution_start", toolCallId=id, toolName=name, arguments=arguments)


def result(id, content="", **more):
    return event("tool.execution_complete", toolCallId=id, success=True, result={"content": content, **more})


def failure(id, message, code="failure"):
    error = {"message": message, "code": code}
    return event("tool.execution_complete", toolCallId=id, success=False, error=error)


def session(*events, **start):
    header = {"sessionId": "s", "version": 1, "startTime": NOON, "context": {"cwd": "/p"}, **start}
    return [
        {"id": f"e{n}", "timestamp": NOON, "parentId": f"e{n - 1}" if n else None, **each}
        for n, each in enumerate([event("session.start", **header), *events])
    ]


SAMPLE = session(
    user("one"),
    said("Editing."),
    call("a", "edit", {"path": "/p/a.py", "old_str": "x = 1", "new_str": "x = 2"}),
    result("a", "Updated", detailedContent="\ndiff --git a b\n@@ -7,1 +7,1 @@\n-x = 1\n+x = 2\n"),
    said("Done."),
    user("two"),
    said("Yes."),
)


@pytest.fixture
def read(tmp_path):
    def read(*events, **start):
        return checks.read(AGENT, checks.write(tmp_path / "events.jsonl", session(*events, **start)))

    return read


def test_injected_messages_are_not_the_users(read):
    log = read(
        event("system.message", content="You are Copilot"),
        user("One"),
        user("How to read a PDF", source="skill-pdf"),
        user("Mind the tests", delivery="steering"),
        said("Started it."),
        user("<system_notification>Finished</system_notification>"),
        user("Go on", isAutopilotContinuation=True),
        event("session.task_complete", summary="All done."),
        event("session.compaction_complete", success=True, summaryContent="So far"),
        user("Two", delivery="queued"),
        user("", attachments=[{"type": "file"}]),
    )
    first, second, _ = log.turns
    assert questions(log) == ["One", "Two", "[attachment]"]
    assert [remark.text for remark in first.remarks] == ["Mind the tests"]
    assert (first.said, first.accounts) == (["Started it.", "All done."], [0])
    assert (second.compaction, second.mid_turn, log.skipped) == ("So far", True, {})


def test_files_are_touched_by_every_editing_tool(read):
    (turn,) = read(
        user("One"),
        call("a", "view", {"path": "r.py"}),
        call("b", "apply_patch", PATCH),
        call("c", "str_replace_editor", {"command": "create", "path": "c.py", "file_text": "x"}),
        event("session.context_changed", cwd="/q"),
        call("d", "edit", {"path": "d.py", "old_str": "x", "new_str": "y"}),
        failure("d", "No match found"),
        *map(result, "cba"),
    ).turns
    assert touched(turn, "read") == ["/p/r.py"]
    assert touched(turn, "edit", "create", "delete") == ["/p/a.py", "/p/b.py", "/p/c.py"]
    assert (touched(turn, "edit", ok=False), turn.calls[3].error) == (["/q/d.py"], "No match found")


def test_how_calls_ended(read):
    (turn,) = read(
        user("One"),
        call("a", "bash", {"command": "make"}),
        result("a", "error: no rule\n<exited with exit code 2>"),
        call("b", "bash", {"command": "git commit -m Tidy"}),
        result("b", "[main 3f391e4] Tidy\n<shellId: 1 completed with exit code 0>"),
        call("c", "bash", {"command": "git push"}),
        failure("c", "The user rejected this tool call. User feedback: never push", "denied"),
        call("d", "bash", {"command": "rm x"}),
        failure("d", "Permission to run this tool was denied by a deny rule.", "denied"),
        call("e", "ask_user", {"question": "Which?"}),
        result("e", "User responded: red"),
        call("f", "bash", {"command": "sleep 99"}),
        event("abort", reason="user_initiated"),
    ).turns
    assert [(each.ok, each.rejected, each.words) for each in turn.calls] == [
        (False, False, ""),
        (True, False, ""),
        (False, True, "never push"),
        (False, False, ""),
        (True, False, "red"),
        (None, True, ""),
    ]
    assert "no rule" in turn.calls[0].error
    assert (turn.calls[1].commits[0].hash, turn.interrupted) == ("3f391e4", True)


def test_of_a_subagent_only_its_calls_are_kept(read):
    inner = [user("Look"), said("Seen."), call("a", "create", {"path": "s.py"}), result("a"), event("abort")]
    (turn,) = read(
        user("One"), *({**each, "agentId": "x"} for each in inner), said("Seen.", parentToolCallId="t")
    ).turns
    assert (turn.said, touched(turn, "create"), turn.interrupted) == ([], ["/p/s.py"], False)


def test_a_fork_names_its_source_and_its_copies(read):
    source = "bc4dbc46-9c4b-4c60-b74d-f0017b0f62b5"
    log = read(
        {**user("Old"), "timestamp": "2026-01-01T11:00:00.000Z"},
        event("session.info", infoType="fork", message=f'Forked from "A" ({source}) as "A (fork)" (s).'),
        user("New"),
    )
    assert ([turn.inherited for turn in log.turns], log.session.forked_from) == ([True, False], source)


@pytest.mark.parametrize(
    "name", ["It's so", "'It''s so'", '"It\\u0027s so"', "|-\n  It's\n\n  so", "It's\n  so"]
)
def test_the_title_and_a_missing_folder_come_from_the_workspace_file(read, tmp_path, name):
    (tmp_path / "workspace.yaml").write_text(f"id: s\ncwd: /w\nname: {name}\nuser_named: true\n")
    found = read(user("One"), context=None).session
    assert (found.title, found.cwd) == ("It's so", "/w")


def test_a_newer_version_is_reported_and_still_read(read):
    log = read(user("One"), version=2)
    assert (questions(log), log.skipped) == (["One"], {"unknown record format version 2": 1})


def test_a_patch_has_its_diff_in_detail(tmp_path):
    path = checks.write(tmp_path / "events.jsonl", session(user("One"), call("a", "apply_patch", PATCH)))
    (log,) = read_log(path, detail="s").transcripts
    assert "+++ b/a.py\n@@ -1,1 +1,1 @@\n-1\n+2" in log.turns[0].calls[0].diff
