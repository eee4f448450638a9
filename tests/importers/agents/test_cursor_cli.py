import json
import re

import pytest

from thoughtdag.importers.agents.runners.cursor_cli import AGENT

from . import checks
from .checks import questions, touched


def message(role, *blocks):
    content = [{"type": "text", "text": each} if isinstance(each, str) else each for each in blocks]
    return {"role": role, "message": {"content": content}}


def user(text, time="Monday, Aug 24, 2026, 3:01 PM (UTC-5)"):
    return message("user", f"<timestamp>{time}</timestamp>\n<user_query>\n{text}\n</user_query>")


def call(name, arguments):
    return message("assistant", "[REDACTED]", {"type": "tool_use", "name": name, "input": arguments})


def ended(status="success"):
    return {"type": "turn_ended", "status": status}


SAMPLE = [
    user("one"),
    message("assistant", "Editing.\n\n[REDACTED]"),
    call("StrReplace", {"path": "/p/a.py", "old_string": "x = 1", "new_string": "x = 2"}),
    message("assistant", "Done."),
    user("two"),
    message("assistant", "Yes."),
    ended(),
]


@pytest.fixture
def read(tmp_path):
    def read(*records, project="p", name="s/s"):
        path = tmp_path / f"projects/{project}/agent-transcripts/{name}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        return checks.read(AGENT, checks.write(path, records))

    return read


def test_only_the_query_is_the_users(read):
    log = read(
        message("user", "<user_info>Linux</user_info>"),
        message(
            "user", "<attached_files><user_query>No</user_query></attached_files><user_query>One</user_query>"
        ),
        message("assistant", "Started it."),
        user("Briefly inform the user about the task result and perform any follow-up actions."),
        message("assistant", "It ended."),
        user("Why </user_query> here?"),
        message("user", "<div>Bare</div> words"),
    )
    assert questions(log) == ["One", "Why </user_query> here?", "<div>Bare</div> words"]
    assert (log.turns[0].said, log.turns[0].accounts) == (["Started it.", "It ended."], [0])


@pytest.mark.parametrize(
    ("written", "time"),
    [
        ("Monday, Aug 24, 2026, 3:01 PM (UTC-5)", "2026-08-24T20:01:00Z"),
        ("Friday, May 1, 2026, 12:10 AM (UTC+5:30)", "2026-04-30T18:40:00Z"),
        ("Friday, May 1, 2026, 12:10 PM (UTC)", "2026-05-01T12:10:00Z"),
        ("Friday, Feb 31, 2026, 1:10 PM (UTC)", ""),
    ],
)
def test_a_questions_time(read, written, time):
    assert read(user("One", written)).turns[0].time == time


def test_calls_on_files_count_once_the_agent_goes_on_and_commands_never_do(read):
    (turn,) = read(
        user("One"),
        call("Write", {"path": "/p/a.py", "contents": "x"}),
        call("ApplyPatch", "*** Begin Patch\n*** Add File: /p/b.py\n+x\n*** End Patch"),
        call("Shell", {"command": "cat /p/c.py"}),
        call("Delete", {"path": "/p/a.py"}),
        ended("aborted"),
    ).turns
    assert [each.ok for each in turn.calls] == [True, True, None, None]
    assert (touched(turn, "create"), turn.interrupted) == (["/p/a.py", "/p/b.py"], True)


def test_the_folder_is_found_on_disk_or_in_cursors_notes(read, tmp_path):
    for folder in ("my/app", "my_app.v2/.web ui"):
        (tmp_path / folder).mkdir(parents=True)
    folder = tmp_path / "my_app.v2/.web ui"
    project = re.sub(r"[^A-Za-z0-9]+", "-", str(folder)).strip("-")
    log = read(user("One"), call("Read", {"path": "a.py"}), ended(), project=project)
    assert (log.session.cwd, touched(log.turns[0], "read")) == (str(folder), [f"{folder}/a.py"])
    assert read(user("One"), project="gone-for-good").session.cwd == ""
    (tmp_path / "projects/gone-for-good/.workspace-trusted").write_text('{"workspacePath": "/gone/for-good"}')
    assert read(user("One"), project="gone-for-good").session.cwd == "/gone/for-good"
    (tmp_path / "chats/0f/s").mkdir(parents=True)
    (tmp_path / "chats/0f/s/meta.json").write_text(json.dumps({"cwd": "/w", "title": "Cart"}))
    session = read(user("One")).session
    assert (session.cwd, session.title) == ("/w", "Cart")


def test_a_subagents_log_is_a_subthread_and_no_key_is_shared(read):
    parent, child = read(user("Go"), user("Go")), read(user("Go"), name="s/subagents/c")
    assert (child.session.id, child.session.kind, child.session.parent) == ("c", "subthread", "s")
    assert len({turn.key for turn in parent.turns + child.turns}) == 3
