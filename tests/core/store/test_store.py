import os
import sqlite3
import stat
from contextlib import closing

import pytest

from tests.graphs import content
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.graph import edits, wiring
from thoughtdag.core.store import migrations
from thoughtdag.core.store.records import NewCanvas
from thoughtdag.core.store.store import Store
from thoughtdag.core.store.workspace import Workspace


def names(store, deleted=False):
    return [entry.name for entry in store.canvases(deleted)]


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def execute(path, sql):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(sql).fetchall()


def test_canvases_are_created_found_and_renamed(store):
    first, second = store.create(" My\n plan "), store.create("Other")
    assert store.find("my PLAN").id == store.find(first.id).id == first.id
    store.rename(first.id, "my plan")
    for name, message in (("MY PLAN", "already a canvas"), (" ", "1 to 200"), ("x" * 201, "1 to 200")):
        with pytest.raises(Problem, match=message):
            store.rename(second.id, name)
    with pytest.raises(Problem, match="no canvas 'absent'"):
        store.find("absent")
    assert names(store) == ["my plan", "Other"]


def test_added_canvases_get_free_names(store):
    store.add([NewCanvas(name, content("a")) for name in ("Plan", "plan", "")])
    assert names(store) == ["Plan", "plan (2)", "Untitled"]


def test_a_deleted_canvas_comes_back_whole(store):
    (entry,) = store.add([NewCanvas("Plan", content("a>b>c"))])
    Workspace(store, entry).commit(lambda canvas: wiring.delete(canvas, ["c"]))
    store.delete(entry.id)
    assert (names(store), names(store, deleted=True)) == ([], ["Plan"])
    store.create("Plan")
    assert store.restore(store.find("Plan", deleted=True)).name == "Plan (2)"
    assert store.size(entry.id) == (2, 1)
    assert Workspace(store, entry).undo().label == "delete “c?”"


def test_erasing_leaves_none_of_the_text_on_disk(store, paths):
    secret = {"question": "secret " * 2000, "files": {"f": "secret file"}}
    entry, kept = store.add([NewCanvas("secret", content("a", a=secret)), NewCanvas("Kept", content("a>b"))])
    Workspace(store, entry).commit(lambda canvas: edits.rewrite(canvas, "a", "secret too"))
    store.remember(entry.id, "draft", "secret draft")
    store.erase(entry.id)
    assert b"secret" not in b"".join(files(paths.data).values())
    assert store.size(kept.id) == (2, 1)


def test_remembered_values(store):
    store.remember("", "cursor", ["a"])
    assert store.recall("", "cursor", list[str], []) == ["a"]
    assert store.recall("", "cursor", int, 7) == store.recall("other", "cursor", int, 7) == 7
    store.remember("", "cursor", None)
    assert store.recall("", "cursor", list[str], []) == []


def test_only_the_user_can_read_the_store(paths, scratch_home):
    mask = os.umask(0)
    try:
        with closing(Store(paths)) as store:
            store.create("Plan")
            modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in scratch_home.rglob("*")}
    finally:
        os.umask(mask)
    assert modes == {(True, 0o700), (False, 0o600)}


@pytest.fixture
def file(paths):
    with closing(Store(paths)) as store:
        store.add([NewCanvas("Plan", content("a>b"))])
    return store.database.path


def test_a_migration_makes_a_backup_first(file, paths, monkeypatch):
    old = len(migrations.STEPS)
    monkeypatch.setattr(migrations, "STEPS", (*migrations.STEPS, ("UPDATE canvases SET name = 'New'",)))
    with closing(Store(paths)) as store:
        assert names(store) == ["New"]
    backup = file.with_name(f"{file.name}.format{old}.bak")
    assert execute(backup, "SELECT name, user_version FROM canvases, pragma_user_version") == [("Plan", old)]
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert execute(file, "PRAGMA user_version") == [(old + 1,)]


def test_a_migration_that_fails_changes_nothing(file, paths, monkeypatch):
    before = file.read_bytes()
    monkeypatch.setattr(
        migrations, "STEPS", (*migrations.STEPS, ("DELETE FROM canvases", "DROP TABLE absent"))
    )
    with pytest.raises(Problem):
        Store(paths)
    assert file.read_bytes() == before


def replaced(sql):
    return lambda file: (file.unlink(), execute(file, sql))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda file: execute(file, "PRAGMA user_version = 99"), "newer thoughtdag"),
        (replaced("CREATE TABLE recipes (name)"), "another program's database"),
        (replaced("PRAGMA user_version = 1"), "another program's database"),
        (lambda file: file.write_text("not a database " * 99), "is damaged"),
        (lambda file: file.write_bytes(file.read_bytes()[:5000]), "is damaged"),
    ],
)
def test_a_file_that_is_not_ours_to_open_is_refused_untouched(file, paths, spoil, message):
    spoil(file)
    before = files(paths.data)
    with pytest.raises(Problem, match=message) as refusal:
        Store(paths)
    assert files(paths.data) == before
    assert str(file) in str(refusal.value)


def test_a_file_in_the_place_of_the_folder(paths):
    paths.data.parent.mkdir(parents=True)
    paths.data.touch()
    with pytest.raises(Problem, match="set TDAG_HOME"):
        Store(paths)
