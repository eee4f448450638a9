from hypothesis import given
from hypothesis import strategies as st

from thoughtdag.core.history.index import fold
from thoughtdag.core.history.records import marks, marks_of_text


@given(st.text("aZ \t\r\n\x0b\x1c\x00") | st.text(st.characters(max_codepoint=127)) | st.text())
def test_ascii_is_folded_as_any_other_text(text):
    assert fold(text) == " ".join(text.replace("\0", " ").casefold().split()).encode()


@given(st.lists(st.sampled_from("aé \t\r\n\ud800")).map("".join), st.integers(1, 5))
def test_a_text_is_marked_as_its_first_lines_are(text, most):
    lines = text.split("\n")[:most]
    assert marks_of_text(text, most) == b"".join(marks([line]) for line in lines)
    assert len(marks(lines)) == 4 * len(lines)


def test_marks_ignore_indentation_and_line_ends():
    assert marks(["\t  a = 1\r", ""]) == marks(["a = 1", "  "])
    assert marks([]) == b""
