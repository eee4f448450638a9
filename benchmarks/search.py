"""`find` on real sessions: how many of their errors, commits and words of the user it misses."""

import json
import subprocess
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .corpus import ROOT, Skipped
from .figure import Figure
from .queries import THOUGHTDAG

REAL = ROOT.parent / "shared" / "data" / "real-sessions"
LISTS = {
    "errors": "t",
    "commits": "t",
    "user_words": "q",
    "queued_words": "q",
}  # and where each is looked for


def measure(home: Path, megabytes: int) -> Iterator[Figure]:
    """The sessions are of one size, so `megabytes` changes nothing."""
    if not REAL.exists():
        raise Skipped("the real sessions are read from ../shared, which is absent")
    logs = home / "logs"
    with tarfile.open(REAL / "logs.tar.gz") as packed:
        packed.extractall(logs, filter="data")
    environ = {"HOME": str(logs), "TDAG_HOME": str(home / "data"), "LANG": "C.UTF-8"}

    def run(*words: str) -> Any:
        command = [THOUGHTDAG, "--json", *words]
        return json.loads(
            subprocess.run(command, env=environ, cwd=home, stdout=subprocess.PIPE, check=True).stdout
        )

    facts = json.loads((REAL / "facts.json").read_text())
    for name, within in LISTS.items():
        missed = [
            fact["phrase"]
            for fact in facts[name]
            if all(
                hit["session"] != fact["session"]
                for hit in run("find", fact["phrase"], "--in", within)["hits"]
            )
        ]
        note = "; ".join([f"{len(missed)} of {len(facts[name])}", *missed])
        yield Figure(
            f"find: {name.replace('_', ' ')} missed", 100 * len(missed) / len(facts[name]), "%", 10, note
        )
    size = sum(path.stat().st_size for path in logs.rglob("*") if path.is_file())
    yield Figure("index: size on real sessions", 100 * run("status")["bytes"] / size, "% of the logs", 15)
