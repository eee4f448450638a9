"""The workspace on large canvases."""

import sys
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median

from thoughtdag.core.base.paths import Paths
from thoughtdag.core.graph import wiring
from thoughtdag.core.graph.canvas import Canvas, Change
from thoughtdag.core.graph.context import compile_request
from thoughtdag.core.store.records import NewCanvas
from thoughtdag.core.store.store import Store

from .figure import Figure, milliseconds
from .graphs import bushy, chain
from .terminal import Terminal

BARE_APP = """
from textual.app import App
from textual.widgets import Static

class Bare(App):
    def compose(self):
        yield Static("first frame")

Bare().run()
"""
STARTS, MOVES, TOGGLES = 11, 60, 3
USUAL = 10_000  # nodes; a larger canvas is started less often, and a toggle may take longer on it


def _repeats(usual: int, size: int) -> int:
    return max(1, usual * USUAL // max(size, USUAL))


def opened(home: Path, canvas: str, node: int, environ: dict[str, str] | None = None) -> Terminal:
    return Terminal(
        [sys.executable, "-m", "thoughtdag.cli", "open", canvas, "--node", f"n{node}"], home, environ
    )


def first_frames(home: Path, canvas: str, size: int) -> tuple[float, float]:
    """Ours and a bare app's, taken in turns so that both meet the same load."""
    ours, bare = [], []
    for _ in range(_repeats(STARTS, size)):
        with Terminal([sys.executable, "-c", BARE_APP], home) as terminal:
            bare.append(terminal.until("first frame"))
        with opened(home, canvas, size - 1) as terminal:
            ours.append(terminal.until("◉"))
    return median(ours), median(bare)


def _move(home: Path, canvas: str, size: int) -> float:
    """At the deep end, where the most is lit, at the pace of a held key."""
    with opened(home, canvas, size - 1) as terminal:
        terminal.until("sends")
        terminal.rest(0.5)
        times = []
        for key in "k" * (MOVES // 2) + "j" * (MOVES // 2):
            times.append(terminal.press(key).until("▌"))
            terminal.rest(0.025)
    return median(times)


def _toggle(home: Path, canvas: str, node: int, size: int) -> tuple[float, float]:
    """The first wire in a node's checklist, off and on. The slower of the two, and the peak memory.

    Each is the first toggle after a start, since a repeated one finds its staleness remembered.
    """
    times: dict[str, list[float]] = {"off": [], "on": []}
    peak = 0.0
    for _ in range(_repeats(TOGGLES, size)):
        for state, taken in times.items():
            with opened(home, canvas, node) as terminal:
                terminal.until("sends")
                terminal.press("i").until("Wires")
                terminal.rest(0.6)
                taken.append(terminal.press(" ").until(f"switch {state}"))
                terminal.rest(0.2)
                peak = max(peak, terminal.peak_megabytes())
    return max(map(median, times.values())), peak


def _unforeseen(content: Change) -> float:
    """The CPU that finds every answer fresh again when the first wire is switched back on.

    The checklist does this ahead of the key, to price the row, so a toggle there does not show it.
    """
    whole = Canvas().apply(content)
    canvas = whole.apply(wiring.switch(whole, "n0", "n1", False))
    _ = canvas.stale
    began = time.process_time()
    assert not canvas.apply(wiring.switch(canvas, "n0", "n1", True)).stale
    return 1000 * (time.process_time() - began)


def _compile(turns: int) -> float:
    canvas = Canvas().apply(chain(turns))
    return milliseconds(lambda: compile_request(canvas, f"n{turns - 1}").messages)


def measure(home: Path, size: int) -> Iterator[Figure]:
    shapes = {"chain": chain(size), "bushy": bushy(size)}
    limit = 50 if size <= USUAL else 250
    with closing(Store(Paths.find({"XDG_DATA_HOME": str(home / ".local/share")}))) as store:
        store.add([NewCanvas(f"{make.__name__}100", make(100)) for make in (chain, bushy)])
        store.add([NewCanvas(f"{shape}{size}", content) for shape, content in shapes.items()])
    for shape, content in shapes.items():
        canvas = f"{shape}{size}"
        ours, bare = first_frames(home, canvas, size)
        yield Figure(
            f"{shape}: first frame", ours / bare, "× a bare app", 2, f"{ours:.0f} ms and {bare:.0f} ms"
        )
        large, small = _move(home, canvas, size), _move(home, f"{shape}100", 100)
        yield Figure(f"{shape}: cursor move", large / small, "× at 100 nodes", 3, f"{small:.1f} ms there")
        yield Figure(f"{shape}: cursor move", large, "ms", 16)
        memory = 0.0
        for place, node in (("first", 1), ("middle", size // 2), ("last", size - 1)):
            taken, peak = _toggle(home, canvas, node, size)
            memory = max(memory, peak)
            yield Figure(f"{shape}: toggle the {place} wire", taken, "ms", limit)
        yield Figure(f"{shape}: the first wire on, unforeseen", _unforeseen(content), "ms of CPU", limit)
        yield Figure(f"{shape}: peak memory", memory, "MB", 200)
    yield Figure(f"compile {size // 2:,} turns", _compile(size // 2), "ms", 20)
