"""`find` on real sessions: how many of their errors, commits and words of the user it misses."""

import json
from collections.abc import Iterator
from pathlib import Path

from .figure import Figure
from .real import REAL, RealHome

LISTS = {
    "errors": "t",
    "commits": "t",
    "user_words": "q",
    "queued_words": "q",
}  # and where each is looked for


def measure(home: Path, megabytes: int) -> Iterator[Figure]:
    """The sessions are of one size, so `megabytes` changes nothing."""
    real = RealHome(home)
    facts = json.loads((REAL / "facts.json").read_text())
    for name, within in LISTS.items():
        missed = [
            fact["phrase"]
            for fact in facts[name]
            if all(
                hit["session"] != fact["session"]
                for hit in real.run("find", fact["phrase"], "--in", within)["hits"]
            )
        ]
        note = "; ".join([f"{len(missed)} of {len(facts[name])}", *missed])
        yield Figure(
            f"find: {name.replace('_', ' ')} missed", 100 * len(missed) / len(facts[name]), "%", 10, note
        )
    size = sum(path.stat().st_size for path in real.logs.rglob("*") if path.is_file())
    yield Figure(
        "index: size on real sessions", 100 * real.run("status")["bytes"] / size, "% of the logs", 15
    )
