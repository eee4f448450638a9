import random

import pytest
from textual.app import App

from tests.tui.user import key_event
from thoughtdag.core.base.errors import Problem
from thoughtdag.tui.keys.inputs import Burst, Escaped
from thoughtdag.tui.widgets.field import Field

LOG = "".join(f"line {number}\r\x0c\n" for number in range(40))
HUGE = "Some prose. " * 42_000


@pytest.fixture
def folding():
    class Alone(App):
        def compose(self):
            self.field = Field(folding=True)
            yield self.field

    return Alone()


def shown(field):
    return "\n".join(field.get_line(row).plain for row in range(field.document.line_count))


async def test_readlines_keys(start):
    async with start() as user:
        await user.press("O")
        field = user.app.page.dialog.field
        for keys, text in [
            ("ctrl+w", "one\nsee a/b.py "),
            ("ctrl+w ctrl+w ctrl+w ctrl+y ctrl+y", "one\nsee a/b.py nowsee a/b.py now"),
            ("alt+backspace alt+backspace", "one\nsee a/b."),
            ("ctrl+a alt+d ctrl+e ctrl+y", "one\n a/b.py nowsee"),
            ("alt+b ctrl+b ctrl+k", "one\nsee a/b.py"),
            ("alt+left ctrl+left ctrl+u", "one\npy now"),
            ("ctrl+u ctrl+u ctrl+y", "one\nsee a/b.py now"),
            ("ctrl+a alt+f ctrl+f ctrl+d ctrl+h", "one\nsee/b.py now"),
            ("ctrl+u ctrl+z", "one\nsee a/b.py now"),
        ]:
            field.fill("one\nsee a/b.py now")
            await user.press(keys)
            assert field.value == text, keys


async def test_a_burst_over_several_reads_is_one_paste(start):
    async with start() as user:
        await user.press("A")
        await user._send([Burst("@one\r"), Burst("\ttwo\r"), Burst("", last=True)])
        assert user.app.page.composer.field.value == "@one\n\ttwo\n"
        assert user.state.draft.pasted


async def test_escape_with_a_key_is_two_keys_only_where_letters_are_commands(start):
    async with start() as user:
        await user._send([key_event("?"), Escaped(key_event("A")), Escaped(key_event("x"))])
        assert user.state.composing
        assert not user.app.page.dialog
        await user._send([key_event("ctrl+p"), Escaped(key_event("x"))])
        assert user.app.page.dialog


async def test_a_large_paste_is_one_token(folding):
    async with folding.run_test() as pilot:
        field = folding.field
        field.paste("See ")
        field.paste(LOG)
        assert shown(field) == "See [pasted 40 lines]"
        await pilot.press("left", "<", "right", ">")
        assert field.pieces == ["See <", LOG, ">"]
        assert field.pieces[1] is field.pieces[1]
        await pilot.press("left", "backspace")
        assert field.value == "See <>"
        await pilot.press("ctrl+z", "ctrl+w", "ctrl+e", "ctrl+y")
        assert shown(field) == "See ><[pasted 40 lines]"
        field.paste(LOG)
        assert "line 39" in shown(field)
        assert field.value == f"See ><{LOG}"


async def test_a_token_cannot_be_forged(folding):
    async with folding.run_test():
        field = folding.field
        field.paste(LOG)
        field.paste(shown(field) + field.text)
        assert field.value.count("line 39") == 1


async def test_a_huge_draft_is_folded_between_its_first_and_last_lines(folding):
    async with folding.run_test():
        field = folding.field
        field.fill(LOG)
        assert "pasted" not in shown(field)
        for put in (field.change_to, field.fill):
            put(text := f"Read:\n{HUGE}\nWhy?")
            assert shown(field) == "Read:\n[pasted 504,000 characters]\nWhy?"
            assert field.value == text
        field.paste(HUGE)
        with pytest.raises(Problem, match="too long to unfold"):
            field.paste(HUGE)


async def test_no_keys_damage_a_fold(folding):
    chance = random.Random(1)
    actions = [
        f"cursor_{way}({select})" for way in ("left", "right", "up", "down") for select in (True, False)
    ]
    actions += [
        "cursor_word_left",
        "cursor_word_right",
        "delete_left",
        "delete_right",
        "yank",
        "undo",
        "redo",
    ]
    actions += ["kill_to_start", "kill_to_end", "kill_to_space", "kill_word_left", "kill_word_right", "cut"]
    async with folding.run_test(size=(14, 10)):
        field = folding.field
        for step in range(1500):
            if chance.random() < 0.25:
                field.insert(chance.choice([LOG, "x", " ", "\n"]))
            else:
                await field.run_action(chance.choice(actions))
            assert set(field.value.replace(LOG, "")) <= set("x \n"), step
            assert shown(field).count("[pasted 40 lines]") == field.value.count(LOG)


async def test_the_first_and_last_rows_are_wrapped_ones(folding):
    async with folding.run_test(size=(30, 10)) as pilot:
        field = folding.field
        field.fill("word " * 8)
        assert (field.on_first_row, field.on_last_row) == (False, True)
        await pilot.press("up")
        assert (field.on_first_row, field.on_last_row) == (True, False)
