"""`why` and `find` as whole processes, the check for new logs included, against Python's own start."""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from statistics import median

from .corpus import corpus
from .figure import Figure

ROUNDS = 21
PYTHON = [sys.executable, "-c", "pass"]
THOUGHTDAG = str(Path(sys.executable).with_name("thoughtdag"))


def cpu_milliseconds(words: list[str], environ: dict[str, str], folder: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(words, env=environ, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) * 1000


def measure(home: Path, megabytes: int) -> Iterator[Figure]:
    yield from figures(corpus(megabytes), home)


def figures(logs: Path, home: Path) -> Iterator[Figure]:
    truth = json.loads((logs / "truth.json").read_text())
    environ = {"HOME": str(logs), "TDAG_HOME": str(home), "LANG": "C.UTF-8"}

    def run(words: list[str]) -> bytes:
        return subprocess.run(words, env=environ, cwd=home, stdout=subprocess.PIPE, check=True).stdout

    def is_found(planted: dict[str, object]) -> bool:
        hits = json.loads(run([THOUGHTDAG, "find", str(planted["phrase"]), "--json"]))["hits"]
        return [(hit["session"], hit["turn"]) for hit in hits] == [(planted["session"], planted["turn"])]

    def is_counted(path: str, turns: int) -> bool:
        return json.loads(run([THOUGHTDAG, "why", path, "--json"]))["counts"].get("changed") == turns

    phrases, edited = truth["phrases"], truth["edited_turns"]
    missed = sum(not is_found(planted) for planted in phrases)
    yield Figure("find: phrases missed", missed, "phrases", 0, f"of {len(phrases)}")
    wrong = sum(not is_counted(path, turns) for path, turns in edited.items())
    yield Figure("why: files miscounted", wrong, "files", 0, f"of {len(edited)}")

    busiest, quietest = max(edited, key=edited.get), min(edited, key=edited.get)
    queries = {
        "why, the most edited file": (5, ["why", busiest]),
        "why, a file edited once": (5, ["why", quietest]),
        "why --json": (5, ["why", busiest, "--json"]),
        "why --check": (5, ["why", "--check", busiest]),
        "find, a rare phrase": (6, ["find", phrases[0]["phrase"]]),
        "find, a common word": (6, ["find", "the"]),
        "find, the nearest turns": (10, ["find", " ".join(reversed(phrases[0]["phrase"].split()))]),
        "find --json": (6, ["find", phrases[0]["phrase"], "--json"]),
    }

    def timed(
        name: str, target: int, words: list[str], before: Callable[[], object] = lambda: None
    ) -> Figure:
        pairs = []
        for _ in range(ROUNDS):
            before()
            # In pairs, so that a change in the machine's load falls on both.
            pairs.append(
                (
                    cpu_milliseconds([THOUGHTDAG, *words], environ, home),
                    cpu_milliseconds(PYTHON, environ, home),
                )
            )
        ours, python = map(median, zip(*pairs, strict=True))
        ratio = median(query / start for query, start in pairs)
        return Figure(name, ratio, "× python's CPU", target, f"{ours:.1f} ms against {python:.1f} ms")

    for name, (target, words) in queries.items():
        yield timed(name, target, words)

    grow = _growing_copy(logs, home / "growing")
    run([THOUGHTDAG, "sources", "--add", str(home / "growing")])
    time.sleep(1.1)  # a folder or a setting is not trusted until it has been still for a second
    run([THOUGHTDAG, "index"])
    yield timed("why, after a log has grown", 10, ["why", busiest], grow)


def _growing_copy(logs: Path, folder: Path) -> Callable[[], None]:
    """Copies a log as a session of its own, and returns what adds a question to that."""
    source = sorted(logs.glob(".claude/projects/*/*.jsonl"), key=lambda path: path.stat().st_size)[-1]
    folder.mkdir()
    copy, numbers = folder / "growing.jsonl", count()
    copy.write_bytes(source.read_bytes().replace(source.stem.encode(), b"growing"))
    records = map(json.loads, reversed(copy.read_bytes().splitlines()))
    last = next(each for each in records if each.get("uuid"))

    def grow() -> None:
        number = next(numbers)
        record = {name: last[name] for name in ("sessionId", "cwd", "timestamp")}
        record |= {"type": "user", "message": {"role": "user", "content": f"Question {number}"}}
        record |= {"uuid": f"grown-{number}", "parentUuid": f"grown-{number - 1}" if number else last["uuid"]}
        with copy.open("a") as file:
            print(json.dumps(record), file=file)

    return grow
