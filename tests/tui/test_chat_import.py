import threading

import pytest

from tests.chats import chatgpt, claude, export
from tests.tui.user import key_event
from thoughtdag.importers.chats import importer, sources
from thoughtdag.importers.chats.importer import import_chats


@pytest.fixture
def path(tmp_path):
    trip = chatgpt("q1 a1 q2 a2", "q1 a1 q3 a3", leaf="a2")
    return export(tmp_path, trip, claude("q1 a1"), claude("q1 a1", id="c3", title="[b]Bread rolls\x1b[2J"))


async def pick(user, path):
    await user.run("Import a canvas")
    await user.paste(str(path))
    await user.press("enter")
    await user.until("to narrow")


def names(store):
    return [entry.name[:8] for entry in store.canvases()]


async def test_one_is_found_by_typing_and_opens_at_its_live_leaf(start, store, path):
    async with start(None, size=(80, 24)) as user:
        await pick(user, path)
        assert "[b]Bread rolls␛[2J" in user.screen
        await user.type("tri")
        await user.press("enter")
        await user.until("1 imported")
        assert (names(store), user.state.cursor) == (["Trip"], "q2")
        await pick(user, path)
        assert "imported" in user.row("[ ] Trip")
        assert "imported" not in user.row("[ ] Bread")


async def test_ticks_outlast_narrowing(start, store, path):
    async with start(None) as user:
        await pick(user, path)
        await user.press("t r i p tab ctrl+u r o l l s ctrl+a ctrl+u")
        assert user.screen.count("[x]") == 2
        await user.press("enter")
        await user.until("2 imported")
        assert names(store) == ["Trip", "[b]Bread"]


async def test_the_open_canvas_grows_and_undo_takes_it_back(start, tmp_path):
    async with start(None) as user:
        for messages, said in (("q1 a1", "1 imported"), ("q1 a1 q2 a2 q3 a3", "1 with new turns")):
            await pick(user, export(tmp_path, chatgpt(messages)))
            await user.press("enter")
            await user.until(said)
        assert user.state.cursor == "q3"
        await user.press("u")
        assert list(user.canvas.nodes) == ["q1"]


async def test_stopping_keeps_what_is_whole(start, store, path, monkeypatch):
    monkeypatch.setattr(sources, "PIECE", 50)
    monkeypatch.setattr(importer, "_BATCH_BYTES", 1)
    go_on = threading.Event()

    def slowly(*arguments, **options):
        for outcome in import_chats(*arguments, **options):
            yield outcome
            go_on.wait(20)

    monkeypatch.setattr(importer, "import_chats", slowly)
    async with start(None) as user:
        await pick(user, path)
        for key in ("ctrl+a", "enter"):
            await user.app.on_event(key_event(key))
        await user.until(lambda: "Importing 3" in user.screen and store.canvases())
        await user.app.on_event(key_event("escape"))
        await user.until(lambda: user.app.page.dialog is None)
        go_on.set()
        await user.until("Stopped after")
        assert names(store) in (["Trip"], ["Trip", "Bread"])
        assert f"after {len(names(store))} of 3" in user.message


async def test_a_truncated_file_is_a_message(start, store, path):
    path.write_bytes(path.read_bytes()[:-20])
    async with start(None) as user:
        await user.run("Import a canvas")
        await user.paste(str(path))
        await user.press("enter")
        await user.until(lambda: "cut short" in user.message)
        assert not store.canvases()
