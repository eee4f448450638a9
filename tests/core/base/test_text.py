from hypothesis import given
from hypothesis import strategies as st

from thoughtdag.core.base.text import count, excerpt, one_line, storable, visible


def test_controls_and_direction_marks_become_symbols_one_for_one():
    assert visible("\x1b[2J\r\x7f\x9b\u202e\ud800\t\né") == "␛[2J␍␡���\t\né"


def test_only_lone_surrogates_are_not_storable():
    assert storable("\x1b😀\ud83d") == "\x1b😀�"


@given(st.text("ab \n\t", max_size=30), st.integers(1, 8))
def test_one_line_folds_and_then_cuts(text, limit):
    folded = " ".join(text.split())
    assert one_line(text, limit) == folded[:limit] + "…" * (len(folded) > limit)


def test_words_for_messages():
    assert excerpt(ValueError("a\n\x1b long"), 4) == "a ␛ …"
    assert [count(1, "turn"), count(1200, "turn")] == ["1 turn", "1,200 turns"]
