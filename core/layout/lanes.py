"""The lane view gives each node a row, oldest first, and draws the wires beside them."""

# All the wires out of a node share one lane until each reaches its target, so a fork of any size takes two
# lanes. Wires with far to go wait in lanes of their own on the right, so that the nodes stay on the left
# however large the canvas grows. The layout is kept as spans per lane, and only the lines in view are drawn.
# It does not depend on which wires are on, so switching one costs no new layout.

from bisect import bisect_right
from copy import copy
from heapq import heapify, heappop, heappush
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from ..base.text import count
from ..graph.canvas import Canvas, Change
from ..graph.dependencies import backward_references
from ..graph.model import Wire
from .drawing import CUT, Line, Stroke, strokes_for

# A wire whose target is more rows ahead than this has far to go.
FAR = 30
# A node with more wires into it than this has them joined on one line.
WIDE = 5
BEYOND = "»"  # the node, or the other end of the line, is in a lane past the limit


class _Span(Struct, gc=False):
    """A stretch of one lane, from the line `top` to the line `bottom`."""

    lane: int
    top: int
    node: str
    stops: list[int]  # while it is laid out: the rows that its wires have yet to reach, nearest last
    bottom: int = 0
    arriving: bool = False  # it carries the wires into the node; otherwise those out of it


class _Link(Struct, gc=False):
    """A line that joins two lanes."""

    a: int
    b: int
    wire: str  # empty where a node's remaining wires step aside into lane b


class _Merge(Struct, gc=False):
    """A line on which many wires turn into the lane of one node."""

    node: str
    links: list[_Link]


def row_order(canvas: Canvas) -> list[str]:
    """Oldest first, but a corridor stays together and a material stands just before its first use."""
    nodes, incoming, outgoing = canvas.nodes, canvas.incoming, canvas.outgoing
    waiting = {id: len(wires) for id, wires in incoming.items()}
    deferred = {id for id, left in waiting.items() if not left and outgoing[id] and nodes[id].kind != "turn"}
    ready = [(nodes[id].order, id) for id, left in waiting.items() if not left and id not in deferred]
    for id in deferred:
        for wire in outgoing[id]:
            waiting[wire.target] -= 1
            if not waiting[wire.target]:
                ready.append((nodes[wire.target].order, wire.target))
    heapify(ready)
    order: list[str] = []
    id = ""
    while id or ready:
        id = id or heappop(ready)[1]
        if deferred:
            for wire in incoming[id]:
                if wire.source in deferred:
                    deferred.remove(wire.source)
                    order.append(wire.source)
        order.append(id)
        wires, id = outgoing[id], ""
        for wire in wires:
            target = wire.target
            waiting[target] -= 1
            if waiting[target]:
                continue
            if len(wires) == 1:
                id = target
            else:
                heappush(ready, (nodes[target].order, target))
    return order


def _turned_round(canvas: Canvas, ids: frozenset[str]) -> Canvas:
    """Lanes have no arrows, so a wire that runs up the page is laid out as one that runs down."""
    wires = [
        replace(wire, source=wire.target, target=wire.source) for wire in map(canvas.wires.__getitem__, ids)
    ]
    return canvas.apply(Change("").put(*wires)) if wires else canvas


def _heirs(canvas: Canvas, order: list[str]) -> set[str]:
    """At each fork, the wire that keeps the lane: the one with the longest way ahead."""
    depth: dict[str, int] = {}
    heirs = set()
    outgoing = canvas.outgoing
    for id in reversed(order):
        longest, heir, wires = 0, "", outgoing[id]
        for wire in wires:
            if wire.kind == "path" and depth[wire.target] >= longest:
                longest, heir = depth[wire.target], wire.id
        depth[id] = longest + 1
        if len(wires) > 1:
            heirs.add(heir)
    return heirs


class _Pool:
    """Lanes that are reused, leftmost first, numbered from `first`."""

    def __init__(self, first: int) -> None:
        self.first = first
        self.lanes: list[list[_Span]] = []
        self.free: list[int] = []

    def take(self) -> int:
        if self.free:
            return heappop(self.free)
        self.lanes.append([])
        return self.first + len(self.lanes) - 1


class LaneLayout:
    def __init__(self, canvas: Canvas) -> None:
        self.shape = canvas.shape
        self.order = row_order(canvas)
        self.turned: frozenset[str] = frozenset()  # the references that run up the page
        if len(self.order) < len(canvas.nodes):
            self.turned = backward_references(canvas)
            canvas = _turned_round(canvas, self.turned)
            self.order = row_order(canvas)
        self.lines: list[str | _Link | _Merge] = []  # a node's id, a joint, or empty for a gap
        self.place: dict[str, tuple[int, int]] = {}  # a node's line and lane
        self.ends: dict[str, int] = {}  # the line at which a wire leaves its source's lane
        self.turning: set[str] = set()  # the wires that cross to another lane there
        # How many near lanes there are is known only at the end, so the far ones start past any count.
        self._near, self._far = _Pool(0), _Pool(len(canvas.nodes) + len(canvas.wires))
        self._open: dict[str, _Span] = {}
        self._heirs = _heirs(canvas, self.order)
        rows = {id: row for row, id in enumerate(self.order)}
        # A wide merge's own parents do not make it far, or each of them would take a line to step aside.
        self._near_from = [
            row - FAR - (len(wires) if len(wires) > WIDE else 0)
            for row, wires in enumerate(map(canvas.incoming.__getitem__, self.order))
        ]
        for row, id in enumerate(self.order):
            lane = self._arrive(id, row, canvas.incoming[id])
            self.place[id] = (len(self.lines), lane)
            self.lines.append(id)
            if wires := canvas.outgoing[id]:
                stops = [rows[wires[0].target]]
                if len(wires) > 1:
                    stops = sorted([rows[wire.target] for wire in wires], reverse=True)
                self._start(_Span(lane, len(self.lines) - 1, id, stops))
                if row < self._near_from[stops[-1]]:
                    self._park(self._open[id])
            else:
                heappush(self._near.free, lane)
            for wire in canvas.incoming[id]:
                span = self._open[wire.source]
                if span.stops and row < self._near_from[span.stops[-1]] and span.lane < self._far.first:
                    self._park(span)

        self.lanes = self._near.lanes + self._far.lanes
        shift = self._far.first - len(self._near.lanes)
        for item in self.lines:
            if isinstance(item, str):
                continue
            for link in item.links if isinstance(item, _Merge) else [item]:
                link.a, link.b = (
                    lane if lane < self._far.first else lane - shift for lane in (link.a, link.b)
                )

    def continued(self, canvas: Canvas) -> "LaneLayout | None":
        """Returns the canvas's layout if that is this one, or this one with a follow-up to its last row."""
        if canvas.shape is self.shape:
            return self
        if not canvas.grown_from or canvas.grown_from[0] is not self.shape or self.turned:
            return None
        wire = canvas.grown_from[1]
        order = [*self.order, wire.target]
        if wire.source != self.order[-1] or canvas.nodes[wire.source].kind != "turn":
            return None
        # A branch that grows may take the lane from another, however far up they fork.
        if self._heirs and _heirs(canvas, order) != self._heirs:
            return None
        after, end = copy(self), len(self.lines)
        top, lane = self.place[wire.source]
        after.shape, after.order, after.lines = canvas.shape, order, [*self.lines, wire.target]
        after.place, after.ends = self.place | {wire.target: (end, lane)}, self.ends | {wire.id: end}
        after.lanes = self.lanes.copy()
        after.lanes[lane] = [*self.lanes[lane], _Span(lane, top, wire.source, [], end)]
        return after

    def _pool(self, lane: int) -> _Pool:
        return self._near if lane < self._far.first else self._far

    def _start(self, span: _Span) -> None:
        pool = self._pool(span.lane)
        pool.lanes[span.lane - pool.first].append(span)
        self._open[span.node] = span

    def _step_aside(self, span: _Span, pool: _Pool) -> None:
        """Move a node's remaining wires to another lane."""
        span.bottom = len(self.lines)
        aside = _Span(pool.take(), span.bottom, span.node, span.stops)
        self._start(aside)
        self.lines.append(_Link(span.lane, aside.lane, ""))

    def _park(self, span: _Span) -> None:
        self._step_aside(span, self._far)
        heappush(self._near.free, span.lane)

    def _leave(self, wire: Wire) -> _Span:
        span = self._open[wire.source]
        span.stops.pop()
        span.bottom = self.ends[wire.id] = len(self.lines)
        return span

    def _turn_into(self, lane: int, span: _Span, wire: Wire) -> _Link:
        self.turning.add(wire.id)
        if not span.stops:
            heappush(self._pool(span.lane).free, span.lane)
        return _Link(span.lane, lane, wire.id)

    def _claim(self, wire: Wire) -> tuple[bool, bool, bool, int]:
        """Of the wires into a node, the least gives it its lane."""
        span = self._open[wire.source]
        shared = wire.id not in self._heirs and len(span.stops) > 1
        return span.lane >= self._far.first, wire.kind != "path", shared, span.lane

    def _arrive(self, id: str, row: int, wires: list[Wire]) -> int:
        """Bring a node's wires together, and return the lane that it stands in."""
        lines, near = self.lines, self._near
        if not wires:
            lane = near.take()
            if lines and isinstance(above := lines[-1], str) and self.place[above][1] == lane:
                lines.append("")  # Without a gap, it would seem to follow the node above.
            return lane

        first = wires[0] if len(wires) == 1 else min(wires, key=self._claim)
        top, span = len(lines), self._leave(first)
        lane = span.lane
        if len(wires) == 1 and not span.stops and lane < self._far.first:
            return lane
        if lane >= self._far.first or (span.stops and first.id not in self._heirs):
            lane = near.take()
            lines.append(self._turn_into(lane, span, first))
        elif span.stops:
            self._step_aside(span, self._far if row < self._near_from[span.stops[-1]] else near)
        others = [wire for wire in wires if wire is not first]
        if len(wires) > WIDE:
            lines.append(_Merge(id, [self._turn_into(lane, self._leave(wire), wire) for wire in others]))
        else:
            for wire in others:
                lines.append(self._turn_into(lane, self._leave(wire), wire))
        if len(lines) > top:
            near.lanes[lane].append(_Span(lane, top, id, [], len(lines), arriving=True))
        return lane


_TOP = attrgetter("top")
# By whether a line goes up, down, left and right from the cell.
_JOINTS = {
    (True, True, False, True): "├",
    (True, True, True, False): "┤",
    (True, False, False, True): "╰",
    (True, False, True, False): "╯",
    (False, True, False, True): "╭",
    (False, True, True, False): "╮",
    (True, False, True, True): "┴",
    (True, True, True, True): "┼",
}


def _tally(wires: tuple[Wire, ...]) -> str:
    parts = [f"{len(wires):,} wires join"]
    if references := sum(wire.on and wire.kind != "path" for wire in wires):
        parts.append(count(references, "reference"))
    if off := sum(not wire.on for wire in wires):
        parts.append(f"{off:,} off")
    return ", ".join(parts)


class Lanes:
    """A layout, drawn for one state of the wires. Lanes past `limit` are folded into the last one."""

    def __init__(self, canvas: Canvas, layout: LaneLayout | None = None, limit: int = 12) -> None:
        self.canvas = canvas
        self.layout = layout = (layout and layout.continued(canvas)) or LaneLayout(canvas)
        self.order = layout.order
        self._drawn = canvas = _turned_round(canvas, layout.turned)
        self.limit = max(1, limit)
        self._leaving: dict[str, tuple[Wire, ...]] = {}  # a node's wires, in the order that they end
        # Only a plain path goes without saying. Any other wire needs a cell to show its style in, and
        # one that runs straight from a node or a joint to the next gets a line inserted for that.
        self._cuts: dict[int, int] = {}  # the lane in which an off wire is cut, by line
        self._cramped: set[int] = set()  # the lines that have one inserted after them
        for wire in canvas.references + [wire for wire in canvas.wires.values() if not wire.on]:
            if wire.id in layout.turning:
                continue
            end = layout.ends[wire.id]
            link = layout.lines[end]
            line = end if isinstance(link, _Link) and not link.wire else end - 1
            if not isinstance(layout.lines[line], str) or layout.lines[line] == wire.source:
                self._cramped.add(line)
            if not wire.on:
                self._cuts[line] = layout.place[wire.target][1]
        self._inserted_before = sorted(line + 1 for line in self._cramped)
        self._inserted_at = [line + index for index, line in enumerate(self._inserted_before)]
        self.height = len(layout.lines) + len(self._cramped)

    def line_of(self, node: str) -> int:
        line = self.layout.place[node][0]
        return line + bisect_right(self._inserted_before, line)

    def line(self, y: int) -> Line:
        inserted = bisect_right(self._inserted_at, y)
        line, layout = y - inserted, self.layout
        shown = min(len(layout.lanes), self.limit)
        below = [self._wires_below(lane, line) for lane in range(shown)]
        cells = [Stroke(strokes_for(wires)[0], wires) if wires else Stroke(" ") for wires in below]
        gaps = [Stroke(" ")] * shown
        item = "" if inserted and self._inserted_at[inserted - 1] == y else layout.lines[line]
        node = item if isinstance(item, str) else ""
        if (cut := self._cuts.get(line, shown)) < shown and not (item and line in self._cramped):
            cells[cut] = Stroke(CUT, below[cut])
        if isinstance(item, _Link):
            self._draw_link(item, line, below, cells, gaps)
        elif isinstance(item, _Merge):
            self._draw_merge(item, below, cells, gaps)
        elif node:
            lane = layout.place[node][1]
            cells[min(lane, shown - 1)] = Stroke("", node=node)
            if lane >= shown:
                gaps[-1] = Stroke(BEYOND)
        strokes = [stroke for pair in zip(cells, gaps, strict=True) for stroke in pair]
        while strokes and strokes[-1].text == " ":
            strokes.pop()
        if isinstance(item, _Merge):
            wires = tuple(self.canvas.wires[wire.id] for wire in self._drawn.incoming[item.node])
            # The count shares the last stroke, so that it does not push the titles of other rows aside.
            last = strokes.pop() if strokes else Stroke("")
            strokes.append(Stroke(f"{last.text} {_tally(wires)}", last.wires))
        return Line(strokes, node)

    def _wires_below(self, lane: int, line: int) -> tuple[Wire, ...]:
        """The wires that run down a lane from `line` to the next line."""
        spans = self.layout.lanes[lane]
        index = bisect_right(spans, line, key=_TOP) - 1
        if index < 0 or spans[index].bottom <= line:
            return ()
        span, ends, real = spans[index], self.layout.ends, self.canvas.wires
        if span.arriving:
            return tuple(real[wire.id] for wire in self._drawn.incoming[span.node] if ends[wire.id] <= line)
        if span.node not in self._leaving:
            wires = sorted(self._drawn.outgoing[span.node], key=lambda wire: ends[wire.id])
            self._leaving[span.node] = tuple(real[wire.id] for wire in wires)
        leaving = self._leaving[span.node]
        return leaving[bisect_right(leaving, line, key=lambda wire: ends[wire.id]) :]

    def _draw_link(
        self, link: _Link, line: int, below: list[tuple[Wire, ...]], cells: list[Stroke], gaps: list[Stroke]
    ) -> None:
        wires = (self.canvas.wires[link.wire],) if link.wire else self._wires_below(link.b, line)
        across = Stroke(strokes_for(wires)[1], wires)
        left, right = sorted((link.a, link.b))
        for lane in range(left, min(right + 1, len(cells))):
            if lane < right:
                gaps[lane] = across
            if lane in (left, right):
                above = self._wires_below(lane, line - 1)
                joint = _JOINTS[bool(above), bool(below[lane]), lane == right, lane == left]
                cells[lane] = Stroke(joint, above + below[lane])
            elif not below[lane]:
                cells[lane] = across
        if right >= len(cells):
            gaps[-1] = Stroke(BEYOND, wires)
        elif link.wire and not wires[0].on:
            gaps[right - 1 if link.b == right else left] = Stroke(CUT, wires)  # beside the lane that it joins

    def _draw_merge(
        self, merge: _Merge, below: list[tuple[Wire, ...]], cells: list[Stroke], gaps: list[Stroke]
    ) -> None:
        into = merge.links[0].b
        arms = [(link.a, self.canvas.wires[link.wire]) for link in merge.links]
        left, right = min(into, *(lane for lane, _ in arms)), max(into, *(lane for lane, _ in arms))
        for lane in range(left, min(right + 1, len(cells))):
            passing = tuple(wire for start, wire in arms if min(start, into) <= lane < max(start, into))
            joining = tuple(wire for start, wire in arms if start == lane)
            if passing:
                gaps[lane] = Stroke(strokes_for(passing)[1], passing)
            if joining and not any(wire.on for wire in joining):
                cells[lane] = Stroke(CUT, joining)
            elif joining or lane == into:
                joint = _JOINTS[True, bool(below[lane]), lane > left, lane < right]
                cells[lane] = Stroke(joint, joining + below[lane])
            elif not below[lane]:
                cells[lane] = gaps[lane]
        if right >= len(cells):
            gaps[-1] = Stroke(BEYOND, tuple(wire for start, wire in arms if max(start, into) >= len(cells)))
