import json
import sqlite3
from contextlib import closing

import pytest

from thoughtdag.importers.agents.runners.opencode import AGENT
from thoughtdag.importers.agents.survey import Survey, stamp

from .test_opencode import reply, sessions, text, user, write

SECOND = """
    CREATE TABLE session_v2 (id, parent_id, fork_session_id, directory, title, time_created, time_updated);
    CREATE TABLE session_message (id, session_id, type, seq, time_created, data);
"""


def run(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)
    return path


def add(path, id, *messages):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("INSERT INTO session_v2 VALUES (?, NULL, NULL, '/p', NULL, 0, 5)", (id,))
        for n, (kind, data) in enumerate(messages):
            row = f"m{n}" if id == "s" else f"{id}{n}", id, kind, n, n + 1, json.dumps(data)
            database.execute("INSERT INTO session_message VALUES (?, ?, ?, ?, ?, ?)", row)


def asked(words):
    return "user", {"text": words}


def answered(*content):
    return "assistant", {"content": content, "finish": "stop"}


def used(name, output, metadata=None, **given):
    state = {"status": "completed", "input": given, "content": [text(output)], "metadata": metadata or {}}
    return {"type": "tool", "name": name, "state": state}


def outline(path):
    return {log.session.id: [(turn.question, turn.said) for turn in log.turns] for log in sessions(path)}


def test_version_2_is_read_without_the_old_tables(tmp_path):
    path = run(tmp_path / "any.db", SECOND)
    edit = used("edit", "Edited.", path="a.py", oldString="a", newString="b")
    add(
        path,
        "new",
        ("skill", {"text": "A skill."}),
        ("compaction", {"status": "completed", "summary": "So far."}),
        asked("q"),
        ("synthetic", {"text": "Injected."}),
        answered(edit, used("shell", "error: boom", {"exit": 1}, command="make"), text("a")),
        ("idle", {"outcome": "succeeded"}),
        ("hologram", {}),
    )
    assert AGENT.recognises(path, path.read_bytes())
    (log,) = AGENT.read_file(path, path.read_bytes(), "new")
    (turn,) = log.turns
    assert (turn.question, turn.said, turn.compaction, turn.accounts) == ("q", ["a"], "So far.", [0])
    assert [(call.ok, call.output) for call in turn.calls] == [(True, "Edited."), (False, "error: boom")]
    assert (turn.calls[0].touches[0].path, log.skipped) == ("/p/a.py", {"unknown record message/hologram": 1})


def test_parts_in_a_table_of_their_own_come_before_those_in_the_message(tmp_path):
    path = run(tmp_path / "opencode.db", SECOND + "CREATE TABLE session_part (message_id, ordinal, data)")
    add(path, "n", asked("q"), answered(text("three")))
    for ordinal, words in (1, "two"), (0, "one"):
        run(path, f"INSERT INTO session_part VALUES ('n1', {ordinal}, '{json.dumps(text(words))}')")
    assert outline(path) == {"n": [("q", ["one", "two", "three"])]}


def test_a_copied_session_counts_once_and_keeps_its_keys(tmp_path):
    path = write(tmp_path / "opencode.db", [user(text("q")), reply(text("a"))])
    (before,) = sessions(path)
    add(run(path, SECOND), "other", asked("elsewhere"))
    assert outline(path).keys() == {"s", "other"}
    add(path, "s", asked("q"), answered(text("a")), asked("later"))
    assert outline(path) == {"s": [("q", ["a"]), ("later", [])], "other": [("elsewhere", [])]}
    assert sessions(path)[0].turns[0].key == before.turns[0].key


def test_a_session_that_went_on_only_in_version_1_is_read_there(tmp_path):
    path = write(tmp_path / "opencode.db", [user(text("q")), user(text("later"))])
    add(run(path, SECOND + "ALTER TABLE session ADD time_updated DEFAULT 9"), "s", asked("q"))
    assert outline(path) == {"s": [("q", []), ("later", [])]}


def test_unknown_tables_are_reported(tmp_path):
    path = run(write(tmp_path / "opencode.db", [user(text("q"))]), "CREATE TABLE session_v3 (id)")
    assert [log.skipped for log in sessions(path)] == [{}, {"unknown table session_v3": 1}]
    path = run(tmp_path / "opencode-next.db", "CREATE TABLE threads (id)")
    assert AGENT.recognises(path, path.read_bytes())
    with pytest.raises(ValueError, match="version of OpenCode"):
        sessions(path)


def test_every_channels_database_is_found_and_a_new_one_is_noticed(tmp_path):
    root = tmp_path / "opencode"
    root.mkdir()
    environ, survey = {"XDG_DATA_HOME": str(tmp_path)}, Survey(())
    assert not [
        path for each in AGENT.folders(tmp_path, environ) for path in survey.files(str(each), (".db",))
    ]
    assert survey.stamps[str(root)] == stamp(str(root))
    assert write(root / "opencode-stable.db", []) in AGENT.folders(tmp_path, environ)


def test_json_files_give_the_same_turns_as_the_database(tmp_path):
    files = {
        "session/p/ses_1": {"id": "ses_1", "directory": "/p", "time": {"created": 0}},
        "message/ses_1/m0": {"role": "user", "time": {"created": 1}},
        "message/ses_1/m1": {"role": "assistant", "time": {"created": 2}},
        "message/ses_1/m2": [],
        "part/m0/a": text("q"),
        "part/m0/b": text("Called the Read tool", synthetic=True),
        "part/m1/b": text("two"),
        "part/m1/a": text("one"),
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    (path,) = (each for each in tmp_path.rglob("*.json") if AGENT.recognises(each, each.read_bytes()))
    (log,) = sessions(path)
    (stored,) = sessions(write(tmp_path / "x.db", [user(text("q")), reply(text("one"), text("two"))]))
    assert (log.turns, log.skipped) == (stored.turns, {"corrupt row": 1})
    path.write_text(json.dumps({"id": "../part"}))
    with pytest.raises(ValueError, match="usable id"):
        sessions(path)
