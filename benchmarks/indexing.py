"""A cold `thoughtdag index` as a whole process, beside fast-resume building its own index."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from .corpus import Skipped, corpus, peer
from .figure import Figure

PEER_VERSION = "2.14.0"
ROUNDS = 5

# A process starts with its parent's peak memory as its own, so the parent has to be a small one.
_LAUNCHER = """import os, sys
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", status, used.ru_utime + used.ru_stime, used.ru_maxrss, end="")"""
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Build(NamedTuple):
    output: str
    seconds: float  # of CPU, user and system, on all threads
    memory: int
    size: int


def measure(home: Path, megabytes: int) -> Iterator[Figure]:
    logs = corpus(megabytes)
    truth = json.loads((logs / "truth.json").read_text())
    try:
        rival = peer("fast-resume", PEER_VERSION, "fr")
    except Skipped as reason:
        rival = None
        print(f"index: CPU time is not compared: {reason}")
    ours, theirs = [], []
    # In turns, so that a change in the machine's load falls on both.
    for _ in range(ROUNDS if megabytes <= 500 else 1):
        ours.append(_build(home, logs, Path(sys.executable).with_name("thoughtdag"), "index", "--json"))
        if rival:
            theirs.append(_build(home, logs, rival, "--json", "walrus"))
    for name in ("sessions", "turns"):
        found = [json.loads(build.output)[name] for build in ours]
        wrong = max(abs(count - truth[name]) for count in found)
        yield Figure(f"index: {name} miscounted", wrong, name, 0, f"{found[0]:,} of {truth[name]:,}")
    seconds = median(build.seconds for build in ours)
    if theirs:
        ratios = sorted(a.seconds / b.seconds for a, b in zip(ours, theirs, strict=True))
        note = f"{seconds:.2f} s against {median(build.seconds for build in theirs):.2f} s"
        spread = f"{ratios[0]:.2f} to {ratios[-1]:.2f}"
        yield Figure("index: CPU time", median(ratios), "x fast-resume", 0.8, f"{note}; {spread}")
    else:
        yield Figure("index: CPU time", seconds, "s", float("inf"))
    note = f"fast-resume: {max(build.memory for build in theirs) / 1e6:.0f} MB" if theirs else ""
    yield Figure("index: peak memory", max(build.memory for build in ours) / 1e6, "MB", 100, note)
    size = max(build.size for build in ours)
    note = f"{size / 1e6:,.1f} of {truth['bytes'] / 1e6:,.1f} MB"
    yield Figure("index: size", 100 * size / truth["bytes"], "% of the logs", 15, note)


def _build(home: Path, logs: Path, *command: str | Path) -> Build:
    """Into a new folder, which is all that either program writes to."""
    with tempfile.TemporaryDirectory(dir=home) as folder:
        printed = subprocess.run(
            [sys.executable, "-S", "-c", _LAUNCHER, *command],
            env={"HOME": str(logs), "TDAG_HOME": folder, "XDG_CACHE_HOME": folder, "LANG": "C.UTF-8"},
            cwd=folder,
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        ).stdout
        size = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
    output, status, seconds, memory = printed.rsplit(" ", 3)
    if int(status) or not size:
        raise RuntimeError(f"{command[0]} built no index in a new folder: {output[-300:]}")
    return Build(output, float(seconds), int(memory) * _RSS_UNIT, size)
