"""This draws the lane view as SVG, beside a list of titles that lead into the page's thread."""

from collections import defaultdict

from ...core.graph.model import Node
from ...core.layout.drawing import CUT, MARK_GLYPHS, OFF, PATH, REFERENCE, Stroke, strokes_for
from ...core.layout.lanes import BEYOND, Lanes
from .html_text import escaped

# In pixels. A line that only joins lanes is lower than one with a node.
_CELL, _ROW, _JOINT, _MARGIN = 7, 32, 14, 6
_STYLES = {PATH: "path", REFERENCE: "reference", OFF: "off"}
# The sides that each character reaches: up, down, left and right.
_SIDES = {
    **{strokes[0]: "ud" for strokes in _STYLES},
    **{strokes[1]: "lr" for strokes in _STYLES},
    **{"├": "udr", "┤": "udl", "╰": "ur", "╯": "ul", "╭": "dr", "╮": "dl", "┴": "ulr", "┼": "udlr"},
}


def graph_html(lanes: Lanes, numbers: dict[str, int]) -> str:
    lines = [lanes.line(y) for y in range(lanes.height)]
    cells = {(x, y): stroke for y, line in enumerate(lines) for x, stroke in enumerate(line.strokes)}
    paths: dict[str, list[str]] = defaultdict(list)
    shapes, titles, top = [], [], 0
    for y, line in enumerate(lines):
        height = _ROW if line.node else _JOINT
        for x, stroke in enumerate(line.strokes):
            centre, middle = _MARGIN + x * _CELL, top + height // 2
            for sides, style in _arms(cells, x, y):
                paths[style].append(_segments(sides, centre, middle, height))
            if stroke.node:
                shapes.append(_shape(lanes.canvas.nodes[stroke.node], centre, middle))
            elif stroke.text[0] in (CUT, BEYOND):
                shapes.append(
                    f'<text x="{centre}" y="{middle + 4}">{stroke.text[0].replace(CUT, "×")}</text>'
                )
        if line.node:
            titles.append(_title(lanes.canvas.nodes[line.node], numbers[line.node]))
        else:
            titles.append(f'<div style="height:{_JOINT}px"></div>')
        top += height
    width = 2 * _MARGIN + _CELL * max((x for x, _ in cells), default=0)
    wires = "".join(f'<path class="{style}" d="{"".join(each)}"/>' for style, each in paths.items())
    drawing = f'<svg width="{width}" height="{top}" aria-hidden="true">{wires}{"".join(shapes)}</svg>'
    listed = "\n".join(titles)
    return f'<div class="lanes" style="--row:{_ROW}px">{drawing}<div>\n{listed}\n</div></div>'


def _arms(cells: dict[tuple[int, int], Stroke], x: int, y: int) -> list[tuple[str, str]]:
    """The sides that a cell reaches, with the style of the wires there."""
    stroke = cells[x, y]
    if not stroke.node and stroke.text[0] != CUT:
        return [(_SIDES.get(stroke.text[0], ""), _STYLES[strokes_for(stroke.wires)])]
    # A node or a cut hides its wires, so they are read from the cells around it.
    arms = []
    around = {"u": ("d", x, y - 1), "d": ("u", x, y + 1), "l": ("r", x - 1, y), "r": ("l", x + 1, y)}
    for side, (facing, column, line) in around.items():
        other = cells.get((column, line), Stroke(" "))
        if other.node:
            if side in "ud":
                arms.append((side, "path" if stroke.node else "off"))
        elif facing in _SIDES.get(other.text[0], "") or (other.text[0] == CUT and column == x):
            arms.append((side, _STYLES[strokes_for(other.wires)]))
    return arms


def _segments(sides: str, x: int, y: int, height: int) -> str:
    ends = {
        "u": f"{x} {y - height // 2}",
        "d": f"{x} {y + height // 2}",
        "l": f"{x - _CELL / 2} {y}",
        "r": f"{x + _CELL / 2} {y}",
    }
    if len(sides) == 2:
        return f"M{ends[sides[0]]}Q{x} {y} {ends[sides[1]]}"
    return "".join(f"M{ends[side]}L{x} {y}" for side in sides)


def _shape(node: Node, x: int, y: int) -> str:
    style = "hollow" if node.archived else "solid"
    if node.kind == "turn":
        return f'<circle class="{style}" cx="{x}" cy="{y}" r="4.5"/>'
    return f'<rect class="{style}" x="{x - 4}" y="{y - 4}" width="8" height="8"/>'


def _title(node: Node, number: int) -> str:
    mark = f"<b>{MARK_GLYPHS[node.version.mark]}</b> " if node.version.mark else ""
    title = f"<s>{escaped(node.title)}</s>" if node.archived else escaped(node.title)
    return f'<a href="#n{number}"><span>{number}</span> {mark}{title}</a>'
