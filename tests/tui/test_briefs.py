import pytest

from tests.importers.agents.indexed import put
from tests.importers.agents.working_day import RULE, working_day
from tests.tui.atlas_logs import three_sessions, visit
from thoughtdag.services.tools.history import answer


@pytest.fixture
def shop(tmp_path):
    working_day(shop := put(tmp_path / "shop/.git/HEAD", "").parent.parent)
    return shop


async def test_switches_and_edits_hold_for_the_note_and_for_agents(start, shop):
    async with start(size=(80, 24)) as user:
        await visit(user)
        await user.press("B j e ! enter j space j space u")
        assert "[ ]" in user.row("abc1234") and "[x]" in user.row("cart.py")
        await user.press("o")
        for text in (user.state.node.question, answer("brief", {"session": "day"}, str(shop))):
            assert f"{RULE}! (edited by the user)" in text and "cart.py" in text and "abc1234" not in text


async def test_a_line_opens_its_turn_whose_path_has_a_brief_too(start, shop):
    async with start(size=(80, 24)) as user:
        await visit(user)
        await user.press("B j enter")
        assert user.state.node.question == RULE
        await user.press("B")
        assert "abc1234" in user.screen and "$ pytest" not in user.screen


async def test_rules_are_appended_after_the_diff_and_taken_back(start, shop):
    async with start(size=(80, 24)) as user:
        await visit(user)
        await user.press("B j R enter")
        assert RULE in user.row("+- ") and not (shop / "CLAUDE.md").exists()
        await user.press("y")
        assert (shop / "CLAUDE.md").read_text() == f"- {RULE}\n"
        await user.press("u")
        assert not (shop / "CLAUDE.md").exists()


async def test_projects_are_joined_and_parted_again(start):
    three_sessions()
    async with start() as user:
        await visit(user)
        await user.press("A J enter")
        assert [each.name for each in user.app.page.listed] == ["All projects", "blog"]
        await user.press("J enter")
        assert [each.name for each in user.app.page.listed] == ["All projects", "shop", "blog"]
