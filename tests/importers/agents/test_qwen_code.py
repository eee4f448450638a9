import pytest

from thoughtdag.importers.agents.log_file import read_log
from thoughtdag.importers.agents.runners.qwen_code import AGENT

from . import checks
from .checks import questions, touched


def message(kind, *parts, **fields):
    parts = [{"text": part} if isinstance(part, str) else part for part in parts]
    role = "model" if kind == "assistant" else "user"
    return {"type": kind, "message": {"role": role, "parts": parts}, **fields}


def user(*parts, **fields):
    return message("user", *parts, **fields)


def said(text):
    return message("assistant", {"text": "Hmm", "thought": True}, text)


def call(id, name, **args):
    return message("assistant", {"functionCall": {"id": id, "name": name, "args": args}})


def result(id, status="success", display="", name="", **response):
    outcome = {"callId": id, "status": status, "resultDisplay": display}
    part = {"functionResponse": {"id": id, "name": name, "response": response}}
    return message("tool_result", part, toolCallResult=outcome)


def system(subtype, **payload):
    return {"type": "system", "subtype": subtype, "systemPayload": payload}


def printed(output, code):
    return (
        f"Command: x\nDirectory: (root)\nOutput: {output}\nError: (none)\nExit Code: {code}\nSignal: (none)"
    )


def session(*records, **shared):
    shared = {"sessionId": "s", "timestamp": "2026-01-01T12:00:00.000Z", "cwd": "/p", **shared}
    return [
        {"uuid": f"u{n}", "parentUuid": f"u{n - 1}" if n else None, **shared, **each}
        for n, each in enumerate(records)
    ]


SAMPLE = session(
    user("one"),
    said("Editing."),
    call("a", "edit", file_path="/p/a.py", old_string="x = 1", new_string="x = 2"),
    result(
        "a", display={"fileDiff": "@@ -7,1 +7,1 @@\n-x = 1\n+x = 2\n", "originalContent": "x"}, output="Ok"
    ),
    said("Done."),
    user("two"),
    said("Yes."),
)


@pytest.fixture
def read(tmp_path):
    def read(*records, **shared):
        return checks.read(AGENT, checks.write(tmp_path / "s.jsonl", session(*records, **shared)))

    return read


def test_injected_context_is_not_the_users(read):
    hook = "<qwen:user-prompt-submit-context>\nBe nice\n</qwen:user-prompt-submit-context>"
    log = read(
        user(
            "<system-reminder>Plan</system-reminder>",
            "see @a",
            "\n--- Content from referenced files ---",
            "x",
        ),
        user("[Received] Mind it", subtype="mid_turn_user_message", systemPayload={"displayText": "Mind it"}),
        said("Started it."),
        user("A task ended", subtype="notification"),
        user("Check the build", subtype="cron"),
        said("It ended."),
        system("chat_compression", compressedHistory=[{"role": "user", "parts": [{"text": "So far"}]}]),
        system("slash_command", phase="invocation", rawCommand="/review", sentToModel=True),
        system("slash_command", phase="result", rawCommand="/review"),
        user("You are an expert reviewer"),
        system("slash_command", phase="invocation", rawCommand="/rename Cart", sentToModel=False),
        system("custom_title", customTitle="Cart"),
        user("Three", hook),
    )
    first, second, _ = log.turns
    assert questions(log) == ["see @a", "/review", "Three"]
    assert [remark.text for remark in first.remarks] == ["Mind it"]
    assert (first.said, first.accounts) == (["Started it.", "It ended."], [0])
    assert (second.compaction, log.session.title, log.skipped) == ("So far", "Cart", {})


def test_how_calls_ended(read):
    (turn,) = read(
        user("One"),
        call("a", "run_shell_command", command="make"),
        call("b", "run_shell_command", command="git commit -m Tidy"),
        result("b", output=printed("[main 3f391e4] Tidy", 0)),
        result("a", output=printed("error: no rule", 2)),
        call("c", "run_shell_command", command="git push"),
        result("c", "cancelled", error="[Operation Cancelled] Reason: User did not allow tool call"),
        call("d", "ask_user_question"),
        result("d", output="User has provided the following answers:\n\n**Colour**: red"),
        call("", "read_file", absolute_path="/p/r.py"),
        result("read_file-17", name="read_file", output="x"),
        call("f", "write_file", file_path="w.py", content="new"),
        result("f", display={"fileDiff": "@@ -1 +1 @@\n-old\n+new", "originalContent": "old"}),
    ).turns
    assert [(each.ok, each.rejected, each.words) for each in turn.calls[:4]] == [
        (False, False, ""),
        (True, False, ""),
        (False, True, ""),
        (True, False, "red"),
    ]
    assert (turn.calls[0].error, turn.calls[1].commits[0].hash) == ("error: no rule", "3f391e4")
    assert (touched(turn, "read"), touched(turn, "edit")) == (["/p/r.py"], ["/p/w.py"])


def test_a_call_names_the_subthread_that_it_started(read):
    parent = read(user("One"), call("c1", "agent"), result("c1", display={"subagentName": "explore"}))
    child = read(user("Look"), agentId="explore-c1", isSidechain=True).session
    assert (child.id, child.kind, child.parent) == (parent.turns[0].calls[0].subthread, "subthread", "s")


def test_a_rewind_moves_the_live_leaf(read):
    talk = [each for _ in range(20) for each in (user("Words"), said("Words"))]
    back = {**system("rewind"), "parentUuid": "u1"}
    assert read(*talk, back).session.leaf == 0
    log = read(*talk, back, user("Again"))
    assert (log.session.leaf, log.turns[-1].parent) == (None, 0)


def test_a_fork_names_its_source_and_its_copies(read):
    log = read(user("Old", forkedFrom={"sessionId": "r"}, timestamp="2025-01-01T00:00:00.000Z"), user("New"))
    assert [turn.inherited for turn in log.turns] == [True, False]
    assert (log.session.forked_from, log.session.started) == ("r", "2026-01-01T12:00:00Z")


def test_an_unknown_subtype_is_reported(read):
    log = read(user("One"), system("novelty"), user("Psst", subtype="whisper"))
    assert log.skipped == {"unknown record system/novelty": 1, "unknown record user/whisper": 1}


def test_a_log_that_begins_with_a_large_image_is_recognised(tmp_path):
    path = checks.write(tmp_path / "s.jsonl", session(user({"inlineData": {"data": "A" * 2_000_000}})))
    (log,) = read_log(path).transcripts
    assert (log.session.runner, questions(log)) == ("qwen-code", ["[attachment]"])
