from random import Random
from textwrap import dedent
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.graphs import bushy
from tests.graphs import build, picture, random_content
from thoughtdag.core.graph.canvas import Canvas
from thoughtdag.core.layout import lanes
from thoughtdag.core.layout.lanes import Lanes

PICTURES = {
    "a>b x": """
        ● a
        ● b

        ● x""",
    "a>b>c a>d a>e": """
        ● a
        ├─╮
        ● │ b
        ● │ c
        ╭─┤
        ● │ d
          ● e""",
    "a>b>c>m a>e!>m": """
        ● a
        ├─╮
        ● │ b
        ● │ c
        │ ● e
        ├╳╯
        ● m""",
    "a>b>c!>m a>e>m": """
        ● a
        ├─╮
        ● │ b
        ● │ c
        ╳ ● e
        ├─╯
        ● m""",
    "a!>b~c": """
        ● a
        ╳
        ● b
        ╎
        ● c""",
    "a!>b>c a>d": """
        ● a
        ├─╮
        ╳ │
        ● │ b
        ● │ c
          ● d""",
    "a>b>c s~c note>c": """
        ● a
        ● b
        │ ● s
        │ ╎ ■ note
        ├╌╯ │
        ├───╯
        ● c""",
}


@pytest.mark.parametrize("notation", PICTURES)
def test_pictures(notation):
    assert picture(Lanes(build(notation))) == dedent(PICTURES[notation]).strip()


def test_a_wire_with_far_to_go_waits_on_the_right():
    with patch.object(lanes, "FAR", 2):
        drawing = Lanes(build("a b c d m a~m b>c>d>m"))
    assert picture(drawing).split("\n") == ["● a", "╰╌╮", "● ╎ b", "● ╎ c", "● ╎ d", "├╌╯", "● m"]


def test_lanes_past_the_limit_are_pointed_to():
    lines = picture(Lanes(build("a>m b>m c>m"), limit=2)).split("\n")
    assert lines == ["● a", "│ ● b", "│ ●» c", "├─╯", "├──»", "● m"]


def test_a_wide_merge_takes_one_line_with_a_count():
    lines = picture(Lanes(build(" ".join(f"p{n}>m" for n in range(50))), limit=4)).split("\n")
    assert len(lines) == 52
    assert lines[-3:] == ["│ │ │ ●» p49", "├─┴─┴─┴» 50 wires join", "● m"]


def test_a_wide_merge_shows_wires_that_are_off_and_lanes_that_go_on():
    lines = picture(Lanes(build("a b c d e f g m z a>m b!>m c>m d>z e>m f>m g~m c>z m>z"))).split("\n")
    assert "├─╳─┼─│─┴─┴╌╯ 6 wires join, 1 reference, 1 off" in lines


def test_a_wide_fork_keeps_its_children_in_sight():
    drawing = Lanes(build(" ".join(f"a>c{n}" for n in range(50))))
    assert all(drawing.line(y).node or drawing.line(y + 1).node for y in range(drawing.height))


@settings(max_examples=300)
@given(st.integers(0, 2**32).map(Random), st.sampled_from([1, 3, 30]), st.sampled_from([1, 3, 99]))
def test_merges_on_one_line_lose_no_node_and_no_wire(random, far, limit):
    canvas = Canvas().apply(random_content(random, 12))
    with patch.object(lanes, "FAR", far), patch.object(lanes, "WIDE", 1):
        drawing = Lanes(canvas, limit=limit)
    lines = [drawing.line(y) for y in range(drawing.height)]
    assert [line.node for line in lines if line.node] == drawing.order
    if limit == 99:
        drawn = {wire.id for line in lines for stroke in line.strokes for wire in stroke.wires}
        assert drawn >= drawing.layout.turning


def test_the_nodes_of_a_large_canvas_stay_in_view():
    layout = Lanes(Canvas().apply(bushy(2000))).layout
    assert len(layout.lanes) > 24
    assert sum(lane >= 12 for _, lane in layout.place.values()) < 20


UP, DOWN = "├┤╰╯", "├┤╭╮"
STYLES = dict(zip("│─╎╌┊┈╳", ["path"] * 2 + ["reference"] * 2 + ["off"] * 3, strict=True))


def traced(drawing):
    """Follow the characters alone, as a reader does: each wire, with the style that it was last seen in."""
    lines = [drawing.line(y) for y in range(drawing.height)]
    rows = ["".join("●" if each.node else each.text for each in line.strokes) for line in lines]
    carried, wires = {}, set()
    for y, row in enumerate(rows):
        above = carried
        carried = {
            x: {(source, STYLES.get(row[x], style)) for source, style in above[x]}
            for x in above
            if row[x : x + 1].strip()
        }
        assert all(row[x : x + 1] in tuple("●│╎┊╳" + UP) for x in above if rows[y - 1][x] != "●"), (
            "a loose end"
        )
        if node := lines[y].node:
            wires |= {(source, node, style) for source, style in above.get(row.index("●"), ())}
            carried[row.index("●")] = {(node, "path")}
        elif joints := [x for x, character in enumerate(row) if character in UP + DOWN]:
            fresh = [x for x in joints if row[x] not in UP]
            into = fresh[0] if fresh else next(later.index("●") for later in rows[y:] if "●" in later)
            (out,) = set(joints) - {into}
            style = "off" if "╳" in row[joints[0] : joints[1]] else STYLES[row[joints[0] + 1]]
            carried[into] = (set() if fresh else above[into]) | {(source, style) for source, _ in above[out]}
            if row[out] not in DOWN:
                del carried[out]
        carried = {x: each for x, each in carried.items() if x not in above or row[x] not in "─╌┈"}
    return wires


@settings(max_examples=300)
@given(st.integers(0, 2**32).map(Random), st.sampled_from([1, 3, 30]))
def test_every_wire_can_be_traced_in_its_style_and_no_other(random, far):
    canvas = Canvas().apply(random_content(random, 12))
    with patch.object(lanes, "FAR", far), patch.object(lanes, "WIDE", 99):
        drawing = Lanes(canvas, limit=99)
    assert traced(drawing) == {
        (wire.source, wire.target, "off" if not wire.on else "path" if wire.kind == "path" else "reference")
        for wire in canvas.wires.values()
    }
    for limit in range(5):
        narrow = Lanes(canvas, drawing.layout, limit)
        lines = [narrow.line(y) for y in range(narrow.height)]
        assert [lines[narrow.line_of(id)].node for id in canvas.nodes] == list(canvas.nodes)
        assert max(len(line.strokes) for line in lines) <= 2 * max(limit, 1)


def test_an_empty_canvas():
    assert Lanes(Canvas()).height == 0
