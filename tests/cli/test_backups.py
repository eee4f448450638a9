import errno
import hashlib
import json
import os
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.core.memory.depot import Depot, ref
from thoughtdag.core.backup import manifest as backups_format
from thoughtdag.core.backup.backups import write_backup
from thoughtdag.core.base import restore_lock, sqlite_files
from thoughtdag.core.base.paths import Paths
from thoughtdag.core.graph import edits
from thoughtdag.core.materials.drafts import Draft, keep_unsent
from thoughtdag.core.memory.topics.inbox import file_fact
from thoughtdag.core.store.store import Store
from thoughtdag.core.store.workspace import Workspace

STORE = "canvases.sqlite3"


@pytest.fixture
def move_house(cli, tmp_path, monkeypatch):
    def move_house():
        (tmp_path / "new home").mkdir()
        monkeypatch.setenv("HOME", str(tmp_path / "new home"))
        cli.paths = Paths.find()

    return move_house


@pytest.fixture
def backup(cli, paths, tmp_path):
    """Of a home with the canvas `c` and the light theme. It then gains a canvas and loses the theme."""
    cli.chain("a", "b")
    put(paths.config / "config.toml", 'theme = "light"\n')
    put(paths.config / "themes/mine.toml", "# then\n")
    cli.ok("backup", "all.zip")
    cli.ok("new", "later")
    put(paths.config / "config.toml", 'theme = "dark"\n')
    return tmp_path / "all.zip"


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def names(cli):
    return [each["name"] for each in cli.json("list")["canvases"]]


def files_under(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def members(file):
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repack(file, changed={}, listed=True, **fields):  # noqa: B006
    """None removes a member. With `listed`, the manifest agrees with the change."""
    held = {name: data for name, data in (members(file) | changed).items() if data is not None}
    manifest = json.loads(held.pop("manifest.json")) | fields
    if listed:
        manifest["files"] = {
            name: {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
            for name, data in held.items()
        }
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in (held | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, data)


def store_with(file, sql):
    (copy := file.with_name("copy")).write_bytes(members(file)[STORE])
    with closing(sqlite3.connect(copy)) as connection:
        connection.execute(sql)
    return {STORE: copy.read_bytes()}


def test_a_restore_into_an_empty_home_gives_the_same_requests_and_dossiers(cli, paths, fake, move_house):
    with closing((depot := Depot(paths)).store) as store:
        depot.by_model()
        file_fact(paths, store, "Lunch is at noon.", ref(1))
        cli.chain("a", "b")
        keep_unsent(Workspace(store, store.find("c")), Draft("Not sent yet"))
    put(paths.data / "memory/preferences.md", "- Answer briefly.\n")
    asked = cli.ask("How many parts go in a depot crate?", "b")
    cli.ok("wire", "c", "a", "b", "--off")
    (Path.home() / ".claude/projects/-p/s1.jsonl").unlink()

    def everything():
        questions = [("context", "c", id) for id in ("a", "b", asked)]
        questions += [("receipt", "c", asked), ("dossier", "depot"), ("topics",), ("inbox",), ("profile",)]
        questions += [("recall", "s1", "2"), ("memory", "recall", "depot crates"), ("usage",)]
        return [cli.json(*words) for words in questions], cli.unsent()

    before = everything()
    assert "30 parts" in str(before[0][2]["messages"]) and "30 parts" in str(before[0][4]["sections"])
    file = cli.json("backup")["file"]
    assert Path(file).stat().st_mode & 0o777 == 0o600
    move_house()
    assert cli.json("restore", file)["set_aside"] is None
    assert everything() == before
    cli.ok("undo", "c")
    assert cli.json("context", "c", asked)["hash"] == cli.json("receipt", "c", asked)["context_hash"]
    assert not [path for path in cli.paths.data.rglob("*") if path.stat().st_mode & 0o077]


@pytest.mark.parametrize("one_folder", [False, True])
def test_keys_and_models_stay_out_and_stay_put(cli, tmp_path, monkeypatch, one_folder):
    if one_folder:
        monkeypatch.setenv("TDAG_HOME", str(tmp_path / "all"))
    paths = Paths.find()
    kept = [paths.config / "keys/a@host", paths.data / "models/repo/small.gguf"]
    for path in kept:
        put(path, "PRIVATE")
    put(
        paths.config / "models.toml",
        f'default = "a/m"  # PRIVATE\n[endpoints.a]\napi = "openai"\nkey_file = "{kept[0]}"\n'
        'url = "http://me:PRIVATE@127.0.0.1:9/v1"\napi_key = "PRIVATE"\nkey_env = "gsk_PRIVATE"\n',
    )
    assert "The keys of connected models, and downloaded models, are not" in cli.ok("backup", "all.zip")
    assert not [name for name, data in members("all.zip").items() if b"PRIVATE" in data]
    cli.ok("restore", "all.zip", "--yes")
    assert [path.read_text() for path in kept] == ["PRIVATE"] * 2
    restored = (paths.config / "models.toml").read_text()
    assert '"http://127.0.0.1:9/v1"' in restored and f'"{kept[0]}"' in restored


def test_a_backup_replaces_only_a_backup(cli, backup, tmp_path):
    assert "--yes" in cli.fails("backup", backup)
    assert cli.json("backup", backup, "--yes")["canvases"] == 2
    assert "thoughtdag restore" in cli.fails("import", backup)
    put(tmp_path / "thesis.zip", "mine")
    assert "is no backup" in cli.fails("backup", "thesis.zip", "--yes")
    assert "Cannot write" in cli.fails("backup", "nowhere/all.zip")


def test_a_backup_is_of_one_moment_while_another_writes(cli, paths, move_house, monkeypatch):
    cli.chain("a")
    monkeypatch.setattr(sqlite_files, "_PAGES_A_STEP", 2)
    with closing(Store(paths)) as store:
        workspace = Workspace(store, store.find("c"))
        write_backup(paths, Path("all.zip"), lambda: workspace.commit(lambda c: edits.add_note(c, "x")))
        assert len(workspace.canvas.nodes) > 5
    move_house()
    cli.ok("restore", "all.zip")
    assert list(cli.nodes()) == ["a"]


def test_present_data_needs_approval_and_is_set_aside(cli, backup, paths, monkeypatch):
    before = files_under(Path.home())
    assert "--yes" in cli.fails("restore", backup)
    assert files_under(Path.home()) == before
    aside = cli.json("restore", backup, "--yes")["set_aside"]
    assert names(cli) == ["c"] and "light" in (paths.config / "config.toml").read_text()
    monkeypatch.setenv("TDAG_HOME", aside)
    assert names(cli) == ["c", "later"] and "dark" in Path(aside, "config.toml").read_text()


def test_a_home_that_was_only_started_is_empty(cli, backup, move_house):
    move_house()
    for words in (["list"], ["index"], ["topics"], ["profile"]):
        cli.ok(*words)
    assert cli.json("restore", backup)["set_aside"] is None


def test_a_damaged_store_is_set_aside(cli, backup, paths):
    put(paths.data / STORE, "not a database " * 500)
    put(paths.config / "config.toml", "[[[")
    aside = cli.json("restore", backup, "--yes")["set_aside"]
    assert names(cli) == ["c"] and Path(aside, STORE).read_text() == "not a database " * 500


FAULTS = {
    "newer thoughtdag (format 2)": lambda file: repack(file, version=2),
    "newer thoughtdag (format 99)": lambda file: repack(file, store_with(file, "PRAGMA user_version = 99")),
    "newer thoughtdag (version 9)": lambda file: repack(file, {"config.toml": b"version = 9"}),
    "another program's": lambda file: repack(file, store_with(file, "PRAGMA application_id = 1")),
    "not a database": lambda file: repack(file, {"history.sqlite3": b"x" * 5000}),
    "checksum": lambda file: repack(file, {"config.toml": b'theme = "night"\n'}, listed=False),
    "is missing": lambda file: repack(file, {"config.toml": None}, listed=False),
    "not in its manifest": lambda file: repack(file, {"memory/x.md": b""}, listed=False),
    "list the store": lambda file: repack(file, {STORE: None}),
    "malformed": lambda file: repack(file, listed=False, files=[]),
    "over the limit": lambda file: repack(file, {"memory/big.md": bytes(2000)}),
    "cut short": lambda file: file.write_bytes(file.read_bytes()[:-200]),
    "use `thoughtdag import`": lambda file: file.write_text("{}"),
    "Cannot read": lambda file: file.unlink(),
    **{
        f"'{name}' is not a name": lambda file, name=name: repack(file, {name: b"x"})
        for name in ("../out", "memory/../../out", "/out", "keys/a", f"{STORE}-wal", "memory", "themes/a\\b")
    },
}


def test_a_bad_backup_changes_nothing(cli, backup, monkeypatch):
    monkeypatch.setattr(backups_format, "DOCUMENT_LIMIT", 1000)
    sound, before = backup.read_bytes(), files_under(Path.home())
    for cause, spoil in FAULTS.items():
        backup.write_bytes(sound)
        spoil(backup)
        assert cause in cli.fails("restore", backup, "--yes")
        assert files_under(Path.home()) == before, cause


def test_a_restore_needs_room(cli, backup, monkeypatch):
    usage = shutil.disk_usage(backup)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=100))
    assert "Make room" in cli.fails("restore", backup, "--yes")


def test_a_restore_is_refused_while_the_data_is_in_use(cli, backup, paths, fake, spawn, monkeypatch):
    monkeypatch.setattr(restore_lock, "PATIENCE_SECONDS", 0.05)
    with closing(Store(paths)):
        assert "another process" in cli.fails("restore", backup, "--yes")
    fake.hold()
    asking = spawn("ask", "later", "one two three")
    assert asking.stdout.read(2) == b"Re"
    assert "another process" in cli.fails("restore", backup, "--yes")
    asking.kill()
    asking.wait()
    assert names(cli) == ["c", "later"]
    cli.ok("restore", backup, "--yes")
    assert names(cli) == ["c"]


def test_a_command_waits_for_a_restore(cli, backup, paths, spawn):
    with restore_lock.Alone(str(paths.data)) as alone:
        listing = spawn("list")
        assert alone and b"Waiting" in listing.stderr.readline()
    restore_lock.release(str(paths.data))
    assert b"later" in listing.communicate()[0]


class Crash(BaseException):
    pass


@pytest.mark.parametrize("two_disks", [False, True])
def test_the_next_command_finishes_a_restore_that_crashed(
    cli, backup, paths, tmp_path, monkeypatch, two_disks
):
    home = Path.home()
    shutil.copytree(home, tmp_path / "before")
    steps, really = SimpleNamespace(), {name: getattr(os, name) for name in ("rename", "replace")}

    def moving(name):
        def move(source, target):
            if two_disks and (".config" in str(source)) != (".config" in str(target)):
                raise OSError(errno.EXDEV, "another disk")
            really[name](source, target)
            steps.left -= 1
            if not steps.left:
                raise Crash

        return move

    for name in really:
        monkeypatch.setattr(os, name, moving(name))
    for crash_after in range(1, 99):
        shutil.rmtree(home)
        shutil.copytree(tmp_path / "before", home)
        steps.left = crash_after
        try:
            cli.ok("restore", backup, "--yes")
            break
        except Crash:
            result = cli("list")
        assert "Finished a restore" in result.err and "later" not in result.out and names(cli) == ["c"]
        assert "light" in (paths.config / "config.toml").read_text()
        assert sorted(path.name for path in paths.config.iterdir()) == ["config.toml", "themes"]
        (aside,) = paths.data.glob("before-restore-*")
        assert b"later" in (aside / STORE).read_bytes() and "dark" in (aside / "config.toml").read_text()
    assert crash_after == 9
