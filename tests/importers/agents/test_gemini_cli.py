import json
import random
from hashlib import sha256

import pytest

from tests.importers.agents.reading import SAMPLES, bytes_of, expected, read_line_by_line, read_whole
from tests.importers.agents.scripted import assert_as_scripted, live_questions, mutated, paths, write_lines
from tests.shared import needs_shared
from thoughtdag.importers.agents.runners.gemini_cli import AGENT

HEADER = {"sessionId": "s", "projectHash": sha256(b"/p").hexdigest(), "startTime": "2026-01-01T00:00:00.000Z"}


def user(id, content, **fields):
    return {"id": id, "type": "user", "content": content, **fields}


def reply(id, content, *calls):
    return {"id": id, "type": "gemini", "content": content, "toolCalls": list(calls)}


def call(name, status="success", **given):
    return {"name": name, "status": status, "args": given}


def exchanges(count):
    return [each for n in range(count) for each in (user(f"u{n}", f"q{n}"), reply(f"g{n}", f"a{n}"))]


@pytest.fixture
def read(tmp_path):
    (tmp_path / ".project_root").write_text("/p\n")

    def read(*records, rereads=0, header=HEADER, name="session-1.jsonl"):
        path = write_lines(tmp_path / "chats" / name, [header, *records])
        log = read_whole(AGENT, path)
        session, turns, count = read_line_by_line(AGENT, path)
        assert (session, turns) == (log.session, log.turns)
        assert rereads in (count, None)
        return log

    return read


@needs_shared
def test_the_sample_holds_what_its_script_says(tmp_path):
    (script,) = expected("gemini-cli")
    path = SAMPLES / script["file"]
    assert AGENT.read_file(path, bytes_of(path)) is None
    log = read_whole(AGENT, path)
    assert_as_scripted(log, script, "run_shell_command")
    assert read_line_by_line(AGENT, path) == (log.session, log.turns, 0)
    without_neighbours = read_whole(AGENT, tmp_path / path.name, bytes_of(path).split(b"\n"))
    assert (without_neighbours.session, without_neighbours.turns) == (log.session, log.turns)


@needs_shared
def test_no_other_sample_is_recognised():
    files = (path for path in SAMPLES.rglob("*") if path.is_file())
    claimed = [path for path in files if AGENT.recognises(path, bytes_of(path))]
    assert claimed == [SAMPLES / script["file"] for script in expected("gemini-cli")]


@pytest.mark.parametrize("indent", [2, None])
def test_an_old_chat_is_one_object_and_its_project_is_found_by_hash(tmp_path, indent):
    messages = [user("u", "q"), reply("g", "a", call("read_file", absolute_path="/p/src/a.py"))]
    path = tmp_path / "session-1.json"
    path.write_text(json.dumps({**HEADER, "messages": messages, "summary": "Title"}, indent=indent))
    head = path.read_bytes()[:250]
    assert AGENT.recognises(path, head)
    (log,) = AGENT.read_file(path, head)
    assert (log.session.id, log.session.cwd, log.session.title) == ("s", "/p", "Title")
    assert [(t.question, t.said, paths(t, "read")) for t in log.turns] == [("q", ["a"], {"/p/src/a.py"})]
    path.write_bytes(head)
    with pytest.raises(ValueError):
        AGENT.read_file(path, head)
    path.with_suffix(".jsonl").touch()
    assert AGENT.read_file(path, head) == []


@pytest.mark.parametrize(
    "head", [[HEADER], {"sessionId": "s", "messages": []}, {"x": {**HEADER, "messages": []}}]
)
def test_look_alikes_are_not_recognised(tmp_path, head):
    assert not AGENT.recognises(tmp_path / "logs.json", json.dumps(head).encode() + b"\n")


def test_a_repeated_id_replaces_the_message_where_it_stood(read):
    (turn,) = read(
        user("u", "draft"),
        reply("g1", "", call("read_file", "scheduled", file_path="a")),
        reply("g2", "second", call("glob", pattern="*")),
        reply("g1", "first", call("read_file", file_path="a"), call("replace", "error", file_path="b")),
        user("u", "final"),
        {
            "$patch": {
                "updates": [{"id": "g2", "content": [{"text": "hm", "thought": True}, {"text": "2nd"}]}]
            }
        },
    ).turns
    assert (turn.question, turn.said) == ("final", ["first", "2nd"])
    assert [(c.name, c.ok) for c in turn.calls] == [("read_file", True), ("replace", False), ("glob", True)]
    assert paths(turn, "read") == {"/p/a"}


def test_only_a_real_change_to_an_old_message_reads_the_log_again(read):
    def patch(text):
        return {"$patch": {"updates": [{"id": "g0", "content": [{"text": text}]}]}}

    assert read(*exchanges(40), patch("a0")).turns[0].said == ["a0"]
    assert read(*exchanges(40), patch("new"), rereads=1).turns[0].said == ["new"]
    assert read(*exchanges(40), reply("g0", "again"), rereads=1).turns[0].said == ["again"]


@pytest.mark.parametrize(
    ("record", "live"),
    [
        ({"$rewindTo": "u1"}, ["q0"]),
        ({"$rewindTo": "u0"}, []),
        ({"$rewindTo": "g1"}, ["q0", "q1"]),
        ({"$patch": {"removeIds": ["u2", "g2"]}}, ["q0", "q1"]),
        ({"$patch": {"removeIds": ["u0", "g0"], "orderIds": ["u1"]}}, ["q0", "q1", "q2"]),
        ({"$set": {"messages": exchanges(3)}}, ["q0", "q1", "q2"]),
    ],
)
def test_a_rewind_leaves_a_branch(read, record, live):
    assert live_questions(read(*exchanges(3), record, rereads=None)) == live
    log = read(*exchanges(3), record, user("u", "next"), rereads=None)
    assert (live_questions(log), len(log.turns)) == ([*live, "next"], 4)


def test_injected_text_and_results_are_not_questions(read):
    log = read(
        user("1", [{"text": "<session_context>…"}]),
        user("2", [{"text": "<b>why</b>"}, {"text": "\n--- Content from referenced files ---"}, "file"]),
        user("3", [{"functionResponse": {}}, {"text": "Binary content"}]),
        {"id": "4", "type": "info", "content": "Request cancelled."},
        user("5", "<state_snapshot>so far</state_snapshot>"),
        reply("6", "Got it. Thanks for the additional context!"),
        user("7", "expanded", displayContent=[{"text": "/review"}]),
        {"id": "8", "type": "hologram"},
        {"$merge": {}},
    )
    assert [(t.question, t.said, t.interrupted, bool(t.compaction)) for t in log.turns] == [
        ("<b>why</b>", [], True, False),
        ("/review", [], False, True),
    ]
    assert log.skipped == {"unknown record hologram": 1, "unknown record $merge": 1}


def test_commands_and_fetches_touch_what_they_name(read):
    shell = call("run_shell_command", command="cat ../a", dir_path="src/deep")
    fetch = call("web_fetch", prompt="Sum up https://example.org/a.")
    (turn,) = read(user("u", "q"), reply("g", "", shell, fetch)).turns
    assert paths(turn, "read", "fetch") == {"/p/src/a", "https://example.org/a"}


def test_a_subagent_lies_in_its_parents_folder(read):
    session = read(*exchanges(1), header={**HEADER, "kind": "subagent"}, name="parent/s.jsonl").session
    assert (session.kind, session.parent, session.cwd) == ("subthread", "parent", "/p")


def test_damage_stays_in_its_own_record(read):
    edit = call("replace", file_path="a", old_string="x") | {"resultDisplay": {"fileDiff": "@@\n+y"}}
    records = [
        *exchanges(2),
        reply("g1", [{"text": "a"}], edit, call("run_shell_command", command="cat a")),
        {"$patch": {"updates": [{"id": "g0", "content": "b"}], "removeIds": ["u1"]}},
        {"$set": {"summary": "t", "messages": exchanges(1)}},
        {"$rewindTo": "u0"},
    ]
    for seed in range(100):
        log = read(*mutated(records, random.Random(seed)), user("y", "last"), reply("z", "end"), rereads=None)
        assert (log.turns[-1].question, log.turns[-1].said) == ("last", ["end"])


def test_locations_follow_the_environment(tmp_path):
    assert AGENT.folders(tmp_path, {}) == [tmp_path / ".gemini/tmp"]
    environ = {"GEMINI_CLI_HOME": str(tmp_path / "x")}
    assert AGENT.folders(tmp_path, environ) == [tmp_path / "x/.gemini/tmp"]
    assert AGENT.memory_files(tmp_path, environ) == [tmp_path / "x/.gemini/GEMINI.md"]


def finished(name, output, status="success", **given):
    return call(name, status, **given) | {"result": [{"functionResponse": {"response": {"output": output}}}]}


def test_a_reply_may_have_the_type_model(read):
    log = read(user("u", "q"), {"id": "g", "type": "model", "content": [{"text": "a"}]})
    assert (log.turns[0].said, log.skipped) == (["a"], {})


def test_calls_keep_their_errors_refusals_answers_and_subagents(read):
    failure = (
        "<untrusted_context>\nOutput: error: boom\nExit Code: 2\nProcess Group PGID: 9\n</untrusted_context>"
    )
    calls = [
        finished("run_shell_command", failure, command="make"),
        finished("run_shell_command", "Output: [main abc1234] Mend", command="git commit"),
        finished("replace", "[Operation Cancelled] Reason: User cancelled the operation.", "cancelled"),
        finished("ask_user", json.dumps({"answers": {"0": "Red", "1": "never"}})),
        finished("exit_plan_mode", "Plan rejected. User feedback: smaller\n\nThe plan is stored at: /x"),
        call("generalist") | {"agentId": "child"},
    ]
    make, commit, *asked, agent = read(user("u", "q"), reply("g", "", *calls)).turns[0].calls
    assert (make.ok, make.error.splitlines()[1], commit.commits[0].hash) == (False, "error: boom", "abc1234")
    assert [(each.rejected, each.words) for each in asked] == [
        (True, ""),
        (False, "Red\nnever"),
        (True, "smaller"),
    ]
    assert agent.subthread == "child"


def test_steering_is_a_remark_that_keeps_its_place_through_a_revision(read):
    steering = {
        "text": "User steering update:\n<user_input>\nskip it\n</user_input>\nInternal instruction: x"
    }
    (turn,) = read(
        user("u", [{"text": "q"}, {"text": "<hook_context>x</hook_context>"}]),
        reply("g", "", call("ls")),
        user("r", [steering, {"functionResponse": {"name": "ls"}}]),
        reply("h", "next", call("glob")),
        reply("i", "done"),
        user("b", "Background execution update:\n<background_output>ok</background_output>"),
        reply("j", "still done"),
        reply("g", "first", call("ls"), call("ls")),
    ).turns
    assert (turn.question, turn.accounts, [each.after for each in turn.calls]) == ("q", [2, 3], [1, 1, 2])
    assert [(each.text, each.texts, each.calls) for each in turn.remarks] == [("skip it", 1, 2)]
