import json
import shutil
from contextlib import closing

import pytest

from tests.graphs import content
from thoughtdag.core.backup.backups import is_backup, write_backup
from thoughtdag.core.base.paths import Paths
from thoughtdag.core.store.records import NewCanvas
from thoughtdag.core.store.settings import load_settings, save_setting
from thoughtdag.core.store.store import Store
from thoughtdag.tui.flows import daily_copies

KEY = "sk-proj-" + "Zq7Lm2Xw9Rt4" * 3


@pytest.fixture
def plan(store):
    return store.add([NewCanvas("Plan", content("a>b>c", a={"answer": f"Use {KEY}"}))])[0]


@pytest.fixture
def backup(tmp_path):
    other = Paths(tmp_path / "other", tmp_path / "other")
    with closing(Store(other)) as store:
        store.add([NewCanvas("From afar", content("a>b"))])
    save_setting(other, "theme", "light")
    return write_backup(other, tmp_path / "all.zip").file


async def test_the_selection_is_exported_without_a_question_when_it_has_no_secret(start, plan, tmp_path):
    async with start(plan, "c") as user:
        await user.press("space")
        await user.run("export")
        assert "The selection of 1 node" in user.screen
        await user.press("enter enter")
    text = (tmp_path / "plan.md").read_text()
    assert "> c." in text and "> b." not in text


async def test_secrets_are_masked_or_kept_as_the_user_says(start, plan, tmp_path):
    async with start(plan, "b") as user:
        await user.run("export")
        await user.press("end enter")
        assert "Found 1 secret" in user.screen
        await user.press("enter enter")
        body = json.loads((tmp_path / "plan-request.json").read_text())
        assert body["messages"][1]["content"] == "Use [masked]"
        await user.press("y r K")
        assert KEY in user.app.clipboard
        await user.run("export")
        await user.press("enter escape")
        assert user.app.page.dialog is None and not list(tmp_path.glob("*.thoughtdag.json"))


async def test_automatic_backups_run_behind_and_on_leaving(start, plan, paths, tmp_path, monkeypatch):
    monkeypatch.setattr(daily_copies, "EVERY_SECONDS", 0.1)
    folder = tmp_path / "kept"
    async with start(plan, "c") as user:
        await user.run("backup_folder")
        await user.type("kept")
        await user.press("enter")
        assert load_settings(paths).backups.folder == str(folder)
        (file,) = folder.iterdir()
        await user.press("x")
        await user.until(lambda: '"archived": true' in file.read_text())
        async with user.app.backups.running:
            shutil.rmtree(folder)
        await user.until("saved, but not backed up")
    monkeypatch.setattr(daily_copies, "EVERY_SECONDS", 999)
    folder.mkdir()
    async with start(plan, "c") as user:
        await user.press("u")
    assert '"archived"' not in file.read_text()
    async with start(plan) as user:
        await user.run("backup_folder")
        await user.press("ctrl+u enter")
        assert "are off" in user.message and load_settings(paths).backups.folder == ""


async def test_backing_up_everything(start, plan, scratch_home):
    async with start(plan) as user:
        await user.run("back up everything")
        assert "unmasked" in user.screen
        await user.press("enter")
        (file,) = scratch_home.glob(".local/share/thoughtdag/backups/*.zip")
        assert is_backup(file) and file.name in user.message
        await user.run("restore a backup")
        assert "thoughtdag restore FILE" in user.screen
        await user.press("escape")


async def test_restoring_from_the_welcome_screen(start, backup, store):
    async with start(None) as user:
        await user.press("G enter")
        await user.paste(str(backup))
        await user.press("enter")
        assert "From afar" in user.screen and user.app.palette.name == "light"
        await user.press("x")
        assert "Done" in user.message
    assert [entry.name for entry in user.app.services.store.canvases()] == ["From afar"]


async def test_a_restore_that_is_refused_leaves_the_workspace_working(start, backup, paths):
    save_setting(paths, "view", "tree")
    async with start(None) as user:
        with closing(Store(paths)):
            await user.press("G enter")
            await user.paste(str(backup))
            await user.press("enter")
            assert "set aside" in user.screen
            await user.press("enter")
        assert "another process" in user.message
        await user.press("g enter")
        assert len(user.canvas.nodes) > 2


async def test_keys_typed_ahead_of_a_quick_import_are_kept(start, tmp_path, monkeypatch):
    monkeypatch.setattr("thoughtdag.tui.flows.waits.GRACE_SECONDS", 20)  # however slow the machine
    monkeypatch.chdir(tmp_path)
    async with start() as user:
        await user.run("Export this canvas")
        await user.press("enter ctrl+u c . j s o n enter")
        await user.run("Import a canvas")
        await user.press("c . j s o n enter A w h y")
        assert user.app.page.composer.field.text == "why"
