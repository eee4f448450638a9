import pytest

from tests.fake_model import Fail, FakeModel
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.base.files import write_text
from thoughtdag.core.models.connections import Connections
from thoughtdag.core.store.settings import load_settings
from thoughtdag.tui.commands.catalogue import GROUPS
from thoughtdag.tui.keys.keymap import Keymap


async def test_the_first_start_offers_the_ways_in(start):
    async with start(None) as user:
        assert all(way in user.screen for way in ("example", "new canvas", "Import", "Connect a model"))
        await user.press("enter G")
        assert "an example, not from a model" in user.screen


async def test_canvases_are_renamed_deleted_and_restored(start, store):
    async with start() as user:
        await user.run("rename")
        await user.press("ctrl+u D i s k enter")
        await user.run("delete this canvas")
        assert "Try the example" in user.screen
        assert not store.canvases()
        await user.type("Cdisk")
        await user.press("enter")
        assert " Disk   9 nodes" in user.screen


async def test_a_bad_file_is_refused_and_a_good_one_imported(start, store, scratch_home):
    (scratch_home / "bad.json").write_text("{")
    (scratch_home / "good.json").write_text('{"nodes": [{"id": "a", "data": {"question": "Brought in"}}]}')
    async with start(None) as user:
        await user.press("j j enter ~ / b tab enter")
        assert "not valid JSON" in user.message
        assert not store.canvases()
        await user.press("enter ~ / g tab enter")
        assert "Brought in" in user.screen


async def test_connecting_calls_nothing_until_it_is_picked(start, paths):
    with FakeModel() as fake:
        async with start(node="plan") as user:
            await user.press("a h i enter G k enter")
            await user.paste(fake.url)
            await user.press("enter j enter")
            await user.paste("sk-secret-1234567890")
            assert "sk-secret" not in user.screen
            assert not fake.paths

            await user.press("enter")
            await user.press("enter")
            await user.press("4 k enter")
            assert "Connected" in user.message
            assert "of 4,000" in user.row("sends ≈")
            assert len(fake.requests) == 1
            assert Connections(paths).default.name == "fake"

            await user.press("enter")
            await user.answers()
            assert fake.requests[1]["messages"][-1]["content"] == "hi"
            assert fake.headers[1]["authorization"] == "Bearer sk-secret-1234567890"
            await user.press("escape ] ] ]")
            assert "SHA-256" in user.screen


async def test_a_model_that_fails_its_test_is_not_connected(start, paths):
    with FakeModel() as fake:
        fake.script.append(Fail(401, "Wrong key"))
        async with start() as user:
            await user.press("M G k enter")
            await user.paste(fake.url)
            await user.press("enter enter")
            await user.press("enter")
            assert "Wrong key" in user.message
            assert Connections(paths).default is None


async def test_a_theme_is_applied_and_saved(start, paths):
    async with start() as user:
        await user.run("theme")
        await user.press("l i g h t enter")
        assert user.app.screen.styles.background.hex == "#FAFAFA"
        assert load_settings(paths).theme == "light"


async def test_rebound_keys_work_and_are_shown(start, paths):
    write_text(paths.config / "config.toml", '[keys]\narchive = ["f2", "a"]\nask = "Ctrl+A"\n')
    async with start(node="plan") as user:
        assert "ctrl+a ask" in user.screen
        await user.press("x")
        assert not user.state.node.archived
        await user.press("a")
        assert user.state.node.archived


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"fly": "f"}, "no command"),
        ({"ask": "hyper+a"}, "no key"),
        ({"ask": "abc"}, "no key"),
        ({"ask": "z", "archive": "z"}, "both ask and archive"),
        ({"send": "s"}, "needed for typing"),
    ],
)
def test_a_bad_binding_names_its_cause(keys, cause):
    with pytest.raises(Problem, match=cause):
        Keymap(GROUPS, keys)


def test_no_default_key_or_id_is_taken_twice():
    commands = [command for group in GROUPS for command in group]
    keys = [(command.scope, key) for command in commands for key in command.keys]
    assert len(keys) == len(set(keys))
    assert len(commands) == len({command.id for command in commands})


@pytest.mark.parametrize("canvas", ["example", "Empty"])
async def test_every_command_runs_or_says_why_not(start, canvas):
    async with start(canvas) as user:
        ends = ("quit", "quit_anywhere", "suspend", "delete_canvas", "example", "atlas_page", "memory_page")
        for command in user.app.keymap.within(["graph", "inspector", "checklist", "canvas", "page"]):
            if command.id not in ends and "outside" not in command.id:
                user.app.perform(command)
                await user.press("escape escape")
                assert user.app.page.dialog is None, command.id
