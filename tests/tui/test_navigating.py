from benchmarks.graphs import chain
from thoughtdag.core.graph.canvas import Change
from thoughtdag.core.graph.model import Attachment, Node, Version
from thoughtdag.core.store.records import NewCanvas

HOSTILE = "[/] [b + \x1b[31m\x9b2J\x1b]0;x\x07 \u202e <i>&#27;</i>"


async def test_the_cursor_lights_its_context(start):
    async with start() as user:
        await user.press("j j j j j")
        assert user.state.cursor == "right"
        assert [user.lane(text)[2] for text in ("We keep 14", "Forget that", "So which disk")] == [
            "●",
            "○",
            "○",
        ]
        await user.press("h h l")
        assert user.state.cursor == "measured"


async def test_the_tree_folds_and_a_search_unfolds_it(start):
    async with start(node="measured") as user:
        await user.press("v z")
        assert "▸ 4 more" in user.screen
        assert "Forget that" not in user.graph
        await user.type("/50 gb = ")
        await user.press("enter")
        assert user.state.cursor == "spread"
        assert "Forget that" in user.graph
        await user.type("/how much room")
        await user.press("enter n")
        assert user.state.cursor == "right"


async def test_a_narrow_terminal_shows_one_pane_at_a_time(start):
    async with start(node="order", size=(80, 24)) as user:
        assert "Lanes" in user.screen
        assert "Receipt" not in user.screen
        await user.press("tab")
        assert "Lanes" not in user.screen
        assert "Order the 1 TB disk." in user.screen
        await user.press("l l l")
        assert "was not generated here" in user.screen
        await user.pilot.resize_terminal(140, 30)
        await user.settle()
        assert "Lanes" in user.screen


async def test_every_size_draws(start):
    async with start(node="order") as user:
        for size in ((20, 6), (3, 3), (250, 70)):
            await user.pilot.resize_terminal(*size)
            await user.press("i w escape ? G escape / x escape escape a escape")
        assert "So which disk do we order?" in user.screen


async def test_clicks(start):
    async with start() as user:
        await user.pilot.click(offset=(20, 4))
        assert user.state.cursor == "plan"
        await user.pilot.click(offset=(user.screen.splitlines()[1].index("Context") + 1, 1))
        await user.until("Conversation")


async def test_a_very_long_chain(start, store):
    (entry,) = store.add([NewCanvas("Long", chain(5000))])
    async with start(entry) as user:
        await user.press("G i G")
        assert "◉" in user.screen.splitlines()[-4][60:]
        await user.press("escape v g z")
        assert "▸ 4,999 more" in user.screen


async def test_a_long_answer_scrolls_to_its_end(start, store):
    answer = "".join(f"Paragraph {n}.\n\n```python\nx = {n}\n```\n\n" for n in range(5000)) + "The end."
    (entry,) = store.add([NewCanvas("Long", Change("").put(Node("n", (Version("Q", answer),))))])
    async with start(entry) as user:
        await user.press("tab G")
        assert "The end." in user.screen
        await user.press("ctrl+u")
        assert "The end." not in user.screen
        assert "Paragraph 499" in user.screen


async def test_markup_and_escape_codes_show_literally(start, store):
    version = Version(
        HOSTILE, f"{HOSTILE}\n\n<http://a/%1B%E2%80%AE>", HOSTILE, model=HOSTILE, notice=HOSTILE
    )
    attachment = Attachment("a", HOSTILE, "text/plain")
    node = Node(
        "n", (version, version), role=HOSTILE, branch=HOSTILE, passage=HOSTILE, attachments=(attachment,)
    )
    (entry,) = store.add([NewCanvas(HOSTILE, Change("").put(node))])
    async with start(entry) as user:
        assert "[/] [b + ␛[31m�2J␛]0;x␇ � <i>&#27;</i>" in user.row("<i>")
        for keys in ("i", "p", "e", "E", "t", "b", "d", "m", "w", "C", "/ x", "x", "u", "a"):
            await user.press(keys)
            if keys == "a":
                await user.paste(HOSTILE)
            assert "[/]" in user.screen
            assert not set(user.screen) & set("\x1b\x9b\x07\u202e"), keys
            await user.press("escape")
