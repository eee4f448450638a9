"""This measures briefs and condensed trees of long real sessions, against version 0.1.0's hand-off."""

import io
import json
import subprocess
import sys
import tarfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median

from thoughtdag.core.base.paths import Paths
from thoughtdag.core.store.store import Store
from thoughtdag.core.store.workspace import Workspace

from .corpus import ROOT, Skipped
from .figure import Figure
from .queries import THOUGHTDAG
from .real import RealHome
from .terminal import Terminal

RELEASE, LONG = "9809800", 35_000
_OLD_SIZES = """
import contextlib, io, json
from thoughtdag.cli.main import main

def run(*words):
    printed = io.TextIOWrapper(io.BytesIO(), write_through=True)
    with contextlib.redirect_stdout(printed):
        main(["--json", *words])
    return json.loads(printed.buffer.getvalue())

sizes = {}
for session in run("sessions")["sessions"]:
    canvas = run("mirror", session["id"])["canvases"][0]["id"]
    sizes[session["id"]] = len(run("handoff", canvas, run("log", canvas)["nodes"][-1]["id"])["text"])
print(json.dumps(sizes))
"""


def _old_sizes(home: Path, real: RealHome) -> dict[str, int]:
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], capture_output=True, check=False)
    if archive.returncode:
        raise Skipped("version 0.1.0 is read from git's history, which is absent")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as packed:
        packed.extractall(home / "old", filter="data")
    environ = real.environ | {"TDAG_HOME": str(home / "old-data"), "PYTHONPATH": str(home / "old/src")}
    sizes: dict[str, int] = json.loads(
        subprocess.check_output([sys.executable, "-c", _OLD_SIZES], env=environ, cwd=home)
    )
    return sizes


def _seconds(real: RealHome, *words: str) -> float:
    start = time.perf_counter()
    real.run(*words)
    return time.perf_counter() - start


def _of_session(real: RealHome, session: str, old: int) -> Iterator[Figure]:
    name, canvas = session[:8], real.run("mirror", session)["canvases"][0]["id"]
    nodes = real.run("log", canvas)["nodes"]
    with closing(Store(Paths.find(real.environ))) as store:
        turns = Workspace(store, store.find(canvas)).canvas.nodes.values()
    steps = [step for node in turns for step in node.version.steps]
    words = [node["question"] for node in nodes] + [step.text for step in steps if step.kind == "user"]
    short = [text.strip() for text in words if 30 <= len(text.strip()) <= 400]
    commits = [hash[:7] or subject for step in steps for hash, subject in step.commits]
    brief = real.run("brief", session)["text"]
    built, last = real.run("condense", canvas, "--extract", "--yes"), nodes[-1]["id"]
    ends = built["copies"] | {each["condensed_from"][-1]: each["id"] for each in built["distilled"]}
    tree = real.run("handoff", canvas, ends.get(last, last))["text"]
    lost = sum(text not in brief or text not in tree for text in short) + sum(
        each not in brief for each in commits
    )
    yield Figure(f"{name}: brief", 100 * len(brief) / old, "% of a hand-off", 20, f"of {old:,} characters")
    yield Figure(f"{name}: condensed tree", 100 * len(tree) / old, "% of a hand-off", 40)
    yield Figure(f"{name}: lost", lost, "", 0, f"of {len(short)} messages and {len(commits)} commits")
    yield Figure(
        f"{name}: `brief`", median(_seconds(real, "brief", session) for _ in range(5)) * 1000, "ms", 300
    )


def _steps_shown(real: RealHome) -> float:
    """This session is one turn of 177 calls."""
    canvas = real.run("mirror", "8463c716")["canvases"][0]["id"]
    with Terminal([THOUGHTDAG, "open", canvas], real.logs, real.environ) as terminal:
        terminal.until("sends")
        terminal.rest(0.5)
        return terminal.press("L").until("┛")


def measure(home: Path, megabytes: int) -> Iterator[Figure]:
    """The sessions are of one size, so `megabytes` changes nothing."""
    real = RealHome(home)
    yield Figure("177 calls: the steps open", median(_steps_shown(real) for _ in range(3)), "ms", 150)
    for session, size in _old_sizes(home, real).items():
        if size > LONG:
            yield from _of_session(real, session, size)
