import json
from contextlib import closing

import pytest

from thoughtdag.core.graph.canvas import Change
from thoughtdag.core.graph.model import Node, Version
from thoughtdag.core.history.sessions import list_sessions, turns_of
from thoughtdag.core.store.records import NewCanvas
from thoughtdag.core.store.settings import save_setting
from thoughtdag.core.store.store import Store
from thoughtdag.core.store.workspace import Workspace
from thoughtdag.importers.canvases import read_canvas

from .indexed import gone, held, hits, log, put, refreshed, status


def node(id, question, **data):
    data = {"question": question, "response": f"Re {question}", **data}
    return {"id": id, "type": "thought", "position": {"x": 0, "y": 0}, "data": data}


def canvas_file(path, *nodes):
    edges = [{"id": each["id"], "source": nodes[0]["id"], "target": each["id"]} for each in nodes[1:]]
    return put(path, json.dumps({"version": 1, "name": "Plans", "nodes": nodes, "edges": edges}))


def answered(id, question):
    change = Change("ask")
    change.put(Node(id, (Version(question, f"Re {question}"),), order=ord(id)))
    return change


@pytest.fixture
def folder(scratch_home, paths):
    save_setting(paths, "history.canvases", ["~/canvases"])
    return scratch_home / "canvases"


@pytest.fixture
def store(paths):
    with closing(Store(paths)) as store:
        yield store


def test_our_own_canvas_is_followed_through_edits_undo_deletion_and_restoring(store):
    store.add([NewCanvas("c", answered("a", "one"))])
    workspace = Workspace(store, entry := store.find("c"))
    assert held() == {entry.id: ["one"]}
    workspace.commit(lambda canvas: answered("b", "two"))
    assert held() == {entry.id: ["one", "two"]}
    workspace.undo()
    assert held() == {entry.id: ["one"]}
    store.delete(entry.id)
    assert held() == {}
    store.restore(store.find("c", deleted=True))
    assert held() == {entry.id: ["one"]}


def test_a_damaged_store_does_not_stop_the_logs(paths):
    log("s", "one")
    path = put(paths.data / "canvases.sqlite3", "rubbish" * 99)
    assert (held(), list(status().errors)) == ({"s": ["one"]}, [str(path)])


def test_a_thoughtdag_canvas_keeps_its_branches(folder):
    path = canvas_file(
        folder / "deep/p.thoughtdag.json", node("a", "one"), node("b", "two"), node("c", "six")
    )
    with refreshed() as index:
        (entry,) = list_sessions(index)
        turns = turns_of(index, entry.row)
    assert (entry.runner, entry.id, entry.title, entry.turns) == ("canvas", str(path), "Plans", 3)
    assert [turn.parent for turn in turns] == [None, (entry.id, 1), (entry.id, 1)]
    assert not any(turn.abandoned for turn in turns)


def test_a_mirrored_turn_counts_once_whichever_comes_first(folder):
    source = {"runner": "claude-code", "sessionId": "s", "itemIds": ["s-0"]}
    canvas_file(folder / "p.thoughtdag.json", node("a", "one", importSource=source), node("b", "two"))
    assert (hits("one"), status().turns) == (1, 2)
    log("s", "one")
    assert (hits("one"), status().turns) == (1, 2)
    assert status().runners == {"canvas": (1, 1), "claude-code": (1, 1)}


def test_a_canvas_with_its_backup_and_its_import_counts_once(folder, store):
    for name in ("p", "backup"):
        path = canvas_file(folder / f"{name}.thoughtdag.json", node("a", "one"))
    store.add([NewCanvas("c", read_canvas(path).content)])
    assert (hits("one"), status().turns) == (1, 1)
    with refreshed() as index:
        assert [each.id for each in list_sessions(index) if each.turns] == [store.find("c").id]


def test_a_renamed_canvas_is_found_under_its_new_name_only(folder):
    path = canvas_file(folder / "a.thoughtdag.json", node("a", "one"))
    held()
    moved = path.rename(folder / "b.thoughtdag.json")
    assert (held(), hits("one"), gone()) == ({str(moved): ["one"]}, 1, set())


def test_a_broken_canvas_is_reported_and_other_json_is_not(folder):
    path = canvas_file(folder / "p.thoughtdag.json", node("a", "one"))
    put(folder / "package.json", '{"name": "x"}')
    assert status().errors == {}
    put(path, '{"nodes": [')
    assert (list(status().errors), hits("one")) == ([str(path)], 1)


@pytest.mark.parametrize(
    "name",
    [
        ".claude/CLAUDE.md",
        ".claude/projects/-p/memory/tabs.md",
        ".codex/AGENTS.md",
        ".codex/memories/tabs.md",
        ".gemini/GEMINI.md",
        "project/CLAUDE.md",
    ],
)
def test_a_memory_file_is_searchable_as_it_stands_and_is_no_session(name, scratch_home):
    log("s", "one", cwd=scratch_home / "project")
    path = put(scratch_home / name, "Prefers tabs")
    assert (hits("prefers tabs"), status().memory_files, status()[:2]) == (1, 1, (1, 1))
    put(path, "Prefers spaces")
    assert (hits("prefers tabs"), hits("prefers spaces")) == (0, 1)
    path.unlink()
    assert (hits("prefers"), status().gone) == (0, (0, 0))


def test_a_memory_file_in_a_legacy_encoding_is_searchable(scratch_home):
    put(scratch_home / ".claude/CLAUDE.md", "Лоцманы ведут журнал каждого прилива.".encode("cp1251"))
    assert hits("ведут журнал") == 1


def test_excluding_a_project_covers_its_memory_and_not_the_users_own(scratch_home, paths, monkeypatch):
    project = scratch_home / "project"
    log("s", "one", cwd=project)
    put(project / "CLAUDE.md", "Secret plan")
    put(project / ".git/HEAD", "ref: refs/heads/main\n")
    assert hits("secret plan") == 1
    monkeypatch.chdir(project)
    put(scratch_home / ".claude/CLAUDE.md", "Prefers tabs")
    save_setting(paths, "history.exclude", ["project"])
    assert (hits("secret plan"), hits("prefers tabs")) == (0, 1)
