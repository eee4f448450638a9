"""This times the workspace from a cold start, while the logs are still being indexed."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from tests.fake_model import FakeModel

from .corpus import corpus
from .figure import Figure
from .terminal import Terminal

STARTS = 5
_PROGRAM = [sys.executable, "-m", "thoughtdag.cli"]


def measure(home: Path, megabytes: int) -> Iterator[Figure]:
    yield from figures(corpus(megabytes), home)


def figures(logs: Path, home: Path) -> Iterator[Figure]:
    listed, answered = [], []
    for _ in range(STARTS):
        listed.append(_atlas(logs, tempfile.mkdtemp(dir=home)))
        answered.append(_question(logs, tempfile.mkdtemp(dir=home)))
    for name, times in (("sessions are listed", listed), ("an answer begins", answered)):
        yield Figure(
            f"cold start: {name}", median(times), "ms", 1000, f"{min(times):.0f} to {max(times):.0f}"
        )


def _atlas(logs: Path, data: str) -> float:
    with Terminal(_PROGRAM, logs, {"TDAG_HOME": data}) as terminal:
        return terminal.until("Browse your agents") + terminal.press("2").until("claude-code")


def _question(logs: Path, data: str) -> float:
    subprocess.run(
        [*_PROGRAM, "new", "first"],
        env={"HOME": str(logs), "TDAG_HOME": data},
        check=True,
        capture_output=True,
    )
    with (
        FakeModel("Pelican") as fake,
        Terminal([*_PROGRAM, "open", "first"], logs, {"TDAG_HOME": data, **fake.environ}) as terminal,
    ):
        waits = terminal.until("sends"), terminal.press("a").until("recall")
        return (
            sum(waits) + terminal.press("Which bird?").until("bird?") + terminal.press("\r").until("Pelican")
        )
