"""Drawing the map from nothing: its layout, and the words of the first screen."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from thoughtdag.core.graph.canvas import Canvas, Change
from thoughtdag.core.graph.model import FileChange, Node, Source, Step
from thoughtdag.core.layout.map import Map
from thoughtdag.core.map.captions import caption_of

from .figure import Figure, milliseconds
from .graphs import bushy, chain

_SCREEN = 45


def mirror(n: int) -> Change:
    """A chain whose turns make twelve calls each, and commit once in twenty turns."""
    content = chain(n)
    reads = tuple(Step(f"c{number}", "call", "db/pool.py", "read") for number in range(11))
    for index, node in enumerate(list(content.nodes.values())):
        assert isinstance(node, Node)
        last = Step("c11", "call", "", "edit", changes=(FileChange(f"src/part{index % 40}.py"),))
        if index % 20 == 19:
            last = Step("c11", "call", "git commit", "bash", commits=((f"{index:07x}", "Resize the pool"),))
        content.nodes[node.id] = replace(
            node.with_version(0, steps=(*reads, last)), source=Source("pi", "session", index + 1)
        )
    return content


def first_screen(canvas: Canvas, by_time: bool) -> None:
    drawing = Map(canvas, by_time=by_time)
    for y in range(min(_SCREEN, drawing.height)):
        if node := drawing.line(y).node:
            caption_of(drawing, node)


def measure(home: Path, size: int) -> Iterator[Figure]:
    for make in (chain, mirror, bushy):
        canvas = Canvas().apply(make(size))
        rows = f"{len(Map(canvas).rows):,} rows"
        for name, by_time in (("map", False), ("map by time", True)):
            taken = milliseconds(partial(first_screen, canvas, by_time))
            yield Figure(f"{make.__name__}: {name}", taken, "ms", 100, rows)
