"""What a day over SSH feels like: starting, holding a key down, and watching an answer arrive."""

import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from tests.fake_model import FakeModel
from thoughtdag.core.base.paths import Paths
from thoughtdag.core.store.records import NewCanvas
from thoughtdag.core.store.store import Store

from .figure import Figure
from .graphs import bushy, chain
from .workspace import first_frames, opened

EVERYDAY = 200  # nodes
HELD_KEYS, REPEAT_SECONDS = 150, 1 / 30
WORDS_A_SECOND, STREAM_SECONDS = 60, 15
SECTION = """## The pool

With **20** connections the queue in `db/pool.py` grows after each deploy, so the p99 rises until the workers
time out and retry, which makes the queue grow again.

- Raise it to 32.
- Keep the timeout.

```python
pool = Pool(size=32, overflow=8)
for job in jobs:
    pool.run(job)
```

"""


def _held(home: Path, canvas: str, size: int) -> float:
    """Kilobytes for each key, with the repaint that follows when it is let go."""
    with opened(home, canvas, size - 1) as terminal:
        terminal.until("sends")
        terminal.rest(0.7)
        before = terminal.written
        for _ in range(HELD_KEYS):
            terminal.press("k").read_for(REPEAT_SECONDS)
        terminal.rest(0.7)
        return (terminal.written - before) / HELD_KEYS / 1000


def _streaming(home: Path, canvas: str, size: int) -> tuple[float, float]:
    """The share of a core, and kilobytes a second."""
    with (
        FakeModel(SECTION * 100, delay=1 / WORDS_A_SECOND) as fake,
        opened(home, canvas, size - 1, fake.environ) as terminal,
    ):
        terminal.until("sends")
        terminal.press("r").until("Raise")
        terminal.read_for(1)
        used, written, began = terminal.cpu_seconds(), terminal.written, time.monotonic()
        terminal.read_for(STREAM_SECONDS)
        seconds = time.monotonic() - began
        return 100 * (terminal.cpu_seconds() - used) / seconds, (terminal.written - written) / seconds / 1000


def measure(home: Path, size: int) -> Iterator[Figure]:
    sizes = {
        (make, nodes): f"{make.__name__}{nodes}" for make in (chain, bushy) for nodes in (EVERYDAY, size)
    }
    with closing(Store(Paths.find({"XDG_DATA_HOME": str(home / ".local/share")}))) as store:
        store.add([NewCanvas(name, make(nodes)) for (make, nodes), name in sizes.items()])
    ours, bare = first_frames(home, sizes[bushy, EVERYDAY], EVERYDAY)
    yield Figure(
        "everyday: first frame", ours / bare, "× a bare app", 1.5, f"{ours:.0f} ms and {bare:.0f} ms"
    )
    for (_, nodes), name in sizes.items():
        yield Figure(f"{name}: a held key", _held(home, name, nodes), "KB a key", 2)
    for nodes in (EVERYDAY, size):
        share, traffic = _streaming(home, sizes[bushy, nodes], nodes)
        yield Figure(
            f"{sizes[bushy, nodes]}: streaming", share, "% of a core", 15, f"{traffic:.0f} KB a second"
        )
