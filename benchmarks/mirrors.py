"""Following a session: an append on a long log and on a short one, its delay, and the cost of waiting."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median
from unittest import mock

from thoughtdag.core.base.paths import Paths
from thoughtdag.core.history.sessions import resolve_session
from thoughtdag.core.store.store import Store
from thoughtdag.core.store.workspace import Workspace
from thoughtdag.importers.agents.freshness import current_index
from thoughtdag.importers.agents.mirrors import append_new, mirror

from .figure import Figure
from .terminal import Terminal

TURNS = {"short": 5, "long": 2000}  # of 50 KB each
APPENDS, IDLE_SECONDS = 21, 30


def _turn(session: str, number: int) -> bytes:
    steps: list[tuple[str, object]] = [("user", f"Question {number}?")]
    for call in range(5):
        id, output = f"t{number}-{call}", f"line of output {number} {call}\n" * 370
        steps += [
            (
                "assistant",
                [{"type": "tool_use", "id": id, "name": "Bash", "input": {"command": f"make {id}"}}],
            ),
            ("user", [{"type": "tool_result", "tool_use_id": id, "content": output}]),
        ]
    steps.append(("assistant", f"Answer {number}."))
    records = (
        {"type": kind, "uuid": f"{session}{step}", "parentUuid": f"{session}{step - 1}" if step else None}
        | {"sessionId": session, "cwd": "/p", "message": {"role": kind, "content": content}}
        for step, (kind, content) in enumerate(steps, number * len(steps))
    )
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def _append(folder: Path, session: str, numbers: range) -> None:
    with (folder / f"{session}.jsonl").open("ab") as log:
        log.writelines(_turn(session, number) for number in numbers)


def measure(home: Path, size: int) -> Iterator[Figure]:
    (folder := home / ".claude/projects/-p").mkdir(parents=True)
    for session, turns in TURNS.items():
        _append(folder, session, range(turns))
    megabytes = (folder / "long.jsonl").stat().st_size / 1e6
    taken: dict[str, list[float]] = {session: [] for session in TURNS}
    with (
        mock.patch.dict(os.environ, HOME=str(home)),
        closing(Store(Paths.find())) as store,
        closing(current_index()) as index,
    ):
        began = time.process_time()
        canvases = {id: mirror(store, index, resolve_session(index, id)).canvas for id in TURNS}
        first = time.process_time() - began
        workspaces = {id: Workspace(store, canvas) for id, canvas in canvases.items()}
        for extra in range(APPENDS):
            for session, turns in TURNS.items():
                _append(folder, session, range(turns + extra, turns + extra + 1))
                began = time.perf_counter()
                assert append_new(workspaces[session], index) == 1
                taken[session].append((time.perf_counter() - began) * 1000)
    short, long = median(taken["short"]), median(taken["long"])
    note = f"{long:.0f} ms and {short:.0f} ms; the first mirror took {first:.0f} s"
    yield Figure(f"append to a {megabytes:.0f} MB log", long / short, "× a short one", 1.2, note)

    with Terminal([sys.executable, "-m", "thoughtdag.cli", "open", canvases["short"].id], home) as terminal:
        terminal.until("sends")
        terminal.rest(3)
        delays = []
        for number in range(TURNS["short"] + APPENDS, TURNS["short"] + APPENDS + 5):
            _append(folder, "short", range(number, number + 1))
            delays.append(terminal.press("").until(f"Answer {number}."))
            terminal.rest(1)
        yield Figure("a new turn is drawn", max(delays), "ms", 1000, "the slowest of five")
        terminal.rest(5)
        before = terminal.cpu_seconds()
        time.sleep(IDLE_SECONDS)
        yield Figure(
            "idle, following a session",
            (terminal.cpu_seconds() - before) / IDLE_SECONDS * 100,
            "% of a core",
            1,
        )
