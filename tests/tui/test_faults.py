"""A fault of ours, or a store that takes no writes, while the workspace is open."""

import asyncio
import threading
from pathlib import Path

import pytest

from tests.long_talk import long_talk
from thoughtdag.core.base.sqlite_failures import Unwritable
from thoughtdag.core.store.records import NewCanvas
from thoughtdag.core.store.workspace import Workspace
from thoughtdag.tui.atlas.page import AtlasPage
from thoughtdag.tui.canvas.graph import GraphView
from thoughtdag.tui.canvas.page import CanvasPage
from thoughtdag.tui.page import Page

SECRET = "sk-" + "confidential"


def fail(*_):
    raise ZeroDivisionError(SECRET)


async def fail_later(*_):
    fail()


FAULTS = {
    "command": lambda app, patch: app.perform(app.keymap["undo"]._replace(run=fail_later)),
    "timer": lambda app, patch: app.page.set_interval(0.01, fail),
    "handler": lambda app, patch: app.page.call_later(fail),
    "worker": lambda app, patch: app.run_worker(fail_later()),
    "poll": lambda app, patch: patch(CanvasPage, "check_files", fail_later),
    "painting": lambda app, patch: (patch(GraphView, "paint", fail), app.page.graph.notify_style_update()),
    "hints": lambda app, patch: (patch(CanvasPage, "hinted", fail), app.page.footer.repaint()),
    "composing a page": lambda app, patch: (patch(AtlasPage, "compose", fail), go_to_atlas(app)),
    "mounting a page": lambda app, patch: (patch(AtlasPage, "on_mount", fail), go_to_atlas(app)),
}


def go_to_atlas(app):
    app.perform(app.keymap["atlas_page"])


@pytest.fixture
def said(monkeypatch):
    messages, say = [], Page.say
    monkeypatch.setattr(
        Page, "say", lambda page, *how, **more: (messages.append(how[0]), say(page, *how, **more))
    )
    return messages


@pytest.mark.parametrize("where", FAULTS)
async def test_a_fault_is_told_once_and_the_workspace_goes_on(start, paths, monkeypatch, said, where):
    async with start(size=(80, 24)) as user:
        user.app.survive_faults()
        FAULTS[where](user.app, monkeypatch.setattr)
        await user.until("unexpected ZeroDivisionError")
        await user.still()
        told = len(said)
        await asyncio.sleep(0.6 if where == "poll" else 0.1)
        await user.press("a")
        await user.type("Still here")
        await user.until("Still here")
        assert len(said) == told
    log = (paths.data / "last-error.log").read_text()
    assert "in fail" in log and SECRET not in log + "".join(said)


@pytest.mark.parametrize("where", ["command", "timer", "handler", "worker", "painting"])
async def test_a_fault_fails_a_test(start, monkeypatch, where):
    with pytest.raises(Exception, match=SECRET):
        async with start() as user:
            FAULTS[where](user.app, monkeypatch.setattr)
            user.app.page.graph.refresh()
            await user.until(lambda: user.app._exception)


@pytest.fixture
def disk(store):
    """`disk(False)` refuses every write, as a read-only one does."""
    return lambda writable: store.database._connections()[1].execute(f"PRAGMA query_only = {not writable}")


async def test_a_question_and_an_edit_stay_on_screen_until_there_is_room(start, store, model, disk, said):
    async with start("c", size=(80, 24)) as user:
        await user.press("O x enter")
        disk(False)
        await user.press("e y z enter")
        assert "xyz" in user.screen and "Cannot save" in user.screen
        await user.press("f2")
        assert user.app.clipboard == "xyz"
        await user.press("escape a w h y enter")
        assert "why" in user.screen and "f2 copies" in user.message and not model.paths
        said.clear()
        await asyncio.sleep(1.1)
        assert not said
        disk(True)
        await user.until("Saving works again")
        assert store.recall(user.state.workspace.id, "draft", dict, {})["question"] == "why"
        await user.press("escape e enter")
        assert user.state.node.question == "xyz"


async def test_an_answer_is_held_and_saved_later_even_from_another_canvas(start, store, model, disk):
    other = store.create("other")
    model.hold()
    async with start("c", size=(80, 24)) as user:
        await user.press("a q enter")
        await user.until("I")
        await user.until(lambda: model.requests)
        disk(False)
        model.release()
        await user.answers()
        assert "I read 1 messages." in user.screen and "Not saved yet" in user.screen
        await user.press("escape y a")
        assert user.app.clipboard == "I read 1 messages."
        workspace = user.state.workspace
        with pytest.raises(Unwritable):
            workspace.undo()
        await user.app.open(other)
        disk(True)
        await user.until(lambda: not workspace.held)
    (node,) = Workspace(store, store.find("c")).canvas.nodes.values()
    assert (node.answer, node.version.status, node.version.notice) == ("I read 1 messages.", "done", "")
    assert node.version.receipt and store.database.query("SELECT job FROM usage") == [("ask",)]


async def test_canvases_and_folders_are_listed_off_the_event_loop(start, store, tmp_path, monkeypatch):
    threads = {"canvases": set(), "iterdir": set()}

    def watch(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(
            owner, name, lambda *given: threads[name].add(threading.get_ident()) or real(*given)
        )

    monkeypatch.chdir(tmp_path)
    async with start() as user:
        watch(store, "canvases")
        await user.press("3 1 ctrl+n escape")
        await user.run("Delete this canvas")
        await user.run("Import a canvas")
        watch(Path, "iterdir")
        await user.press("tab escape")
        assert all(used and threading.get_ident() not in used for used in threads.values())


async def test_a_distillate_that_cannot_be_saved_stays_until_there_is_room(start, store, model, disk):
    model.reply = "- A pool of 32."
    model.hold()
    async with start(store.add([NewCanvas("Checkout", long_talk())])[0], "t10") as user:
        await user.press("c enter enter")
        await user.until(lambda: model.requests)
        disk(False)
        model.release()
        await user.answers()
        assert "A pool of 32." in user.screen and "Not saved" in user.screen
        disk(True)
        await user.press("e enter")
        assert user.app.page.review.distillate(user.app.page.run).text == "- A pool of 32."
        assert not user.state.unsaved
