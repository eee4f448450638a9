"""This streams six answers side by side, and presses keys meanwhile."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median, quantiles
from time import monotonic

from tests.fake_model import FakeModel
from thoughtdag.core.base.paths import Paths
from thoughtdag.core.store.records import NewCanvas
from thoughtdag.core.store.store import Store

from .everyday import SECTION
from .figure import Figure
from .graphs import chain
from .terminal import Terminal
from .workspace import opened

STREAMS, WORDS_A_SECOND, SECONDS, KEYS = 6, 50, 8, 60
ASKED_FROM = 50  # The canvas is large, and the request is of an everyday size.
F6 = "\x1b[17~"


def _wait_for_indexing(terminal: Terminal) -> None:
    """Recall indexes a new canvas once, in the background, and that is no cost of the streams."""
    spent = -1.0
    while terminal.cpu_seconds() - spent > 0.05:
        spent = terminal.cpu_seconds()
        terminal.read_for(1)


def measure(home: Path, size: int) -> Iterator[Figure]:
    with closing(Store(Paths.find({"XDG_DATA_HOME": str(home / ".local/share")}))) as store:
        store.add([NewCanvas("chain", chain(size))])
    answer = SECTION * (60 * WORDS_A_SECOND // len(SECTION.split()))
    with (
        FakeModel(answer, delay=1 / WORDS_A_SECOND) as fake,
        opened(home, "chain", min(ASKED_FROM, size - 1), fake.environ) as terminal,
    ):
        terminal.until("sends")
        terminal.press("a").until("preview")
        terminal.press("Why?").rest(0.5)
        _wait_for_indexing(terminal)
        terminal.press(F6).until("Nobody")
        terminal.press(" j" * STREAMS).until(f"{STREAMS} answers")
        terminal.press("\r").until("rule out")
        terminal.read_for(3)
        assert len(fake.requests) == STREAMS

        began, spent, written = monotonic(), terminal.cpu_seconds(), terminal.written
        terminal.read_for(SECONDS)
        seconds = monotonic() - began
        share = 100 * (terminal.cpu_seconds() - spent) / seconds
        traffic = f"{(terminal.written - written) / seconds / 1000:.0f} KB/s"
        yield Figure(
            "six streams", share, "% of a core", 30, f"{WORDS_A_SECOND} words a second each, {traffic}"
        )

        times = []
        for number in range(1, KEYS + 1):
            times.append(terminal.press("l").until(f"{number % STREAMS + 1} of {STREAMS} "))
            terminal.read_for(0.13)
        yield Figure("six streams: a key", median(times), "ms", 50, "the median")
        yield Figure("six streams: a key", quantiles(times, n=20)[-1], "ms", 50, "the 95th percentile")
