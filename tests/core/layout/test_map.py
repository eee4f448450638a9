import json
from random import Random

import pytest

from tests.graphs import build, edited, picture, random_content
from thoughtdag.core.graph import edits
from thoughtdag.core.graph.canvas import Canvas
from thoughtdag.core.graph.model import FileChange, Source, Step
from thoughtdag.core.layout.map import Map, map_of
from thoughtdag.core.map.captions import caption_of, stamp

LOGGED = Source("pi", "session", 1)


def captions(canvas):
    drawing = Map(canvas)
    return [caption_of(drawing, id)[1:] for id in drawing.rows]


def test_forks_and_merges_keep_their_wires_around_the_stretches():
    drawing = Map(build("a>b>c>d>e>f>g>z d>x>y>z"))
    assert drawing.stretches == {"b": ["b", "c"], "e": ["e", "f", "g"], "x": ["x", "y"]}
    assert picture(drawing) == picture(Map(build("a>b>d>e>z d>x>z")))


@pytest.mark.parametrize(
    ("notation", "fields"),
    [
        ("", {"mark": "open"}),
        ("", {"branch": "side"}),
        ("", {"status": "running"}),
        ("", {"steps": (Step("c1", "call", "git commit", commits=(("abc", "Mend"),)),)}),
        ("", {"steps": (Step("c1", "call", "rm x", outcome="rejected"),)}),
        ("c~z", {}),
        ("c!>z", {}),
        ("note>c", {}),
    ],
)
def test_a_landmark_parts_its_stretch(notation, fields):
    assert Map(build(f"a>b>c>d>e {notation}", c=fields)).stretches == {"b": ["b"], "d": ["d"]}


def test_a_frame_stands_and_the_fallback_mark_does_not():
    assert Map(build("a>b>c>d frame", c={"mark": "insight"})).rows == ["a", "b", "d", "frame"]


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("by_time", [False, True])
def test_every_node_is_in_exactly_one_row(seed, by_time):
    canvas = Canvas().apply(random_content(Random(seed), 30))
    drawing = Map(canvas, by_time=by_time)
    assert sorted(drawing.order) == sorted(canvas.nodes)
    assert [line.node for line in map(drawing.line, range(drawing.height)) if line.node] == drawing.rows
    assert all(drawing.line(drawing.line_of(id)).node == drawing.row_of(id) for id in canvas.nodes)


def test_times_are_compared_as_moments_and_the_undated_come_first():
    canvas = build(
        "a b c d e",
        a={"created": "2026-03-01T09:00:00-05:00"},
        b={"created": "2026-03-01T12:00:00Z"},
        c={"foreign": json.dumps({"data": {"generatedAts": [1_700_000_000_000]}})},
        d={"created": "soon"},
        e={"foreign": json.dumps({"data": {"askedAt": 1e300, "generatedAts": 3}})},
    )
    assert Map(canvas, by_time=True).rows == ["d", "e", "c", "b", "a"]
    assert stamp(canvas.nodes["b"], canvas.nodes["c"]).endswith("Mar 2026")


def test_the_cursor_keeps_its_row_when_its_mark_is_taken_away():
    canvas = build("a>b>c>d>e", c={"mark": "open"})
    assert "c" in map_of(edited(canvas, edits.mark, "c", ""), Map(canvas), "c").rows


def test_a_stretch_is_named_by_the_files_that_it_changed_most():
    def changing(*paths):
        return {
            "question": "continue",
            "steps": (Step("c1", "call", "", changes=tuple(map(FileChange, paths))),),
        }

    canvas = build("a>b>c>d", b=changing("db/pool.py", "x\\queue.ts"), c=changing("x\\queue.ts"))
    assert captions(canvas)[1] == ("2 turns", "queue.ts, pool.py")


@pytest.mark.parametrize("nudge", ["continue", "Continue.", "ok, go ahead", "yes please", "/model", "继续"])
def test_a_nudge_names_no_stretch(nudge):
    turn = {"question": nudge, "answer": "The pool leaks connections.", "source": LOGGED}
    assert captions(build("a>b>c", b=turn))[1] == ("1 turn", "The pool leaks connections.")


def test_a_rejection_is_shown_with_the_users_words():
    steps = (Step("c1", "call", "vitest.ts", "edit", "rejected"), Step("c1u", "user", "leave it", "edit"))
    assert captions(build("a>b>c", b={"steps": steps}))[1] == ("⊘ rejected", "vitest.ts: “leave it”")
