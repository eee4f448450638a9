import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console
from rich.style import Style
from rich.text import Text

import thoughtdag
from thoughtdag.core.base.glyphs import in_ascii
from thoughtdag.tui.terminal.driver import shortened


def test_every_symbol_of_the_screens_has_a_plain_twin():
    root = Path(thoughtdag.__file__).parent
    files = [*(root / "tui").rglob("*.py"), *(root / "cli").rglob("*.py"), root / "core/layout/drawing.py"]
    strings = "".join(re.findall(r'(?<!r)"[^"\n]*"', "\n".join(each.read_text() for each in files)))
    symbols = {each for each in strings if not each.isascii() and each < "\u2e80"}
    assert len(symbols) > 40
    assert {each for each in symbols if not in_ascii(each, "utf-8").isascii()} == set()


def test_letters_stay_where_the_locale_has_them_and_keep_their_width():
    assert in_ascii("│ café 世界", "utf-8") == "| café 世界"
    assert in_ascii("│ café 世界", "latin-1") == "| café ????"


def test_the_command_line_in_ascii(capsys, monkeypatch):
    from thoughtdag.cli import output

    monkeypatch.setenv("TDAG_ASCII", "1")
    output.write_lines("● ≈3")
    output.write_json("●")
    assert capsys.readouterr().out == '* ~3\n"●"\n'


@pytest.mark.parametrize(("name", "value", "colours"), [("NO_COLOR", "1", 0), ("TERM", "xterm", 16)])
async def test_few_colours_or_none(start, monkeypatch, name, value, colours):
    monkeypatch.delenv("COLORTERM", raising=False)
    monkeypatch.setenv(name, value)
    async with start(node="order") as user:
        await user.press("a W h y")
        styles = [each.style for strip in user.app.screen._compositor.render_strips() for each in strip]
    used = [each for style in styles if style for each in (style.color, style.bgcolor) if each]
    assert all(each.is_default or each.number in range(colours) for each in used)
    assert any(style and style.reverse for style in styles)


STYLES = [
    "none",
    "bold red",
    "#102030 on #405060",
    "#a0a0a0 on #405060",
    "dim color(9)",
    "reverse",
    "u on blue",
]


@given(st.lists(st.tuples(st.sampled_from(STYLES), st.sampled_from([" ", "a", "世 b", "[0m"])), max_size=12))
def test_shortening_the_output_keeps_the_picture(pieces):
    def picture(data):
        text = Text.from_ansi(f"{data}end")
        styles = [text.get_style_at_offset(Console(), offset) for offset in range(len(text))]
        return [
            (
                letter,
                [style.bold, style.dim, style.reverse, style.underline],
                [
                    (colour and not colour.is_default and colour.get_ansi_codes()) or None
                    for colour in (
                        style.color if letter != " " or style.reverse or style.underline else None,
                        style.bgcolor,
                    )
                ],
            )
            for letter, style in zip(text.plain, styles, strict=True)
        ]

    data = "".join(Style.parse(style).render(text) for style, text in pieces)
    assert picture(shortened(data)) == picture(data)


def test_a_style_is_stated_once():
    grey, red = Style.parse("#808080 on #101010"), Style.parse("#ff0000 on #101010")
    data = grey.render("a") + red.render(" ") + grey.render("b") + "\x1b[2;1H" + red.render("c")
    assert shortened(data) == "\x1b[38;2;128;128;128;48;2;16;16;16ma b\x1b[2;1H\x1b[38;2;255;0;0mc\x1b[0m"
