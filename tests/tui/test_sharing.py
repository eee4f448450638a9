"""The page and the link, from the export and import dialogs."""

import pytest

from tests.graphs import content
from thoughtdag.core.store.records import NewCanvas

KEY = "sk-proj-" + "Zq7Lm2Xw9Rt4" * 3


@pytest.fixture
def plan(store):
    return store.add([NewCanvas("Plan", content("a>b>c", a={"answer": f"Use {KEY}"}))])[0]


async def test_a_page_says_what_it_holds_before_it_is_written(start, plan, tmp_path):
    async with start(plan, "c") as user:
        await user.run("export")
        await user.press("down down down down enter m")
        assert "The page holds 3 nodes" in user.screen
        await user.press("enter")
    assert "Use [masked]" in (tmp_path / "plan.html").read_text()


async def test_a_link_is_copied_and_pasted_back(start, plan):
    async with start(plan, "c") as user:
        await user.run("export")
        await user.press("down down down down down enter m")
        assert "The link holds 3 nodes" in user.screen
        await user.press("y")
        link = user.app.clipboard
        await user.run("Import a canvas")
        await user.paste(link[:-20])
        await user.press("enter")
        await user.until(lambda: "cut short" in user.screen)
        await user.run("Import a canvas")
        await user.paste(link)
        await user.press("enter")
        await user.until(lambda: user.state.workspace.id != plan.id)
        assert user.canvas.nodes["a"].answer == "Use [masked]"
