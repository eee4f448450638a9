"""What is observed of Claude Code's and Pi's logs, and of our own canvases."""

import pytest

from thoughtdag.core.graph.canvas import Canvas
from thoughtdag.core.graph.model import Node, Version
from thoughtdag.core.history.canvas_turns import turn_of
from thoughtdag.core.history.observations import observe
from thoughtdag.core.materials.snapshots import add_output
from thoughtdag.importers.agents.log_file import read_log
from thoughtdag.importers.agents.runners import claude_code, pi
from thoughtdag.importers.materials.shell_command import Extract

from . import checks, test_pi
from .test_claude_code import chained, queued, record, result, said, text, use, user

REFUSAL = "The user doesn't want to proceed with this tool use. The tool use was rejected. "
SAYING = REFUSAL + "To tell you how to proceed, the user said:\n"
NOTE = "\n\nNote: The user's next message may contain a correction or preference."
LATER = "2026-01-02T03:05:00.000Z"


def seen(log, *kinds):
    found = [each for turn in log.turns for each in observe(turn) if each.kind in kinds]
    return [each.detail if each.kind in ("rejected", "failed") else each.text for each in found]


def operation(name, content=None):
    return {"type": "queue-operation", "operation": name, "content": content}


@pytest.fixture
def read(tmp_path):
    def read(*records, agent=claude_code.AGENT):
        path = checks.write(tmp_path / "s.jsonl", records if agent is pi.AGENT else chained(records))
        log, (detailed,) = checks.read(agent, path), read_log(path, detail="s").transcripts
        assert list(map(observe, log.turns)) == list(map(observe, detailed.turns))
        return detailed

    return read


@pytest.mark.parametrize(
    ("output", "words"),
    [
        (SAYING + "use pnpm\nplease" + NOTE, "use pnpm\nplease"),
        (REFUSAL + "The user provided the following reason for the rejection:  no", "no"),
        (REFUSAL + "STOP what you are doing." + NOTE, ""),
        ("Exit code 137\n[Request interrupted by user for tool use]", ""),
        (
            SAYING + 'The user wants to clarify these questions.\n\n- "A?"\n  (No answer provided)\n'
            '- "B?"\n  Answer: blue' + NOTE,
            "B? → blue",
        ),
    ],
)
def test_a_rejection_holds_only_the_users_words(read, output, words):
    log = read(user("Go"), use("t", "Bash", command="npm i"), result("t", True, output))
    assert (seen(log, "rejected"), seen(log, "failed")) == ([words], [])


@pytest.mark.parametrize(
    ("output", "fields", "rejected"),
    [
        ("add the icon first", {"version": "2.0.5", "timestamp": LATER}, True),
        ("add the icon first", {"version": "2.0.5"}, False),
        ("add the icon first", {"version": "2.1.5", "timestamp": LATER}, False),
        ("fatal: bad object", {"version": "2.0.5", "timestamp": LATER}, False),
    ],
)
def test_an_unmarked_refusal_is_told_from_an_error(read, output, fields, rejected):
    log = read(user("Go"), use("t", "Bash", command="git push"), result("t", True, output, **fields))
    assert seen(log, "rejected" if rejected else "failed") == [output]


def test_a_plan_is_text_and_answers_are_the_users(read):
    answers = {
        "answers": {"Expiry?": "90 s", "Size?": "(notes only)"},
        "annotations": {"Size?": {"notes": "big"}},
    }
    log = read(
        user("Go"),
        use("a", "ExitPlanMode", plan="Use memcached."),
        result("a", True, SAYING + "never"),
        use("b", "ExitPlanMode"),
        user(
            [{"type": "tool_result", "tool_use_id": "b"}, text("and test it")],
            toolUseResult={"plan": "SQLite."},
        ),
        use("c", "AskUserQuestion"),
        result("c", toolUseResult=answers),
        use("d", "AskUserQuestion"),
        result("d", output='User has answered your questions: "A?"="x", "B?"="y". You can now continue.'),
    )
    assert log.turns[0].said == ["Use memcached.", "SQLite."]
    assert seen(log, "said", "rejected")[1:] == [
        "never",
        "and test it",
        "Expiry? → 90 s\nSize? → big",
        "A? → x\nB? → y",
    ]


@pytest.mark.parametrize(
    ("then", "times"),
    [
        ([operation("remove")], 1),
        ([operation("remove"), queued("check again")], 1),
        ([queued("check again"), operation("remove", "check again")], 1),
        ([said("Done"), operation("dequeue"), user([text("check again")])], 1),
        ([operation("enqueue", "and push"), user("check again\nand push")], 1),
        ([operation("popAll")], 0),
        ([operation("remove"), said("Done"), user("check again")], 2),
    ],
)
def test_a_queued_message_is_kept_once(read, then, times):
    log = read(user("Go"), said("Working"), operation("enqueue", "check again"), *then, said("Ok"))
    assert "".join(seen(log, "said")).count("check again") == times


@pytest.mark.parametrize(
    "injected",
    [
        'Another Claude session sent a message:\n<teammate-message teammate_id="ui">Done</teammate-message>',
        "<teammate-message>Idle</teammate-message>",
        "<task-notification>Done</task-notification>",
        "Stop hook feedback:\nRun the tests",
        "<user-prompt-submit-hook>Mind the style</user-prompt-submit-hook>",
    ],
)
def test_what_is_injected_resumes_the_turn(read, injected):
    log = read(
        user("Go"),
        said("Looking"),
        use("t", "Read"),
        result("t"),
        operation("enqueue", injected),
        said("The report"),
        user(injected),
        said("No action needed"),
    )
    assert (seen(log, "said"), seen(log, "claimed")) == (["Go"], ["The report", "No action needed"])


def test_a_teammates_task_is_a_turn_that_the_user_did_not_say(read):
    log = read(user("<teammate-message>Build the form</teammate-message>"), said("Built"))
    assert (seen(log, "said", "claimed"), "Build the form" in log.turns[0].material) == (["Built"], True)


def test_the_users_own_commands_are_their_words(read):
    log = read(
        user("<bash-input>pwd</bash-input>"),
        user("Go"),
        said("Done"),
        user("<bash-input>make</bash-input>"),
        user("<bash-stdout></bash-stdout><bash-stderr>error: no &lt;rule&gt;</bash-stderr>"),
    )
    assert seen(log, "said", "claimed", "failed") == ["Go", "!pwd", "Done", "!make", "error: no <rule>"]


def test_subagents_counts_and_results_of_every_size(read):
    patch = {"structuredPatch": [{"lines": ["-a", "+b", " c", "-a", "+b"]}]}
    log = read(
        user("Go"),
        use("a", "Agent"),
        result("a", toolUseResult={"agentId": "a1"}),
        use("b", "Task"),
        record("progress", parentToolUseID="b", data={"agentId": "b2"}),
        b'{"torn',
        use("c", "Edit", file_path="f", old_string="a", new_string="b", replace_all=True),
        result("c", toolUseResult=patch),
        use("d", "Bash", command="yes"),
        result("d", output="yes yes\n" * 400_000),
    )
    done, running, edit, flood = log.turns[0].calls
    assert [(call.subthread, call.ok) for call in (done, running)] == [("agent-a1", True), ("agent-b2", None)]
    assert (edit.touches[0].added, edit.touches[0].removed) == (2, 2)
    assert "characters cut" in flood.output
    assert log.skipped == {"corrupt line": 1}


def test_pi_is_observed_and_its_unknown_version_reported(read):
    message = test_pi.message
    entries = [
        message("user", "Go"),
        test_pi.call("a", "bash", command="make"),
        message("toolResult", "boom\n\nCommand exited with code 2", toolCallId="a", isError=True),
        test_pi.call("b", "bash", command="sleep 9"),
        message("toolResult", "Command aborted", toolCallId="b", isError=True),
        message("bashExecution", command="env", output="hidden", exitCode=3, excludeFromContext=True),
    ]
    log = read({**test_pi.HEADER, "version": 4}, *test_pi.chained(entries), agent=pi.AGENT)
    assert seen(log, "said", "failed", "rejected") == ["Go", "Exit code 2\nboom", "", "!env", "Exit code 3"]
    assert "version 4" in next(iter(log.skipped))


def test_a_canvas_has_marks_and_commands():
    decided = Node("a", (Version("Which store?", "SQLite", mark="decision", highlights=("SQLite",)),))
    lesson = Node("b", (Version("Redis needs a server"),), kind="note", lesson_of="a")
    assert turn_of(Canvas(), decided).marks == ["Decision: Which store?", "SQLite"]
    assert turn_of(Canvas(), lesson).marks == ["Lesson: Redis needs a server"]
    change = add_output(
        Canvas(), Extract("text", "$ make", "text/plain", "$ make\nboom\n[exit status 2]"), []
    )
    canvas = Canvas().apply(change)
    (failed,) = observe(turn_of(canvas, canvas.nodes[change.subject]))
    assert (failed.kind, failed.text, failed.detail) == ("failed", "make", "Exit code 2\nboom")
