"""The readers of Copilot CLI, Cursor and Qwen Code are held to the same account of one conversation."""

# ruff: noqa: F811 (the fixtures come from another folder)

import json
from pathlib import Path

import pytest

from tests.cli.conftest import cli  # noqa: F401
from tests.shared import needs_shared
from thoughtdag.importers.agents.agent import agents
from thoughtdag.importers.agents.log_file import read_log

from . import checks, test_copilot_cli, test_cursor_cli, test_qwen_code

LOGS = {
    "copilot-cli": (".copilot", "session-state/s/events.jsonl", test_copilot_cli.SAMPLE),
    "cursor-cli": (".cursor", "projects/p/agent-transcripts/s/s.jsonl", test_cursor_cli.SAMPLE),
    "qwen-code": (".qwen", "projects/-p/chats/s.jsonl", test_qwen_code.SAMPLE),
}
each_runner = pytest.mark.parametrize("runner", LOGS)


def written(runner, root=None, before=(), after=()):
    folder, place, records = LOGS[runner]
    path = (root or Path.home() / folder) / place
    path.parent.mkdir(parents=True, exist_ok=True)
    return checks.write(path, [*before, *records, *after])


def claimants(path):
    return [runner for runner, agent in agents().items() if agent.recognises(path, path.read_bytes())]


@each_runner
def test_a_log_reads_the_same_whole_in_pieces_and_in_detail(runner):
    path = written(runner)
    log = checks.read(agents()[runner], path)
    first = log.turns[0]
    assert (log.session.id, checks.questions(log), log.skipped) == ("s", ["one", "two"], {})
    assert (first.said, first.calls[0].after) == (["Editing.", "Done."], 1)
    assert checks.touched(first, "edit") == ["/p/a.py"]
    (detailed,) = read_log(path, detail="s").transcripts
    assert "\n-x = 1\n+x = 2" in detailed.turns[0].calls[0].diff
    assert not detailed.turns[0].calls[0].arguments


@pytest.mark.parametrize(("runner", "variable"), [(r, v) for r in LOGS for v in ("", *agents()[r].variables)])
def test_a_log_is_found_with_no_setting(cli, tmp_path, monkeypatch, runner, variable):
    if variable:
        monkeypatch.setenv(variable, str(tmp_path / "moved"))
    written(runner, tmp_path / "moved" if variable else None)
    assert runner in json.dumps(cli.json("why", "/p/a.py"))


@each_runner
def test_no_other_agent_claims_a_log(runner):
    assert claimants(written(runner)) == [runner]


def test_claude_codes_and_geminis_logs_are_not_claimed(tmp_path):
    quoted = {"parts": [{"text": "Hi"}], "systemPayload": {}, "data": test_qwen_code.SAMPLE[0]}
    claude = {
        "uuid": "u",
        "sessionId": "s",
        "type": "user",
        "message": {"content": "Hi"},
        "toolUseResult": quoted,
    }
    gemini = [{"sessionId": "s", "projectHash": "0f"}, {"id": "m", "type": "user", "content": [quoted]}]
    assert claimants(checks.write(tmp_path / "c.jsonl", [claude])) == ["claude-code"]
    assert claimants(checks.write(tmp_path / "g.jsonl", gemini)) == ["gemini-cli"]


@needs_shared
@each_runner
def test_no_real_log_of_another_agent_is_claimed(runner):
    checks.check_recognises_only(agents()[runner], [])


@each_runner
def test_corrupt_and_unknown_lines_are_counted_and_cost_only_themselves(runner):
    (whole,) = read_log(written(runner)).transcripts
    (log,) = read_log(written(runner, before=[b'{"torn'], after=[b"[1]", {"type": "novelty"}])).transcripts
    assert (log.session, log.turns) == (whole.session, whole.turns)
    assert log.skipped == {"corrupt line": 2, "unknown record novelty": 1}


@each_runner
def test_a_log_outlives_its_first_line(runner):
    path = written(runner)
    path.write_bytes(path.read_bytes()[9:])
    (log,) = read_log(path).transcripts
    assert (log.session.id, log.turns[-1].question) == ("s", "two")
    assert checks.touched(log.turns[0], "edit") == ["/p/a.py"]


@each_runner
def test_odd_values_do_no_harm(runner):
    checks.check_mutations(agents()[runner], written(runner), LOGS[runner][2])
