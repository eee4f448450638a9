import json
import random
from datetime import UTC, datetime

import pytest

from tests.importers.agents.reading import read_line_by_line, read_whole
from tests.importers.agents.scripted import live_questions, mutated, paths, touched, write_lines
from thoughtdag.importers.agents.runners.codex import AGENT

START = 1_767_225_600
PATCH = """*** Begin Patch
*** Add File: new.py
+fresh
*** Update File: a.py
*** Move to: b.py
@@ def f():
 context
-old
+new
*** Delete File: gone.py
*** End Patch"""
CHANGES = {
    "/p/new.py": {"type": "add", "content": "fresh\n"},
    "/p/a.py": {"type": "update", "unified_diff": "@@ -1 +1 @@\n-old\n+new\n", "move_path": "/p/b.py"},
    "/p/gone.py": {"type": "delete", "content": "x"},
}
SUCCESS = "Success. Updated the following files:\nM a.py"


def time(second):
    return datetime.fromtimestamp(START + second, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def task_id(second):
    digits = f"{(START + second) * 1000:012x}"
    return f"{digits[:8]}-{digits[8:]}-7000-8000-000000000000"


def record(kind, at=0, **payload):
    return {"timestamp": time(at), "type": kind, "payload": payload}


def header(id="s", at=0, cwd="/p", **fields):
    return record("session_meta", at, id=id, timestamp=time(at), cwd=cwd, **fields)


def event(kind, at=0, **fields):
    return record("event_msg", at, type=kind, **fields)


def response(kind, **fields):
    return record("response_item", type=kind, **fields)


def started(second):
    return event("task_started", turn_id=task_id(second))


def asked(text, at=0):
    return event("user_message", at, message=text)


def said(text, at=0):
    return event("agent_message", at, message=text)


def item(kind, task=1, at=0, began=0, **fields):
    times = {"started_at_ms": (START + began) * 1000} if began else {}
    return event("item_completed", at, turn_id=task_id(task), item={"type": kind, **fields}, **times)


def words(kind, text, task=1, at=0):
    return item(kind, task, at, content=[{"type": "text", "text": text}])


def called(name, output, id="c", **arguments):
    return [
        response("function_call", name=name, call_id=id, arguments=json.dumps(arguments)),
        response("function_call_output", call_id=id, output=output),
    ]


def custom(name, text, output, *between):
    return [
        response("custom_tool_call", name=name, call_id="p", input=text),
        *between,
        response("custom_tool_call_output", call_id="p", output=output),
    ]


def exited(code, output=""):
    return json.dumps({"output": output, "metadata": {"exit_code": code}})


def message(role, text):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}


LEGACY = [
    started(1),
    record("response_item", **message("user", "# AGENTS.md instructions for /p")),
    record("response_item", **message("user", "q")),
    asked("q"),
    event("agent_reasoning", text="hmm"),
    *called("shell", exited(0), command=["bash", "-lc", "cat a.py"]),
    *custom("apply_patch", PATCH, exited(0, SUCCESS)),
    said("done"),
    record("response_item", **message("assistant", "done")),
    event("task_complete", turn_id=task_id(1)),
]
PAGINATED = [
    started(1),
    words("UserMessage", "q"),
    item("Reasoning", summary_text=["hmm"]),
    *custom(
        "exec",
        f"await tools.exec_command({{cmd: 'cat a.py'}}); await tools.apply_patch({json.dumps(PATCH)})",
        [{"type": "input_text", "text": "Script completed"}],
        item("CommandExecution", id="e1", command=["/bin/bash", "-lc", "cat a.py"], cwd="file:///p"),
        item("FileChange", id="e2", changes=CHANGES, status="completed"),
    ),
    words("AgentMessage", "done"),
    event("task_complete", turn_id=task_id(1)),
]
BARE = [
    {"id": "s", "timestamp": time(0), "instructions": None},
    {"record_type": "state"},
    message("user", "<environment_context>\n<cwd>/p</cwd>\n</environment_context>"),
    message("user", "q"),
    *(each["payload"] for each in called("shell", exited(0), command=["cat", "a.py"])),
    *(each["payload"] for each in called("shell", exited(0, SUCCESS), "p", command=["apply_patch", PATCH])),
    message("assistant", "done"),
]


@pytest.fixture
def read(tmp_path):
    def read(*records, rereads=0, name="rollout.jsonl"):
        path = write_lines(tmp_path / name, records)
        log = read_whole(AGENT, path)
        session, turns, count = read_line_by_line(AGENT, path)
        assert (session, turns) == (log.session, log.turns)
        assert rereads in (count, None)
        return log

    return read


def test_every_generation_gives_the_same_turns(read):
    legacy, paginated, bare = read(header(), *LEGACY), read(header(), *PAGINATED), read(*BARE)
    assert legacy.session == paginated.session == bare.session
    assert legacy.turns == paginated.turns
    (turn,), (oldest,) = legacy.turns, bare.turns
    assert (oldest.question, oldest.said, oldest.calls) == ("q", ["done"], turn.calls)
    assert [(t.kind, t.path, t.before, t.after) for call in turn.calls for t in call.touches] == [
        ("read", "/p/a.py", "", ""),
        ("create", "/p/new.py", "", "fresh"),
        ("move", "/p/b.py", "/p/a.py", ""),
        ("edit", "/p/b.py", "old", "new"),
        ("delete", "/p/gone.py", "", ""),
    ]
    assert legacy.skipped == paginated.skipped == bare.skipped == {}


def test_what_is_logged_in_two_ways_counts_once(read):
    request, output = called("exec_command", "Process exited with code 0\nOutput:\n", cmd="ls")
    (turn,) = read(
        header(),
        started(1),
        asked("q"),
        words("UserMessage", "q"),
        request,
        output,
        item("CommandExecution", id="c", command=["ls"]),
        *custom("apply_patch", PATCH, SUCCESS, event("patch_apply_end", call_id="p", changes=CHANGES)),
        words("AgentMessage", "done"),
        said("done"),
    ).turns
    assert (turn.said, [(c.name, c.ok) for c in turn.calls]) == (
        ["done"],
        [("shell", True), ("apply_patch", True)],
    )


def test_the_first_header_wins_and_a_forks_copies_keep_their_keys(read):
    original = read(header(), *LEGACY, started(20), asked("again"))
    fork = read(header("f", 10, "/fork", forked_from_id="s"), header(), *LEGACY, started(11), asked("again"))
    assert (fork.session.id, fork.session.cwd, fork.session.forked_from) == ("f", "/fork", "s")
    assert [turn.inherited for turn in fork.turns] == [True, False]
    assert [a.key == b.key for a, b in zip(fork.turns, original.turns, strict=True)] == [True, False]


def test_copies_are_told_without_task_ids(read):
    def copied(own_at):
        copy = [{**header(), "timestamp": time(10)}, asked("q", 10), said("a", 10)]
        return read(header("f", 10), *copy, asked("q", own_at), said("b", 31))

    original, fork = read(header(), asked("q"), said("a"), asked("q", 20)), copied(30)
    assert fork.session.forked_from == "s"
    assert [t.inherited for t in fork.turns] == [t.inherited for t in copied(10).turns] == [True, False]
    assert [a.key == b.key for a, b in zip(fork.turns, original.turns, strict=True)] == [True, False]
    assert original.turns[1].key != original.turns[0].key != read(header("other"), asked("q")).turns[0].key


@pytest.mark.parametrize(("count", "live"), [(1, ["a", "b"]), (2, ["a"]), (9, [])])
def test_a_rollback_abandons_the_last_turns(read, count, live):
    records = [header(), *map(asked, "abc"), event("thread_rolled_back", num_turns=count)]
    assert live_questions(read(*records, rereads=None)) == live
    assert live_questions(read(*records, asked("d"), rereads=None)) == [*live, "d"]


def test_a_base_names_a_session_even_through_a_segment(read):
    base = {"history_base": {"thread_id": "segment-1", "end_ordinal_exclusive": 7}}
    name = f"archived_sessions/rollout-2026-01-01T00-00-00-{task_id(0)}_segment-2.jsonl"
    rewound = read(header(**base), name=name).session
    assert (rewound.base, rewound.segment, rewound.archived) == (("s", 7), "segment-2", True)
    assert read(header("f", forked_from_id="s", **base)).session.base == ("s", 7)


@pytest.mark.parametrize(("body", "question"), [("Look.", "Look."), ("gAAAAABx-_9==", "[encrypted task]")])
def test_a_child_starts_at_its_task(read, body, question):
    source = {"subagent": {"thread_spawn": {"parent_thread_id": "s"}}}
    task = [{"text": "Message Type: NEW_TASK\nPayload:\n"}, {"encrypted_content": body}]
    log = read(
        header("child", source=source, session_id="s", forked_from_id="s", subagent_history_start_ordinal=5),
        {**asked("copied"), "ordinal": 4},
        {**response("agent_message", content=task), "ordinal": 5},
    )
    session = log.session
    assert (session.id, session.kind, session.parent, session.forked_from) == ("child", "subthread", "s", "")
    assert [turn.question for turn in log.turns] == [question]


def test_a_late_item_goes_to_the_turn_that_began_it(read):
    log = read(
        header(),
        started(1),
        words("UserMessage", "slow", at=1),
        words("UserMessage", "steer", at=3),
        started(4),
        item("CommandExecution", 4, id="u", command=["ls"], source="user_shell"),
        event("turn_aborted", turn_id=task_id(4)),
        words("UserMessage", "next", 5),
        item("CommandExecution", 1, began=2, id="e", command=["cat", "a"], cwd="file:///my%20p"),
        event("turn_aborted", turn_id=task_id(5)),
        rereads=1,
    )
    assert [(paths(t, "read"), len(t.calls), t.mid_turn, t.interrupted) for t in log.turns] == [
        ({"/my p/a"}, 1, False, False),
        (set(), 0, True, False),
        (set(), 0, False, True),
    ]


@pytest.mark.parametrize(
    ("output", "ok"),
    [
        (exited(0, exited(1)), True),
        (exited(1, exited(0)), False),
        ("Exit code: 2\nOutput:\nExit code: 0", False),
        ("Chunk ID: 1\nProcess exited with code 0\nOutput:\nExit code: 1", True),
        ("Chunk ID: 1\nProcess running with session ID 3\nOutput:\n", None),
        ([{"type": "input_text", "text": "Exit code: 1\nOutput:\n"}], False),
        ("exec command rejected by user", False),
        ("aborted by user after 2s", False),
        ("plain \udcb2 text", True),
    ],
)
def test_success_is_read_from_any_shape_of_output(read, output, ok):
    (turn,) = read(header(), asked("q"), *called("shell_command", output, command="make")).turns
    assert [(call.command, call.ok) for call in turn.calls] == [("make", ok)]


@pytest.mark.parametrize(
    "records",
    [
        custom("apply_patch", PATCH, "apply_patch verification failed: no such lines"),
        custom("apply_patch", PATCH, "patch rejected by user"),
        custom("exec", f"tools.apply_patch({json.dumps(PATCH)})", "apply_patch verification failed"),
        called("shell", exited(1), command=["bash", "-lc", f"apply_patch <<'EOF'\n{PATCH}\nEOF"]),
        [item("FileChange", id="e", changes=CHANGES, status="declined")],
    ],
)
def test_a_failed_patch_is_not_an_edit(read, records):
    (turn,) = read(header(), asked("q"), *records).turns
    assert [call.ok for call in turn.calls] == [False]
    assert "/p/new.py" in paths(turn, "create", "edit", ok=False)


def test_other_tools_and_a_change_of_folder(read):
    (turn,) = read(
        header(),
        asked("q"),
        record("turn_context", cwd="/q"),
        response("local_shell_call", call_id="l", action={"command": ["cat", "a"], "working_directory": "x"}),
        response("function_call_output", call_id="l", output=exited(0)),
        *called("view_image", "attached", path="b.png"),
        response("web_search_call", action={"type": "open_page", "url": "https://example.org/"}),
        *called("shell", exited(0), "s", command=f"cd y && apply_patch <<EOF\n{PATCH}\nEOF"),
    ).turns
    found = [touch.path for touch in touched(turn, "read", "fetch", "create")]
    assert found == ["/q/x/a", "/q/b.png", "https://example.org/", "/q/y/new.py"]


def test_context_and_summaries_are_not_questions(read):
    log = read(
        header(),
        asked("<environment_context>…"),
        asked("<div>why</div>"),
        record("compacted", message="so far", replacement_history=[message("user", "old")]),
        asked("# Context from my IDE setup:\n\n## My request for Codex:\nfix it\n"),
    )
    assert [(t.question, t.compaction) for t in log.turns] == [("<div>why</div>", None), ("fix it", "so far")]


def test_unknown_types_are_counted(read):
    log = read(header(), record("a"), event("b"), response("c"), item("D"), event("token_count"))
    kinds = ["a", "event_msg/b", "response_item/c", "item_completed/D"]
    assert log.skipped == {f"unknown record {kind}": 1 for kind in kinds}


def test_a_field_of_another_type_is_all_that_is_lost(read):
    question = event("user_message", message="q \udcb2", turn_id=7) | {"ordinal": 2**70, "timestamp": []}
    answer = item("AgentMessage", id=None, content=[3, {"text": {}}, {"text": "a"}])
    (turn,) = read(header(source=4), question, answer).turns
    assert (turn.question, turn.said) == ("q \ufffd", ["a"])


@pytest.mark.parametrize("records", [[header(), *LEGACY], [header(), *PAGINATED], BARE])
def test_damage_stays_in_its_own_record(read, records):
    for seed in range(80):
        log = read(*mutated(records, random.Random(seed)), asked("last"), said("end"), rereads=None)
        assert (log.turns[-1].question, log.turns[-1].said) == ("last", ["end"])


@pytest.mark.parametrize("line", [b"[]", b"null", b"\xff{", b'{"payload":' + b"[" * 9000, b'{"type":"x"'])
def test_a_corrupt_line_is_counted(tmp_path, line):
    assert read_whole(AGENT, tmp_path, [line]).skipped == {"corrupt line": 1}


def test_only_a_whole_header_is_recognised(tmp_path):
    def recognised(first, end=b"\n"):
        return AGENT.recognises(tmp_path, json.dumps(first).encode() + end)

    assert recognised(header()) and recognised(BARE[0])
    assert not recognised(header(), end=b"")
    assert not recognised({**BARE[0], "type": "session"})
    assert not recognised({"id": "s", "timestamp": time(0), "text": "instructions"})


def test_the_last_title_wins_and_locations_follow_the_environment(tmp_path):
    environ = {"CODEX_HOME": str(tmp_path / "x")}
    (index,) = AGENT.title_files(tmp_path, environ)
    write_lines(index, [{"id": "s", "thread_name": "old"}, [], {"id": "s", "thread_name": "new"}])
    assert AGENT.read_titles(index) == {"s": "new"}
    assert AGENT.folders(tmp_path, environ) == [tmp_path / "x/sessions", tmp_path / "x/archived_sessions"]
    assert tmp_path / ".codex/memories" in AGENT.memory_files(tmp_path, {})


def sent(role, *texts):
    return response("message", role=role, content=[{"type": "input_text", "text": text} for text in texts])


RULES = "# AGENTS.md instructions for /p\n\n<INSTRUCTIONS>Use tabs.</INSTRUCTIONS>"
CONTEXT = "<environment_context>\n<cwd>/p</cwd>\n</environment_context>"


def outline(log):
    return [(turn.question, turn.said) for turn in log.turns]


@pytest.mark.parametrize("task", [[], [started(1)]])
def test_a_log_without_events_is_read_from_its_messages(read, task):
    plugins = sent("user", "<recommended_plugins>\nNone.\n</recommended_plugins>")
    first = [plugins, sent("developer", "rules"), sent("user", "<task>q</task>"), sent("assistant", "a")]
    log = read(header(), *task, *first, sent("user", "more"), sent("assistant", "a"))
    assert outline(log) == [("<task>q</task>", ["a"]), ("more", ["a"])]


def test_a_log_without_events_may_end_on_its_question(read):
    assert outline(read(header(), sent("user", "q"))) == [("q", [])]
    assert outline(read(header(), sent("user", "file, then q"), asked("q"), rereads=1)) == [("q", [])]


def test_a_session_may_be_resumed_by_a_version_that_logs_no_events(read):
    invented = [started(2), sent("user", "<new_context>x</new_context>"), said("on")]
    log = read(header(), *LEGACY, *invented, started(3), sent("user", "more"), sent("assistant", "b"))
    assert outline(log) == [("q", ["done", "on"]), ("more", ["b"])]


def test_words_that_old_versions_took_mid_turn_are_a_remark(read):
    warning = sent("user", "Warning: apply_patch was requested via shell.")
    steps = [*called("shell", exited(0), command="ls"), warning, sent("user", "not there"), said("a")]
    (turn,) = read(header(), asked("q"), sent("user", "q"), *steps).turns
    assert [(each.text, each.texts, each.calls) for each in turn.remarks] == [("not there", 0, 1)]


@pytest.mark.parametrize(
    "texts",
    [
        [RULES, "q"],
        ["q", CONTEXT, "<skill>\nx\n</skill>"],
        [f"{RULES}\n{CONTEXT}\n\nq"],
        ["<image name=[Image #1]>", "</image>", "q"],
        ["# Files mentioned by the user:\n\n## a.py\n\n## My request:\nq\n"],
    ],
)
def test_injected_parts_are_left_out_of_a_question(read, texts):
    parts = [{"type": "text", "text": text} for text in texts]
    assert outline(read(header(), item("UserMessage", content=parts))) == [("q", [])]
    assert outline(read(header(), sent("user", *texts))) == [("q", [])]


@pytest.mark.parametrize(
    ("output", "rejected", "error"),
    [
        ("exec command rejected by user", True, ""),
        ("Wall time: 2.0 seconds\naborted by user", True, ""),
        ("aborted", True, ""),
        ('exec_command failed: CreateProcess { message: "Rejected(\\"rejected by user\\")" }', True, ""),
        ("exec command rejected: policy", False, "exec command rejected: policy"),
        ("Exit code: 1\nWall time: 1 seconds\nOutput:\naborted by user", False, "aborted by user"),
        (exited(2, "error: boom"), False, "error: boom"),
    ],
)
def test_a_refusal_is_told_from_a_failure(read, output, rejected, error):
    (call,) = read(header(), asked("q"), *called("shell", output, command="make")).turns[0].calls
    assert (call.ok, call.rejected, call.error) == (False, rejected, error)


def test_a_slow_command_gets_the_result_of_its_last_poll(read):
    running = "Chunk ID: 1\nProcess running with session ID 7\nOutput:\n"
    ended = "Chunk ID: 2\nProcess exited with code 1\nOutput:\nerror: boom"
    polls = [
        *called("write_stdin", running, "w", session_id=7),
        *called("write_stdin", ended, "x", session_id=7),
    ]
    (turn,) = read(header(), asked("q"), *called("exec_command", running, cmd="make"), *polls).turns
    assert (turn.calls[0].ok, turn.calls[0].error) == (False, "error: boom")


def test_items_answers_and_subagents_fill_their_calls(read):
    answers = json.dumps({"answers": {"a": {"answers": ["Red", "user_note: dark"]}}})
    (turn,) = read(
        header(),
        asked("q"),
        item("CommandExecution", id="a", command="git commit", aggregated_output="[main abc1234] Mend"),
        item("CommandExecution", id="b", command="rm -r x", status="declined"),
        *called("request_user_input", answers),
        *called("spawn_agent", json.dumps({"agent_id": "one"}), "d"),
        *called("spawn_agent", "{}", "e"),
        item("SubAgentActivity", id="e", agent_thread_id="two"),
        called("shell", "", "f", command="sleep 9")[0],
        event("turn_aborted"),
    ).turns
    commit, declined, question, one, two, stopped = turn.calls
    assert (commit.commits[0].hash, declined.rejected, stopped.rejected) == ("abc1234", True, True)
    assert (question.words, one.subthread, two.subthread) == ("Red\ndark", "one", "two")


def test_each_finished_task_leaves_an_account(read):
    later = [started(2), said("looking"), said("all green"), event("task_complete", turn_id=task_id(2))]
    assert read(header(), *LEGACY, *later).turns[0].accounts == [0, 2]


def test_an_unknown_history_mode_is_reported(read):
    assert read(header(history_mode="sharded")).skipped == {"unknown history mode sharded of Codex": 1}
