from hypothesis import given
from hypothesis import strategies as st

from thoughtdag.core.base.paths import Paths
from thoughtdag.themes.palette import load_palette
from thoughtdag.tui.widgets.blocks import markdown
from thoughtdag.tui.widgets.cells import fit
from thoughtdag.tui.widgets.document import render_block
from thoughtdag.tui.widgets.passage import Passage

TEXT = st.text(st.sampled_from("ab 。用\n\t\x1b\u202e*`#>-|[]<&;1."), max_size=80)


def palette():
    return load_palette(Paths.find(), "dark")


def rendered(text, width=40, marks=()):
    return [line for block in markdown(text, marks) for line in render_block(block, width, palette())]


@given(TEXT, TEXT, st.integers(0, 40))
def test_a_line_is_exactly_as_wide_as_asked(left, right, width):
    style = palette().text
    strip = fit([(left, style)], [(right, style)], width)
    assert sum(segment.cell_length for segment in strip) == width


@given(TEXT, st.integers(1, 40))
def test_markdown_never_lets_a_control_character_through(text, width):
    assert not set("".join(line.text for line in rendered(text, width, (text[:3],)))) & set("\x1b\u202e\n\t")


def test_a_highlight_is_found_across_markup_and_wrapping():
    lines = rendered("Keep **this part** of it, not that.", 12, ("**this part** of",))
    lit = [segment.text for line in lines for segment in line if segment.style.bgcolor]
    assert " ".join(lit).split() == ["this", "part", "of"]


def test_a_passage_moves_by_sentence_and_by_word():
    passage = Passage(["1. Use v1.2 now. It is safe!\n先测试。再发布。"])
    assert passage.value == "1. Use v1.2 now."
    passage.move_end(1, by_word=False)
    passage.move_start(1)
    passage.move_start(1)
    passage.move_end(-1, by_word=True)
    assert passage.value == "Use v1.2 now. It is safe"
    passage.select(1)
    assert passage.value == "先测试。"
