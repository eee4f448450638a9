from pathlib import Path

import pytest

from tests.shared import needs_shared
from thoughtdag.core.history.records import marks
from thoughtdag.importers.agents.runners.pi import AGENT

from . import checks
from .checks import questions, touched
from .reading import expected

HOME = Path("/home/ann")


HEADER = {"type": "session", "version": 3, "id": "s", "timestamp": "2026-01-01T00:00:00.000Z", "cwd": "/p"}
NOON = 1767268800000


def entry(kind, **fields):
    return {"type": kind, "timestamp": "2026-01-01T12:00:00.000Z", **fields}


def message(role, content="", **fields):
    return entry("message", message={"role": role, "content": content, **fields})


def call(id, name, **arguments):
    return message("assistant", [{"type": "toolCall", "id": id, "name": name, "arguments": arguments}])


def result(id, failed=False):
    return message("toolResult", [{"type": "text", "text": "\udcb2"}], toolCallId=id, isError=failed)


def chained(entries):
    return [{"id": f"e{n}", "parentId": f"e{n - 1}" if n else None, **each} for n, each in enumerate(entries)]


@pytest.fixture
def read(tmp_path):
    def read(*entries, header=HEADER, link=chained):
        return checks.read(AGENT, checks.write(tmp_path / "s.jsonl", [header, *link(entries)]))

    return read


@needs_shared
@pytest.mark.parametrize("sample", expected("pi"), ids=lambda sample: sample["file"][-40:])
def test_a_real_log_reads_as_its_script_says(sample):
    checks.check_sample(AGENT, sample)


@needs_shared
def test_only_copied_turns_share_a_key():
    checks.check_only_copies_share_keys(AGENT, expected("pi"))


@needs_shared
def test_no_other_file_is_claimed():
    checks.check_recognises_only(AGENT, expected("pi"))


def test_only_the_users_messages_are_questions(read):
    log = read(
        message("system", "Be brief"),
        message("user", "One"),
        message("bashExecution", command="ls"),
        entry("custom_message", content="From an extension"),
        entry("custom", data={}),
        entry("compaction", summary="So far"),
        entry("novelty"),
        message("user", '<skill name="tidy" location="/s">\nLong\n</skill>\n\nthe cart'),
        message("user", [{"type": "image", "data": ""}]),
    )
    assert questions(log) == ["One", "/skill:tidy the cart", "[image]"]
    assert (log.turns[1].parent, log.turns[1].compaction) == (0, "So far")
    assert log.skipped == {"unknown record novelty": 1}


def test_the_last_entry_is_the_live_leaf(read):
    talk = [message(role, "Words") for _ in range(20) for role in ("user", "assistant")]
    back = entry("branch_summary", parentId="e1", fromId="e39", summary="Elsewhere")
    assert read(*talk, back).session.leaf == 0
    assert read(*talk, entry("label", parentId=None)).session.leaf == -1
    log = read(*talk, back, message("user", "Again"))
    assert (log.session.leaf, log.turns[-1].parent) == (None, 0)


def test_how_a_reply_ended_and_when_a_question_was_typed(read):
    log = read(
        message("user", "One"),
        message("assistant", [{"type": "thinking", "thinking": "Hm"}], stopReason="aborted"),
        message("user", "Two", timestamp=NOON),
        message("assistant", "Half", stopReason="length"),
        message("user", "Three", timestamp=NOON - 1),
        message("assistant", [], stopReason="error", errorMessage="Overloaded"),
    )
    assert [(turn.said, turn.interrupted, turn.truncated, turn.mid_turn) for turn in log.turns] == [
        ([], True, False, False),
        (["Half"], False, True, False),
        ([], False, False, True),
    ]


def test_both_forms_of_edit_and_the_other_tools(read):
    (turn,) = read(
        message("user", "Go"),
        call("a", "edit", path="a", edits=[{"oldText": "1", "newText": "2"}]),
        call("b", "edit", path="@b", oldText="3", newText="4"),
        call("c", "edit", path="c", edits="not a list"),
        call("d", "write", path="/d", content="5"),
        call("e", "bash", command="cat e"),
        call("f", "web_fetch", url="https://example.org/"),
        result("c", failed=True),
        *map(result, "abdef"),
    ).turns
    assert [call.touches[0].written for call in turn.calls[:2]] == [marks(["2"]), marks(["4"])]
    assert touched(turn, "edit", "create", "read") == ["/p/a", "/p/b", "/d", "/p/e"]
    assert (touched(turn, "edit", ok=False), touched(turn, "fetch")) == (["/p/c"], ["https://example.org/"])


@pytest.mark.parametrize(("field", "link"), [("parentSession", chained), ("branchedFrom", list)])
def test_a_fork_shares_keys_with_its_source_in_either_version(read, field, link):
    one, two = message("user", "One"), message("user", "Two") | {"timestamp": "2026-01-03T00:00:00.000Z"}
    header = HEADER | {"id": "f", "timestamp": "2026-01-02T00:00:00.000Z", field: "/x_y/2026-01-01_s.jsonl"}
    fork = read(one, two, header=header, link=link)
    assert (fork.session.forked_from, fork.session.started) == ("s", "2026-01-02T00:00:00Z")
    assert [(turn.inherited, turn.parent) for turn in fork.turns] == [(True, None), (False, 0)]
    assert fork.turns[0].key == read(one, link=link).turns[0].key != read(two, link=link).turns[0].key


def test_a_header_needs_an_iso_time():
    assert AGENT.recognises(HOME, b'{"type":"session","id":"s","timestamp":"2026-01-01T00:00:00.000Z"}\n')
    assert not AGENT.recognises(HOME, b'{"type":"session","id":"s","createdAt":5,"timestamp":5}\n')
    assert not AGENT.recognises(HOME, b'{"type":"sess')


def test_folders_and_memory_follow_the_environment():
    assert AGENT.folders(HOME, {}) == [HOME / ".pi/agent/sessions"]
    assert AGENT.folders(HOME, {"PI_CODING_AGENT_DIR": "~/pi"}) == [HOME / "pi/sessions"]
    assert AGENT.folders(HOME, {"PI_CODING_AGENT_SESSION_DIR": "/logs"}) == [Path("/logs")]
    assert AGENT.memory_files(HOME, {"PI_CODING_AGENT_DIR": "/c"}) == [
        Path("/c/AGENTS.md"),
        Path("/c/CLAUDE.md"),
    ]
    assert Path("/p/AGENTS.md") in AGENT.project_memory_files(Path("/p"), [])


def test_mutated_logs_read_the_same_in_pieces(tmp_path):
    entries = [
        message("user", "One"),
        call("a", "edit", path="a", edits=[{"oldText": "1", "newText": "2"}]),
        result("a"),
        message("user", "Two", timestamp=NOON),
        entry("compaction", summary="So far"),
        message("user", "Three"),
        message("assistant", "Half", stopReason="aborted") | {"parentId": "e0"},
        entry("session_info", name="Named"),
    ]
    checks.check_mutations(
        AGENT, tmp_path / "s.jsonl", [HEADER | {"parentSession": "a_b"}, *chained(entries)]
    )
