"""Logs in the scratch home folder, and what the index makes of them."""

import json
from contextlib import closing
from pathlib import Path

from thoughtdag.core.history import upkeep
from thoughtdag.core.history.find import find
from thoughtdag.core.history.sessions import list_sessions, turns_of
from thoughtdag.importers.agents.freshness import current_index


def record(id, kind, name, parent, content, cwd="/p"):
    fields = {"parentUuid": parent, "type": kind, "message": {"role": kind, "content": content}}
    fields |= {"uuid": name, "sessionId": id, "cwd": str(cwd), "timestamp": "2026-01-02T03:04:05.678Z"}
    return json.dumps(fields).encode() + b"\n"


def turn(id, number, question, cwd="/p", output="done"):
    """In Claude Code's format: a question, an edit of `a.py`, and an answer."""
    edit = {"file_path": f"{cwd}/a.py", "old_string": "old", "new_string": f"new {number}"}
    steps = [
        ("user", question),
        ("assistant", [{"type": "tool_use", "id": f"t{number}", "name": "Edit", "input": edit}]),
        ("user", [{"type": "tool_result", "tool_use_id": f"t{number}", "content": output}]),
        ("assistant", [{"type": "text", "text": f"Re {question}"}]),
    ]
    return b"".join(
        record(id, kind, f"{id}-{step}", f"{id}-{step - 1}" if step else None, content, cwd)
        for step, (kind, content) in enumerate(steps, 4 * number)
    )


def put(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def log(id, *questions, cwd="/p", folder=".claude/projects/-p"):
    data = b"".join(turn(id, number, question, cwd) for number, question in enumerate(questions))
    return put(Path.home() / folder / f"{id}.jsonl", data)


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def refreshed(**options):
    return closing(current_index(**options))


def held(**options):
    """Each session's questions."""
    with refreshed(**options) as index:
        sessions = list_sessions(index)
        return {each.id: [turn.question for turn in turns_of(index, each.row)] for each in sessions}


def gone():
    with refreshed() as index:
        return {each.id for each in list_sessions(index) if each.gone}


def status():
    with refreshed() as index:
        return upkeep.status(index)


def hits(phrase):
    with refreshed() as index:
        return find(index, phrase).total


def talk(id, *pairs, cwd=None):
    """A session of questions and answers with no tools, by default in the working folder's project."""
    cwd = cwd or Path.cwd()
    path = log(id)
    for step, text in enumerate(text for pair in pairs for text in pair):
        parent = f"{id}{step - 1}" if step else None
        append(path, record(id, ("user", "assistant")[step % 2], f"{id}{step}", parent, text, cwd))
