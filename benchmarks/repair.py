"""These figures time the offer of a repair, from the first turn of a chain whose turns hold numbers."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from random import Random
from statistics import median

from thoughtdag.core.base.paths import Paths
from thoughtdag.core.graph.canvas import Canvas, Change
from thoughtdag.core.graph.staleness import fingerprints
from thoughtdag.core.store.records import NewCanvas
from thoughtdag.core.store.store import Store

from .figure import Figure
from .graphs import chain
from .workspace import opened

_RUNS = 3
# Small numbers recur, so most turns echo. Large ones rarely do, so each has to be tried as a result.
_LARGEST = {"small": 5000, "large": 10**9}


def numbered(turns: int, largest: int) -> Change:
    random, content = Random(0), chain(turns)
    for id, node in list(content.nodes.items()):
        assert node
        a, b, c, d, e = (random.randrange(2, largest) for _ in range(5))
        listed = ", ".join(str(random.randrange(2, largest)) for _ in range(60 if id == "n0" else 1))
        answer = f"It takes {c} ms for {d} rows, which leaves {e}. See {listed}."
        content.put(node.with_version(0, question=f"What about {a} rows in {b} tables?", answer=answer))
    canvas = Canvas().apply(content)
    for id, fingerprint in fingerprints(canvas).items():
        content.nodes[id] = canvas.nodes[id].with_version(0, fingerprint=fingerprint)
    return content


def _menu(home: Path, canvas: str) -> float:
    with opened(home, canvas, 0) as terminal:
        terminal.until("sends")
        terminal.rest(0.3)
        return terminal.press("R").until("Prune it alone") / 1000


def _command(home: Path, canvas: str) -> float:
    start = time.perf_counter()
    words = [sys.executable, "-m", "thoughtdag.cli", "repair", canvas, "n0"]
    subprocess.run(words, env={"HOME": str(home), "LANG": "C.UTF-8"}, capture_output=True, check=True)
    return time.perf_counter() - start


def measure(home: Path, size: int) -> Iterator[Figure]:
    usual = size // 5
    lengths = usual // 4, usual, usual * 4
    with closing(Store(Paths.find({"XDG_DATA_HOME": str(home / ".local/share")}))) as store:
        store.add(
            [NewCanvas(f"{name}{n}", numbered(n, most)) for name, most in _LARGEST.items() for n in lengths]
        )
    ways: dict[str, Callable[[Path, str], float]] = {"R": _menu, "repair": _command}
    for name in _LARGEST:
        for way, timed in ways.items():
            short, middle, long = (median(timed(home, f"{name}{n}") for _ in range(_RUNS)) for n in lengths)
            title = f"{way}, {name} numbers"
            yield Figure(title, middle, "s", 2, f"at {usual:,} turns; {short:.2f} s at {lengths[0]:,}")
            yield Figure(title, long / middle, "× as long", 5, f"at {lengths[2]:,} turns: {long:.2f} s")
