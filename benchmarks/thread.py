"""This reads and types in the thread of a long canvas, and opens a very long answer."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median

from thoughtdag.core.base.paths import Paths
from thoughtdag.core.store.records import NewCanvas
from thoughtdag.core.store.store import Store

from .everyday import SECTION
from .figure import Figure
from .graphs import chain
from .terminal import Terminal
from .workspace import opened

KEYS = 40
PAGE_UP = "\x1b[5~"


def _keys(terminal: Terminal, key: str, shown: str) -> tuple[float, float]:
    """Returns the milliseconds until a key is drawn, and the kilobytes that it costs."""
    terminal.rest(1)
    times, before = [], terminal.written
    for _ in range(KEYS):
        times.append(terminal.press(key).until(shown))
        terminal.read_for(0.1)
    return median(times), (terminal.written - before) / KEYS / 1000


def _long_answer(home: Path) -> float:
    with opened(home, "long", 1) as terminal:
        terminal.until("sends")
        terminal.rest(0.5)
        terminal.press("\t").rest(0.5)
        return terminal.press("J").until("The pool")


def measure(home: Path, size: int) -> Iterator[Figure]:
    long = chain(3)
    answer = SECTION * (200_000 // len(SECTION))
    # The first block of a language loads its lexer, whatever the answer's length, so one comes earlier.
    long.put(long.nodes["n1"].with_version(0, answer="```python\npass\n```"))
    long.put(long.nodes["n2"].with_version(0, answer=f"{'Start. ' * 40}\n\n{answer}"))
    with closing(Store(Paths.find({"XDG_DATA_HOME": str(home / ".local/share")}))) as store:
        store.add([NewCanvas("chain", chain(size)), NewCanvas("long", long)])
    with opened(home, "chain", size - 1) as terminal:
        terminal.until("sends")
        terminal.press("a").until("send")
        yield Figure("thread: a page up", _keys(terminal, PAGE_UP, "example-8b")[0], "ms", 16)
        time, traffic = _keys(terminal, "Z", "Z")
        yield Figure("thread: a typed key", time, "ms", 16)
        yield Figure("thread: a typed key", traffic, "KB", 2)
        terminal.press("\x1b[200~")
        for _ in range(500):
            terminal.press("The queue grows after each deploy. " * 29)
        terminal.press("\x1b[201~").until("pasted")
        time, traffic = _keys(terminal, "Q", "Q")
        yield Figure("500 KB draft: a typed key", time, "ms", 16)
        yield Figure("500 KB draft: a typed key", traffic, "KB", 2)
    yield Figure("200 KB answer: first screen", median(_long_answer(home) for _ in range(5)), "ms", 50)
