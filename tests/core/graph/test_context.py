from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.graphs import build, content, edited, random_content, random_edit, sent
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.graph import edits
from thoughtdag.core.graph.canvas import Canvas
from thoughtdag.core.graph.context import compile_request
from thoughtdag.core.graph.node_text import STALE_NOTICE
from thoughtdag.core.materials.drafts import Draft
from thoughtdag.core.text.tokens import estimate_message


def test_the_layers_come_in_order_with_their_roles():
    request = compile_request(build("a>b s~b note>b", a={"role": "poet"}), "b")
    assert [(part.layer, part.role, part.content) for part in request.parts] == [
        ("role", "system", "poet"),
        ("materials", "user", "[Note]\nnote text"),
        ("references", "user", "[Reference: s?]\nQ: s?\nA: s."),
        ("conversation", "user", "a?"),
        ("conversation", "assistant", "a."),
        ("conversation", "user", "b?"),
    ]
    assert request.nodes == ["note", "s", "a", "b"]
    assert request.wires == ["w0", "w2", "w1"]


@pytest.mark.parametrize(
    ("notation", "fields", "expected"),
    [
        ("a>b>d a>c>d", {}, "a? a. b? b. c? c. d?"),
        ("a>c>d a>b>d", {}, "a? a. c? c. b? b. d?"),
        ("a>b!>d a>c>d", {}, "a? a. c? c. d?"),
        ("a>b>d", {"b": {"archived": True}}, "a? a. d?"),
        ("a>b>d", {"b": {"answer": ""}}, "a? a. b? d?"),
        ("a>frame>d", {}, "a? a. d?"),
        ("a>d", {"a": {"reasoning": "hidden", "takeaway": "short"}}, "a? a. d?"),
    ],
)
def test_the_conversation(notation, fields, expected):
    assert " ".join(sent(build(notation, **fields), "d")) == expected


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"a": {"role": "A"}}, "AAA"),
        ({"a": {"role": "A"}, "b": {"role": "B"}}, "ABB"),
        ({"a": {"role": "A"}, "b": {"role": "B", "role_mode": "set-next"}}, "AAB"),
        ({"a": {"role": "A"}, "b": {"role": "B", "role_mode": "reset"}}, "AB-"),
        ({"a": {"role": "A"}, "b": {"role_mode": "reset"}}, "A--"),
        ({"b": {"role": "B", "archived": True}}, "-BB"),
    ],
)
def test_roles(fields, expected):
    canvas = build("a>b>c", **fields)
    firsts = [compile_request(canvas, id).parts[0] for id in "abc"]
    assert "".join(part.content if part.role == "system" else "-" for part in firsts) == expected


def test_a_passage_stands_before_its_question():
    assert sent(build("a>b", b={"passage": "a"}), "b")[2:] == ['[Regarding this passage: "a"]', "b?"]


@pytest.mark.parametrize(
    ("mode", "highlights", "expected"),
    [
        ("off", ("two",), "one two three"),
        ("tag", ("two",), "one [Important] two [/Important] three"),
        ("tag", ("two th", "one tw"), "[Important] one two th [/Important]ree"),
        ("filter", ("three", "one"), "three\n\none"),
        ("filter", (), "one two three"),
    ],
)
def test_highlights_change_an_answer_wherever_it_is_sent(mode, highlights, expected):
    canvas = build("a>b a~c", a={"answer": "one two three", "highlight_mode": mode, "highlights": highlights})
    assert sent(canvas, "b")[1] == expected
    assert sent(canvas, "c")[0].endswith(f"\nA: {expected}")


def test_materials():
    canvas = build(
        "link~a note>a file>a noteX>a",
        link={"url": "https://example.org", "fetched": "2026-03-04T05:06:07Z"},
        file={"question": "", "files": {"p.pdf": "paper", "scan.pdf": ""}},
        noteX={"archived": True},
    )
    assert sent(canvas, "a") == [
        "[Note]\nnote text",
        "[PDF: p.pdf]\npaper",
        "[Link snapshot: https://example.org @ 2026-03-04]\nlink text",
        "a?",
    ]


def test_the_same_content_is_attached_once():
    canvas = build("a>b", a={"files": {"x": "same"}}, b={"files": {"y": "same", "z": "other"}})
    assert sent(canvas, "b") == ["[File: x]\nsame", "a?", "a.", "[File: z]\nother", "b?"]


def test_an_exclusion_holds_downstream_and_an_inclusion_only_on_its_turn():
    canvas = edited(build("a>b>c>d", a={"files": {"x": "text"}}), edits.send_attachment, "b", "x", False)
    canvas = edited(canvas, edits.send_attachment, "c", "x", True)
    assert [id for id in "abcd" if "[File: x]\ntext" in sent(canvas, id)] == ["a", "c"]


@pytest.mark.parametrize(
    ("notation", "fields", "blocks"),
    [
        ("q>r>s~t", {}, ["[Reference: s?]|Trail (upstream questions): q? → r?|Q: s?|A: s."]),
        ("q>r>s=t", {}, ["[Reference: s?]|Q: q?|A: q.|Q: r?|A: r.|Q: s?|A: s."]),
        ("q>r>s=t q>t", {}, ["[Reference: s?]|Q: r?|A: r.|Q: s?|A: s."]),
        ("note>r>s=t", {"r": {"archived": True}}, ["[Reference: s?]|Q: s?|A: s."]),
        ("r>s s~a s=t a>t", {}, ["[Reference: s?]|Trail (upstream questions): r?|Q: s?|A: s."]),
        ("r~s~t", {"s": {"answer": ""}}, ["[Reference: s?]|Q: s?"]),
        ("s~t r~a>t", {}, ["[Reference: s?]|Q: s?|A: s.", "[Reference: r?]|Q: r?|A: r."]),
        ("s~t", {"s": {"archived": True}}, []),
        ("s!~t", {}, []),
        ("s>a>t s~t", {}, []),
    ],
)
def test_references(notation, fields, blocks):
    parts = compile_request(build(notation, **fields), "t").parts
    assert [part.content.replace("\n", "|") for part in parts if part.layer == "references"] == blocks


def test_a_title_is_folded_and_cut():
    canvas = build("s~t", s={"question": " one\n\ttwo " + "x" * 60})
    assert sent(canvas, "t")[0].startswith(f"[Reference: one two {'x' * 52}…]\n")


@pytest.mark.parametrize("notice", [True, False])
def test_a_stale_answer_says_so_unless_that_is_turned_off(notice):
    canvas = Canvas(stale_notice=notice).apply(content("a>b>c b~d"))
    canvas = edited(canvas, edits.rewrite, "a", answer="other")
    answer = f"{STALE_NOTICE}\nb." if notice else "b."
    assert sent(canvas, "c") == ["a?", "other", "b?", answer, "c?"]
    assert sent(canvas, "d")[0].endswith(f"A: {answer}")
    assert canvas.stale == {"b", "c", "d"}


def test_the_price_is_that_of_the_messages():
    canvas = build("note>a>b>c", a={"role": "poet", "files": {"x": "text"}}, b={"passage": "a"})
    request = compile_request(edited(canvas, edits.rewrite, "a", answer="long " * 99), "c")
    assert request.tokens == sum(estimate_message(part.content) for part in request.parts)
    assert [node.id for node, _ in request.heaviest(2)] == ["a", "b"]


def test_the_hash_follows_the_messages_alone():
    hashes = [compile_request(build(notation), "b").hash for notation in ("a>b", "x a>b a>y", "c>b")]
    assert hashes[0] == hashes[1] != hashes[2]


def test_a_target_that_is_gone():
    with pytest.raises(Problem, match="no longer on the canvas"):
        compile_request(build("a"), "b")


@given(st.integers(0, 2**32).map(Random))
def test_a_request_s_price_is_the_sum_of_its_messages(random):
    canvas = Canvas().apply(random_content(random))
    for _ in range(6):
        canvas = canvas.apply(random_edit(random, canvas))
    for id in canvas.nodes:
        request = compile_request(canvas, id)
        assert request.tokens == sum(part.tokens for part in request.parts)
        if request.follow_up_tokens is not None:
            assert request.follow_up_tokens == Draft("", (id,)).preview(canvas).tokens
