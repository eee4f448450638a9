from pathlib import Path

import pytest

from tests.shared import needs_shared
from thoughtdag.core.history.records import marks
from thoughtdag.importers.agents.runners.claude_code import AGENT

from . import checks
from .checks import questions, touched
from .reading import expected, read_line_by_line

HOME = Path("/home/ann")


def record(kind, **fields):
    return {"type": kind, "sessionId": "s", "cwd": "/p", "timestamp": "2026-01-02T03:04:05.678Z", **fields}


def user(content, **fields):
    return record("user", message={"role": "user", "content": content}, **fields)


def text(words):
    return {"type": "text", "text": words}


def said(words, **fields):
    return record("assistant", message={"content": [text(words)]}, **fields)


def use(id, name, fields=None, **given):
    block = {"type": "tool_use", "id": id, "name": name, "input": given}
    return record("assistant", message={"content": [block]}, **fields or {})


def result(id, failed=False, output="done", **fields):
    return user([{"type": "tool_result", "tool_use_id": id, "is_error": failed, "content": output}], **fields)


def queued(prompt, mode="prompt"):
    return record("attachment", attachment={"type": "queued_command", "commandMode": mode, "prompt": prompt})


def command(name, arguments=""):
    return f"<command-name>{name}</command-name>\n<command-args>{arguments}</command-args>"


def chained(records):
    """Each record of the conversation follows the one before, unless it names its parent."""
    parent, linked = None, []
    for number, each in enumerate(records):
        if isinstance(each, dict) and "cwd" in each:
            each = {"parentUuid": parent, "uuid": f"u{number}", **each}
            parent = each["uuid"]
        linked.append(each)
    return linked


@pytest.fixture
def read(tmp_path):
    return lambda *records: checks.read(AGENT, checks.write(tmp_path / "s.jsonl", chained(records)))


@needs_shared
@pytest.mark.parametrize("sample", expected("claude-code"), ids=lambda sample: sample["file"][-40:])
def test_a_real_log_reads_as_its_script_says(sample):
    checks.check_sample(AGENT, sample)


@needs_shared
def test_only_copied_turns_share_a_key():
    checks.check_only_copies_share_keys(AGENT, expected("claude-code"))


@needs_shared
def test_no_other_file_is_claimed():
    checks.check_recognises_only(AGENT, expected("claude-code"))


@pytest.mark.parametrize(
    "look_alike",
    [
        user("Base directory for this skill", isMeta=True),
        user("This session is being continued", isCompactSummary=True),
        user(command("/clear")),
        user("<local-command-stdout>ok</local-command-stdout>"),
        user("<local-command-caveat>Caveat</local-command-caveat>"),
        user("<bash-input>ls</bash-input>"),
        user("<bash-stdout>a</bash-stdout>"),
        user("<task-notification>done</task-notification>"),
        user("A task ended", origin={"kind": "task-notification"}),
        user("[Request interrupted by user]"),
        user([text("<ide_opened_file>a.py</ide_opened_file>")]),
        user("<system-reminder>Mind the plan</system-reminder>"),
        user("Warmup", isSidechain=True),
        user([{"type": "tool_result", "tool_use_id": "t"}, text("Tool loaded.")]),
        queued("A task ended", "task-notification"),
        record("system", subtype="local_command", content=command("/rename", "x")),
        {"type": "queue-operation", "content": "Later"},
        record("progress", parentUuid=None),
    ],
)
def test_what_nobody_asked_is_no_question(read, look_alike):
    log = read(user("One"), said("Yes"), look_alike, user("Two"), said("No"))
    assert [(turn.question, turn.parent, turn.said) for turn in log.turns] == [
        ("One", None, ["Yes"]),
        ("Two", 0, ["No"]),
    ]
    assert not log.skipped


def test_a_question_keeps_its_markup_and_loses_the_editors_context(read):
    selected = user([text("<ide_selection>x = 1</ide_selection>"), text("Why?")])
    log = read(user("<div> is empty"), selected, user([{"type": "image", "source": {}}]))
    assert questions(log) == ["<div> is empty", "Why?", "[image]"]


def test_a_slash_command_is_a_turn_only_if_the_model_answers(read):
    log = read(
        user(command("/model", "opus")),
        user("<local-command-stdout>Set</local-command-stdout>"),
        user("<command-message>review</command-message>\n" + command("/review", "the cart")),
        user("The expanded skill", isMeta=True),
        said("Fine"),
        said("Really"),
        record("system", subtype="local_command", content=command("/rename", "x")),
        record("system", subtype="local_command", content="<local-command-stdout></local-command-stdout>"),
        user("<task-notification>done</task-notification>"),
        said("The task agrees"),
    )
    assert [(turn.question, turn.key, turn.said) for turn in log.turns] == [
        ("/review the cart", "u2", ["Fine", "Really", "The task agrees"])
    ]


def test_a_remark_on_the_users_shell_does_not_displace_the_closing_account(read):
    log = read(
        user("Fix it"), said("Looking"), said("Fixed"), user("<bash-input>ls</bash-input>"), said("Ok")
    )
    assert log.turns[0].said == ["Looking", "Fixed\n\nOk"]


def test_a_compaction_is_a_boundary_that_keeps_the_chain(read):
    log = read(
        user("One"),
        said("Yes"),
        record("system", subtype="compact_boundary", parentUuid=None, logicalParentUuid="u1"),
        user("So far", isCompactSummary=True),
        user("Two"),
    )
    assert [(turn.compaction, turn.parent) for turn in log.turns] == [(None, None), ("So far", 0)]


def test_edits_after_a_summary_count_though_no_question_began_them(read):
    log = read(user("So far", isCompactSummary=True), use("t", "Write", file_path="a"), result("t"))
    assert (questions(log), touched(log.turns[0], "create")) == ([""], ["/p/a"])


def test_only_a_far_rewind_needs_the_log_again(tmp_path):
    records = [each for number in range(30) for each in (user(f"Q{number}"), said("A"))]
    path = checks.write(tmp_path / "s.jsonl", chained(records))
    assert read_line_by_line(AGENT, path)[2] == 0
    checks.write(path, chained([*records, user("Back", parentUuid="u1"), user("Anew", parentUuid=None)]))
    _, turns, rereads = read_line_by_line(AGENT, path)
    assert ([turn.parent for turn in turns[-2:]], rereads) == ([0, None], 1)
    assert [turn.interrupted for turn in turns[-3:]] == [False, True, False]


def test_a_record_written_twice_counts_once(read):
    first = user("One", uuid="first", timestamp="2026-01-01T00:00:00.000Z")
    log = read(first, *(each for _ in range(20) for each in (user("More"), said("A"))), first)
    assert questions(log).count("One") == 1


def test_a_prompt_typed_mid_turn_takes_the_reply(read):
    log = read(user("One"), use("t", "Bash", command="ls"), queued([text("Two")]), result("t"), said("Both"))
    assert [(turn.mid_turn, turn.said) for turn in log.turns] == [(False, []), (True, ["Both"])]
    assert log.turns[0].calls[0].ok


def test_tools_are_paired_with_results_in_any_order(read):
    (turn,) = read(
        user("Go"),
        use("a", "Edit", file_path="/p/a", old_string="x", new_string="y"),
        use("b", "Edit", file_path="/p/b", old_string="x", new_string="y"),
        use("c", "MultiEdit", file_path="c", edits=[{"old_string": "1", "new_string": "2"}]),
        use("d", "NotebookEdit", notebook_path="/p/d", new_source="3"),
        use("e", "Write", file_path="/p/e", content="4"),
        use("f", "Write", file_path="/p/f", content="5"),
        use("g", "WebFetch", url="https://example.org/"),
        use("h", "Bash", {"cwd": "/p/sub"}, command="cat h"),
        use("i", "Write", file_path="/p/never", content=""),
        result("b", failed=True, toolUseResult="Error"),
        result("e", toolUseResult={"type": "update"}),
        *map(result, "hgfdca"),
    ).turns
    assert touched(turn, "edit") == ["/p/a", "/p/c", "/p/d", "/p/e"]
    assert touched(turn, "edit", ok=False) == ["/p/b"]
    assert touched(turn, "create", "fetch", "read") == ["/p/f", "https://example.org/", "/p/sub/h"]
    change = turn.calls[2].touches[0]
    assert (change.before, change.after, change.written) == ("1", "2", marks(["2"]))


def test_reasoning_and_api_errors_are_no_answer(read):
    log = read(
        user("Go"),
        record("assistant", message={"content": [{"type": "thinking", "thinking": "Hm"}]}),
        said("API Error: 529", isApiErrorMessage=True),
        record("assistant", message={"model": "<synthetic>", "content": [text("No response requested.")]}),
    )
    assert log.turns[0].said == []


def test_text_that_the_agent_cut_is_marked(read):
    cut = record("assistant", message={"content": "Half", "stop_reason": "max_tokens"})
    log = read(user("One"), cut, user("a ... [900 characters truncated] ... z"), user("Three"))
    assert [turn.truncated for turn in log.turns] == [True, True, False]


def test_titles_are_ranked(read):
    own = {"type": "summary", "summary": "Own", "leafUuid": "leaf"}
    foreign = {"type": "summary", "summary": "Foreign", "leafUuid": "elsewhere"}
    made, chosen = {"type": "ai-title", "aiTitle": "Made"}, {"type": "custom-title", "customTitle": "Chosen"}
    talk = user("Go"), said("Yes", uuid="leaf"), *[said("More")] * 30
    assert read(foreign, *talk).session.title == ""
    assert read(own, foreign, *talk).session.title == read(*talk, own).session.title == "Own"
    assert read(made, own, *talk).session.title == "Made"
    assert read(chosen, *talk, made).session.title == "Chosen"


@pytest.mark.parametrize(
    "copied",
    [
        (user("One"), said("Yes", requestSessionId="old")),
        (user("One"), said("Yes", forkedFrom={"sessionId": "old"})),
        (user("One", sessionId="old"), said("Yes", sessionId="old")),
    ],
)
def test_a_fork_begins_with_its_own_first_turn(read, copied):
    log = read(*copied, user("Two", timestamp="2026-05-05T00:00:00.000Z"), said("No"))
    assert [turn.inherited for turn in log.turns] == [True, False]
    assert (log.session.id, log.session.forked_from, log.session.started) == ("s", "old", log.turns[1].time)


def test_a_subagent_has_its_own_id(read):
    log = read(user("Audit", isSidechain=True, agentId="a1"), said("Done", isSidechain=True, agentId="a1"))
    assert (log.session.kind, log.session.id, log.session.parent) == ("subthread", "agent-a1", "s")
    assert log.turns[0].said == ["Done"]


def test_a_subagent_in_its_parents_log_leaves_only_its_work(read):
    (turn,) = read(
        user("Go"),
        user("Audit", isSidechain=True, parentUuid=None),
        use("t", "Read", {"isSidechain": True}, file_path="a"),
        result("t", isSidechain=True),
        said("Aside", isSidechain=True),
        said("Done", parentUuid="u0"),
    ).turns
    assert (turn.said, touched(turn, "read")) == (["Done"], ["/p/a"])


def test_bad_records_cost_only_themselves(read):
    log = read(
        user("Odd \udcb2", timestamp=7),
        use("t", "mcp__db__ask", query={"a": 1}, command=["x"], description="Count"),
        result("t", output="\udcb2"),
        b'{"type":"assistant","uuid":"torn"',
        {"type": "novelty"},
        said("Done", parentUuid="torn"),
    )
    (turn,) = log.turns
    assert turn.question.encode().startswith(b"Odd ")
    assert (turn.said, turn.calls[0].command, turn.calls[0].ok) == (["Done"], "Count", True)
    assert log.skipped == {"corrupt line": 1, "unknown record novelty": 1}


def test_a_log_is_recognised_by_its_first_message(tmp_path):
    def claims(*records):
        return AGENT.recognises(tmp_path, checks.write(tmp_path / "a", chained(records)).read_bytes())

    mode = {"type": "mode", "sessionId": "s"}
    assert claims(mode, b"torn", user("Go"))
    assert not claims(user("Summarise", isSidechain=True, agentId="model-calls"))
    assert not claims(mode, {"display": "Go", "sessionId": "s"})
    assert not claims(record("user", message={"parts": [{"text": "Go"}]}))
    assert AGENT.recognises(
        tmp_path, b'{"parentUuid":null,"message":{"role":"user","content":"' + b"A" * 10**6
    )


def test_folders_and_memory_follow_the_environment():
    assert AGENT.folders(HOME, {}) == [HOME / ".claude/projects", HOME / ".config/claude/projects"]
    assert AGENT.folders(HOME, {"CLAUDE_CONFIG_DIR": "/c"}) == [Path("/c/projects")]
    assert Path("/c/CLAUDE.md") in AGENT.memory_files(HOME, {"CLAUDE_CONFIG_DIR": "/c"})
    logs = [Path("/c/projects/-p/s.jsonl"), Path("/c/projects/-p/s/subagents/agent-a.jsonl")]
    files = list(AGENT.project_memory_files(Path("/p"), logs))
    assert Path("/p/CLAUDE.md") in files
    assert [file for file in files if file.name == "memory"] == [Path("/c/projects/-p/memory")]


def test_mutated_logs_read_the_same_in_pieces(tmp_path):
    records = [
        {"type": "summary", "summary": "Own", "leafUuid": "u2"},
        user([text("One")], origin={"kind": "human"}),
        use("t", "Write", {"requestSessionId": "old"}, file_path="a", content="x"),
        result("t", toolUseResult={"type": "update"}),
        queued("Two"),
        record("system", subtype="local_command", content=command("/review")),
        said("Yes"),
        user("<bash-input>ls</bash-input>"),
        said("Ok"),
        user("Back", parentUuid="u3"),
        user([text("[Request interrupted by user]")]),
    ]
    checks.check_mutations(AGENT, tmp_path / "s.jsonl", chained(records))
