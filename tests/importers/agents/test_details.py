import json
import re

import msgspec
import pytest

from thoughtdag.core.history.records import ToolCall
from thoughtdag.importers.agents import details
from thoughtdag.importers.agents.log_file import read_log

from .checks import ODD_VALUES, write
from .indexed import put, record, turn
from .reading import SAMPLES, bytes_of, expected

LINE_LOGS = [each for name in ("claude-code", "codex", "pi", "dsh", "gemini-cli") for each in expected(name)]
SECRET = "sk-" + "a1B2" * 12


def read(path, session="s"):
    (log,) = read_log(path, detail=session).transcripts
    return log


def calls(log):
    return [call for turn in log.turns for call in turn.calls]


def claude_call(folder, name, given, result="done", **fields):
    use = {"type": "tool_use", "id": "t", "name": name, "input": given}
    back = record("s", "user", "c", "b", [{"type": "tool_result", "tool_use_id": "t", "content": result}])
    lines = record("s", "user", "a", None, "q") + record("s", "assistant", "b", "a", [use])
    log = read(put(folder / "s.jsonl", lines + json.dumps(json.loads(back) | fields).encode() + b"\n"))
    assert not log.skipped
    (call,) = calls(log)
    return call


def codex_call(folder, *payloads):
    head = [
        ("session_meta", {"id": "s", "cwd": "/p"}),
        ("event_msg", {"type": "user_message", "message": "q"}),
    ]
    kinds = [("event_msg" if "item" in each else "response_item", each) for each in payloads]
    records = [{"type": kind, "payload": payload} for kind, payload in head + kinds]
    (call,) = calls(read(write(folder / "s.jsonl", records)))
    return call


@pytest.mark.parametrize("sample", LINE_LOGS + expected("opencode"), ids=lambda each: each["file"][-40:])
def test_every_edit_has_a_diff_and_every_command_its_output(sample):
    path = SAMPLES / sample["file"]
    log = read(path, sample["session_id"])
    for call in calls(log):
        if edits := [touch for touch in call.touches if touch.kind in ("edit", "create")]:
            assert re.match(r"--- .+\n\+\+\+ .+\n", call.diff)
            assert re.search(r"\n@@ -\d", call.diff)
            for touch in edits:
                assert f"+++ b/{touch.path.removeprefix('/home/dev/shop/')}\n" in call.diff
                assert touch.after.removesuffix("…") in call.diff
        if call.ok is not None and "sleep" not in call.command:
            assert call.output
        if call.name in ("Agent", "task", "subagent", "spawn_agent"):
            assert "Inspect cart.py" in call.arguments
        call.arguments = call.diff = call.output = ""
    (plain,) = (each for each in read_log(path).transcripts if each.session.id == log.session.id)
    assert (log.turns, log.skipped) == (plain.turns, plain.skipped)


@pytest.mark.parametrize("sample", LINE_LOGS, ids=lambda each: each["file"][-40:])
def test_pieces_read_as_the_whole(sample, tmp_path):
    path, bookmark, turns = tmp_path / "log.jsonl", None, []
    with path.open("wb", buffering=0) as file:
        for line in bytes_of(SAMPLES / sample["file"]).split(b"\n")[:-1]:
            file.write(line + b"\n")
            if reading := read_log(path, bookmark, "s"):
                (log,) = reading.transcripts
                turns[log.first :] = log.turns
                log.shrink()
                bookmark = reading.bookmark._replace(checkpoint=msgspec.msgpack.encode(log))
    assert turns == read(path).turns


def test_a_checkpoint_without_details_is_not_continued(tmp_path):
    path = put(tmp_path / "s.jsonl", turn("s", 0, "q"))
    (plain,), bookmark, *_ = read_log(path)
    (log,) = read_log(path, bookmark._replace(checkpoint=msgspec.msgpack.encode(plain)), "s").transcripts
    assert (calls(plain)[0].diff, calls(plain)[0].output) == ("", "")
    assert calls(log)[0].diff == "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-old\n+new 0"


def test_the_logs_own_hunks_are_preferred(tmp_path):
    outcome = {"type": "update", "structuredPatch": [{"oldStart": 7, "newStart": 7, "lines": ["-a", "+b"]}]}
    call = claude_call(tmp_path, "Write", {"file_path": "/etc/x", "content": "b"}, toolUseResult=outcome)
    assert (call.diff, call.arguments) == ("--- /etc/x\n+++ /etc/x\n@@ -7,1 +7,1 @@\n-a\n+b", "")


def test_arguments_are_given_only_where_they_add_something(tmp_path):
    assert claude_call(tmp_path, "Bash", {"command": "ls", "description": "List"}).arguments == ""
    assert claude_call(tmp_path, "mcp__x", {"n": 0, "to": ["a"]}).arguments == '{"n": 0, "to": ["a"]}'
    call = claude_call(tmp_path, "Bash", {"command": (command := "echo " * 96 + SECRET)})
    assert command in call.arguments
    assert "sk-" not in call.command


def test_images_are_named_and_surrogates_replaced(tmp_path):
    result = [{"type": "text", "text": "a\udcb2"}, {"type": "image", "source": {"data": "AAAA"}}]
    call = claude_call(tmp_path, "Write", {"file_path": "n", "content": "\ud800"}, result)
    assert (call.output, call.diff) == ("a�\n[image]", "--- /dev/null\n+++ b/n\n@@ -0,0 +1,1 @@\n+�")


@pytest.mark.parametrize("odd", ODD_VALUES, ids=ascii)
def test_values_of_any_shape_can_be_stored(tmp_path, odd):
    given = {"file_path": "a", "old_string": odd, "edits": odd, "other": odd}
    outcome = {"structuredPatch": [{"oldStart": odd, "newStart": 1, "lines": odd}]}
    call = claude_call(tmp_path, "Edit", given, odd, toolUseResult=outcome)
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(call), type=ToolCall).diff.startswith("--- a/a\n")


def test_a_patch_that_fails_in_a_script_shows_what_was_attempted(tmp_path):
    patch = '*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@ def f\n-"\\n"\n+y\n*** End Patch'
    script = f"await tools.apply_patch({json.dumps(patch)})"
    call = codex_call(
        tmp_path,
        {"type": "custom_tool_call", "name": "exec", "call_id": "c", "input": script},
        {"type": "custom_tool_call_output", "call_id": "c", "output": "apply_patch verification failed"},
    )
    assert call.diff == '--- a/a\n+++ b/b\n@@ -1,1 +1,1 @@ def f\n-"\\n"\n+y'
    assert (call.ok, call.output) == (False, "apply_patch verification failed")


def test_a_codex_item_gives_its_arguments_and_result(tmp_path):
    item = {"type": "McpToolCall", "id": "i", "tool": "t", "arguments": {"a": 1}}
    item["result"] = {"content": [{"type": "text", "text": "found"}]}
    call = codex_call(tmp_path, {"type": "item_completed", "item": item})
    assert (call.arguments, call.output) == ('{"a": 1}', "found")


@pytest.mark.parametrize("gap", ["\n", " ", ","])
def test_a_long_text_keeps_its_ends_and_splits_no_secret(gap):
    text = gap.join(["first", *[SECRET] * 3000, "last"])
    head, cut, tail = re.split(r"\n\[… ([\d,]+) characters cut …\]\n", kept := details.limited(text))
    assert details.LIMIT - 200 < len(kept) <= details.LIMIT
    assert len(head) + int(cut.replace(",", "")) + len(tail) == len(text)
    assert {*head.split(gap), *tail.split(gap)} == {"first", SECRET, "last"}


def test_a_text_without_any_gap_is_cut_all_the_same():
    assert details.LIMIT - 200 < len(details.limited("x" * 10**6)) <= details.LIMIT


def test_large_texts_are_replaced_whole_and_not_compared():
    assert details.between("a\n" * 2000, "a\n" * 2001).startswith("@@ -1,2000 +1,2001 @@\n-a\n")
