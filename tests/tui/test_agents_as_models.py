from tests.stand_ins import ANSWER


async def test_the_first_page_offers_an_installed_agent(start, stand_ins):
    stand_ins.install("codex")
    async with start(None) as user:
        await user.until("your Codex, or any other")


async def test_an_agent_is_connected_from_the_menu_and_answers(start, stand_ins):
    stand_ins.install("claude-code")
    async with start("c") as user:
        await user.leave_composer()
        await user.press("M")
        assert "installed" in user.row("Claude Code")
        assert "Codex" not in user.screen
        await user.press("enter")
        assert "billing line" in user.screen
        assert not (stand_ins.folder / "run.json").exists()
        await user.press("enter")
        await user.until("sonnet")
        await user.press("enter")
        await user.until("Connected.")
        await user.ask("How large?")
        assert user.state.node.version.answer == ANSWER
        for key in ("p", '"'):
            await user.press(key)
            assert "Claude Code adds" in user.screen
            await user.press("escape")
