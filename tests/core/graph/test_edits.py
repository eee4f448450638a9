import pytest

from tests.graphs import build, edited, sent
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.graph import edits, wiring


def texts(canvas, id):
    return [(version.question, version.answer, version.origin) for version in canvas.nodes[id].versions]


def test_what_a_model_wrote_survives_any_number_of_edits():
    canvas = edited(build("a"), edits.rewrite, "a", answer="mine")
    canvas = edited(edited(canvas, edits.rewrite, "a", answer="better"), edits.rewrite, "a", question="why?")
    assert texts(canvas, "a") == [("a?", "a.", "model"), ("why?", "better", "user")]
    assert canvas.nodes["a"].version.reworded
    assert edited(canvas, edits.show_version, "a", 1).nodes["a"].answer == "a."


def test_an_edited_answer_is_fresh_and_keeps_the_highlights_that_it_still_holds():
    canvas = build("a>b", b={"answer": "one two", "highlights": ("one", "two")})
    canvas = edited(edited(canvas, edits.rewrite, "a", answer="other"), edits.rewrite, "b", answer="two")
    assert (canvas.stale, canvas.nodes["b"].version.highlights) == (set(), ("two",))


def test_a_note_is_edited_in_place():
    assert texts(edited(build("note"), edits.rewrite, "note", "new"), "note") == [("new", "", "model")]


def test_a_sibling_gets_the_same_request():
    canvas = build("a>b>c s~b x!>b", b={"role": "poet", "passage": "a", "files": {"f": "text"}})
    change = edits.add_sibling(canvas, "b")
    assert sent(canvas.apply(change), change.subject) == sent(canvas, "b")


def test_a_branch_ends_where_another_joins_it():
    canvas = build("r>a>b>d a>c>d note>d d>m r>x>m b~y")
    assert sorted(edits.branch_from(canvas, "a")) == ["a", "b", "c", "d"]


def test_a_lone_surrogate_is_replaced():
    canvas = edited(build("a"), edits.rewrite, "a", "q\ud800", "a\udfff")
    assert texts(canvas, "a")[-1] == ("q\ufffd", "a\ufffd", "user")


@pytest.mark.parametrize(
    ("edit", "arguments", "message"),
    [
        (edits.rewrite, ("a", " "), "question is empty"),
        (edits.rewrite, ("note", None, "x"), "is a note"),
        (edits.rewrite, ("busy", "x"), "still being answered"),
        (edits.add_note, ("\n",), "note is empty"),
        (edits.add_turn, ("q", ["frame"]), "is a frame"),
        (edits.show_version, ("a", 0), "no version 0"),
        (edits.highlight, ("a", "absent"), "does not hold that text"),
        (edits.highlight, ("a", "a", True), "not a highlight"),
        (edits.branch_from, ("gone",), "no longer on the canvas"),
        (wiring.switch, ("b", "a", False), "no wire"),
        (wiring.delete, (["a", "gone"],), "no longer on the canvas"),
    ],
)
def test_an_impossible_edit_says_why(edit, arguments, message):
    with pytest.raises(Problem, match=message):
        edit(build("a>b note frame busy", busy={"status": "running"}), *arguments)
