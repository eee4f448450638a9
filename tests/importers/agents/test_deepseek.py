import json
from pathlib import Path

import pytest

from tests.shared import needs_shared
from thoughtdag.core.history.records import marks
from thoughtdag.importers.agents.runners.deepseek import AGENT

from . import checks
from .checks import questions, touched
from .reading import expected

HOME = Path("/home/ann")


HEADER = {"type": "session", "version": 0, "id": "s", "createdAt": 1767225600000, "cwd": "/p"}


def event(kind, **data):
    return {"type": kind, "time": 1767225601000, "data": data}


def text(words, kind="text"):
    return {"type": kind, "text": words}


def user(words, kind="user"):
    return event("user/message", id=f"id of {words}", content=[text(words)], source={"kind": kind})


def said(*parts):
    return event("assistant/message", message={"content": parts})


def end(reason="completed"):
    return event("turn/end", reason={"kind": reason})


def call(id, name, **arguments):
    return event("tool/call", callId=id, name=name, arguments=json.dumps(arguments))


def result(id, failed=False, output="\udcb2", **data):
    part = {"type": "tool-result", "content": [text(output)], "isError": failed}
    return event("tool/result", message={"source": {"callId": id}, "content": [part]}, **data)


def numbered(events, **header):
    return [HEADER | header, *({"seq": number, **each} for number, each in enumerate(events))]


@pytest.fixture
def read(tmp_path):
    def read(*events, **header):
        return checks.read(AGENT, checks.write(tmp_path / "session.jsonl", numbered(events, **header)))

    return read


@needs_shared
@pytest.mark.parametrize("sample", expected("dsh"), ids=lambda sample: sample["file"][-40:])
def test_a_real_log_reads_as_its_script_says(sample):
    checks.check_sample(AGENT, sample)


@needs_shared
def test_only_copied_turns_share_a_key():
    checks.check_only_copies_share_keys(AGENT, expected("dsh"))


@needs_shared
def test_no_other_file_is_claimed():
    checks.check_recognises_only(AGENT, expected("dsh"))


def test_injected_and_repeated_text_is_neither_question_nor_answer(read):
    log = read(
        event("agent/inbox/spliced", inserted=[user("One")["data"]]),
        user("One"),
        *(user("No", kind) for kind in ("plugin", "agent-instructions", "goal", "subagent-settled")),
        event("assistant/chunk", chunk=text("Ye")),
        event("text-chunks", texts=["Ye", "s"]),
        said(text("Hm", "reasoning"), text("Yes")),
        event("compaction/summary", summary=[text("So far")]),
        user("So far") | {"surfaceOp": {"op": "replace", "start": 0, "end": 5}},
        event("novelty"),
        user("Two"),
    )
    assert questions(log) == ["One", "Two"]
    assert (log.turns[0].said, log.turns[1].compaction) == (["Yes"], "So far")
    assert log.skipped == {"unknown record novelty": 1}


def test_how_a_turn_ended_and_when_a_question_was_typed(read):
    log = read(
        *(user("One"), end("aborted")),
        *(user("Two"), said(text("Half")), end("max-tokens")),
        *(event("turn/start"), end("aborted")),
        *(user("Three"), said(text("Looking")), user("Four"), end("error")),
    )
    assert [(turn.interrupted, turn.truncated, turn.mid_turn) for turn in log.turns] == [
        (True, False, False),
        (False, True, False),
        (False, False, False),
        (False, False, True),
    ]


def test_direct_and_nested_tools(read):
    edit = {"file_path": "a", "old_string": "1", "new_string": "2"}
    (turn,) = read(
        user("Go"),
        call("r", "run_code", code="..."),
        event("tool/code-dispatch", rootCallId="r", subCallId="r1", name="edit", arguments=edit),
        event(
            "tool/code-dispatch", rootCallId="r", subCallId="r2", name="edit", arguments=edit, isError=True
        ),
        call("b", "write", file_path="b", content="3"),
        call("c", "write", file_path="c", content="4"),
        call("d", "bash", command="cat d", workdir="sub"),
        call("e", "bash", command="cat e"),
        call("f", "web_fetch", url="https://example.org/"),
        event("tool/call", callId="g", name="edit", arguments="{torn"),
        result("b", meta={"diffs": [{"path": "b", "oldText": "2", "newText": "3"}]}),
        result("c", meta={"diffs": []}),
        result("e", output="No such file\n[exit code: 1]"),
        result("g", failed=True),
        *map(result, "rdf"),
    ).turns
    assert (touched(turn, "edit"), touched(turn, "edit", ok=False)) == (["/p/a", "/p/b"], ["/p/a"])
    assert touched(turn, "create", "read", "fetch") == ["/p/c", "/p/sub/d", "https://example.org/"]
    assert turn.calls[1].touches[0].written == marks(["2"])


def test_the_first_words_of_a_question_are_no_title(read):
    first = event("session/title", title="How is", source={"kind": "fallback"})
    assert read(first).session.title == ""
    assert read(first, event("session/title", title="Rounding")).session.title == "Rounding"


@pytest.mark.parametrize(
    ("header", "seal"), [({"seedLength": 1}, {}), ({"isSeeded": True}, {"inherited": True})]
)
def test_a_fork_inherits_its_seed_and_a_resume_does_not(read, header, seal):
    events = user("One"), event("session/end-seed", **seal), user("Two"), event("session/end-seed")
    fork = read(*events, id="f", parentSession="s", **header)
    assert (fork.session.forked_from, [turn.inherited for turn in fork.turns]) == ("s", [True, False])
    assert fork.turns[0].key == read(user("One")).turns[0].key


def test_a_subagent_is_a_subthread(read):
    session = read(user("Audit"), id="c", origin="subagent", parentSession="s").session
    assert (session.kind, session.parent, session.forked_from) == ("subthread", "s", "")


def test_only_the_newest_format_of_a_session_is_read(tmp_path):
    names = "session.jsonl.zstd", "session.v3.jsonl.zstd", "session.v10.jsonl"
    paths = [checks.write(tmp_path / name, [HEADER]) for name in names]
    assert [AGENT.recognises(path, path.read_bytes()) for path in paths] == [False, False, True]


def test_folders_and_memory_follow_the_environment():
    assert AGENT.folders(HOME, {}) == [HOME / ".dsh/sessions"]
    assert AGENT.folders(HOME, {"DSH_HOME": "/c"}) == [Path("/c/sessions")]
    assert AGENT.memory_files(HOME, {"DSH_HOME": "/c"}) == [Path("/c/AGENTS.md")]
    assert list(AGENT.project_memory_files(Path("/p"), [])) == [Path("/p/AGENTS.md")]


def test_mutated_logs_read_the_same_in_pieces(tmp_path):
    events = [
        user("One"),
        said(text("Yes")),
        call("a", "bash", command="cat a"),
        user("Two"),
        event("tool/code-dispatch", subCallId="b", name="write", arguments={"file_path": "b"}),
        event("compaction/summary", summary=[text("So far")]),
        user("Three"),
        result("a", meta={"diffs": []}),
        end("aborted"),
        event("session/end-seed", inherited=True),
    ]
    checks.check_mutations(AGENT, tmp_path / "session.jsonl", numbered(events, seedLength=2))


def unwrapped(id, failed=False, output=""):
    return event(
        "tool/result", message={"source": {"callId": id}, "content": [text(output)], "isError": failed}
    )


@pytest.mark.parametrize("answer", [result, unwrapped])
def test_results_are_read_in_both_shapes(read, answer):
    answers = json.dumps({"answers": [{"id": "x", "selected": ["Red"], "custom": "dark"}]})
    steps = [
        ("edit", {"file_path": "a"}, True, "Error: not found"),
        ("bash", {"command": "make"}, False, "error: boom\n[exit code: 1]"),
        ("bash", {"command": "git commit"}, False, "[main abc1234] Mend"),
        ("bash", {"command": "rm x"}, True, 'Error: the user rejected tool "bash"'),
        ("exit_plan_mode", {}, True, "Error: The user chose to keep planning; their feedback: smaller"),
        ("ask_user_question", {}, False, answers),
        ("subagent", {}, False, "started subagent child-1"),
    ]
    events = [each for name, given, *rest in steps for each in (call("c", name, **given), answer("c", *rest))]
    (turn,) = read(user("q"), *events, said(text("Done.")), end()).turns
    edit, make, commit, *asked, agent = turn.calls
    assert (edit.ok, edit.error, make.ok, "boom" in make.error) == (False, "Error: not found", False, True)
    assert [(each.rejected, each.words) for each in asked] == [
        (True, ""),
        (True, "smaller"),
        (False, "Red\ndark"),
    ]
    assert (commit.commits[0].hash, agent.subthread, turn.accounts) == ("abc1234", "child-1", [0])


def test_the_events_of_newer_formats_are_known(read):
    log = read(
        user("q"),
        event("working-directory/change", cwd="/q"),
        event("tool/ptc-dispatch-start"),
        event("tool/ptc-dispatch", subCallId="c:1", name="edit", arguments={"file_path": "a"}),
        event("developer/message"),
        call("s", "subagent", description="Review"),
        event("subagent/catalog", childId="child", label="Review"),
        version=4,
    )
    (turn,) = log.turns
    assert (touched(turn, "edit"), turn.calls[1].subthread, log.skipped) == (["/q/a"], "child", {})


def test_a_newer_format_is_reported(read):
    log = read(user("q"), version=5)
    assert (questions(log), log.skipped) == (["q"], {"unknown format version 5 of DeepSeek Harness": 1})
