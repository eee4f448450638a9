from random import Random
from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.graphs import build, picture, random_content
from thoughtdag.core.graph.canvas import Canvas
from thoughtdag.core.layout.tree import Tree, TreeLayout

PICTURES = {
    "a>b>c a>d a!>e>f": """
        ● a
        ├─● b
        │ ● c
        ├─● d
        ╰╳● e
          ● f""",
    "a>b>m a>c>m": """
        ● a
        ├─● b
        │ ● m
        ╰─● c
            ╰─▸ m""",
    "a!>b s~b note!>b": """
        ● a
        ╳● b

        ● s
          ╰╌▸ b

        ■ note
          ╰╳▸ b""",
}


@pytest.mark.parametrize("notation", PICTURES)
def test_pictures(notation):
    canvas = build(notation)
    assert picture(Tree(canvas, TreeLayout(canvas))) == dedent(PICTURES[notation]).strip()


def test_a_fold_counts_what_it_hides():
    layout = TreeLayout(build("a>b>c>d b>e a>f"), folded={"b", "f"})
    assert (layout.order, layout.hidden) == (["a", "b", "f"], {"b": 3})


def test_only_the_innermost_levels_are_indented():
    canvas = build("a>x a>b>y b>c")
    lines = picture(Tree(canvas, TreeLayout(canvas), limit=1)).split("\n")
    assert lines == ["● a", "├─● x", "╰─● b", "« ├─● y", "« ╰─● c"]


@given(st.integers(0, 2**32).map(Random), st.integers(0, 3))
def test_each_node_stands_once_and_each_wire_is_an_indent_or_a_pointer(random, limit):
    canvas = Canvas().apply(random_content(random, 14))
    tree = Tree(canvas, TreeLayout(canvas), limit)
    lines = [tree.line(y) for y in range(tree.height)]
    assert sorted(line.node for line in lines if line.node) == sorted(canvas.nodes)
    assert all(lines[tree.line_of(id)].node == id for id in canvas.nodes)
    shown = [line.pointer.id for line in lines if line.pointer] + list(
        filter(None, tree.layout.above.values())
    )
    assert sorted(shown) == sorted(canvas.wires)
