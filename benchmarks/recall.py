"""Recall: how much of the evidence it brings, and how fast.

The evidence is read from beside the checkout: real sessions with model-labelled questions, and LoCoMo
(Maharana et al., Snap Research; CC BY-NC 4.0). To measure embeddings too, set BENCHMARK_MODELS to the
`models` folder that `thoughtdag embeddings on` filled.
"""

import json
import os
import sqlite3
import subprocess
import sys
import tarfile
import time
from collections.abc import Iterator
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from statistics import mean, median

from thoughtdag.core.base.paths import Paths
from thoughtdag.core.graph.recall import Recall
from thoughtdag.core.history.index import fold, open_index
from thoughtdag.core.history.side_files import path_beside
from thoughtdag.core.jobs.gauge import Gauge
from thoughtdag.core.memory.recall import vectors
from thoughtdag.core.memory.recall.excerpts import update
from thoughtdag.core.memory.recall.recaller import Recaller
from thoughtdag.core.models.connections import Connections
from thoughtdag.core.store.settings import AMOUNTS, Amount, Settings
from thoughtdag.core.store.store import Store

from .corpus import ROOT, Skipped, corpus
from .figure import Figure, milliseconds
from .real import REAL

LOCOMO = ROOT.parent / "shared" / "data" / "locomo" / "locomo-first5.json"
WRITER = ROOT.parent / "shared" / "tools" / "locomo_home.py"
GROUPS = {"tuned on": (0, 2, 3), "held out": (1, 4)}
UNRELATED = (
    "hi",
    "thanks, that works",
    "why?",
    "make it shorter",
    "Can you explain that in more detail?",
    "What is the capital of Mongolia?",
    "How far is the Moon from the Earth?",
    "Write a haiku about autumn rain",
    "How do I reverse a linked list in Rust?",
    "What is the boiling point of water at high altitude?",
    "Who won the World Cup in 1998?",
    "How does a memory foam mattress keep its shape?",
    "Which index fund has the best value?",
    "为什么天空是蓝色的",
)


def measure(home: Path, megabytes: int) -> Iterator[Figure]:
    yield from real_sessions(home / "real")
    yield from evidence(home)
    yield from speed(corpus(megabytes), home / "large")


def real_sessions(home: Path) -> Iterator[Figure]:
    if not REAL.exists():
        raise Skipped("The real sessions are read from ../shared, which is absent")
    with tarfile.open(REAL / "logs.tar.gz") as archive:
        archive.extractall(home, filter="data")
    data = home / "data"
    with closing(_indexed(home, data)) as index:
        update(index)
        yield from _scored(data, index, "words", 30)
        if models := os.environ.get("BENCHMARK_MODELS"):
            (data / "models").symlink_to(Path(models).resolve())
            vectors.fill(index, lambda done, total: None)
            yield from _scored(data, index, "embeddings", 20)


def _scored(data: Path, index: sqlite3.Connection, name: str, target: int) -> Iterator[Figure]:
    missed, noisy, tokens, times = [], [], [], []
    for asked in json.loads((REAL / "questions.json").read_text()):
        began = time.perf_counter()
        recall = _recall(data, index, asked["question"], "lean")
        times.append((time.perf_counter() - began) * 1000)
        if asked["kind"] == "general":
            noisy.append(bool(recall.recalled))
        else:
            texts = [fold(item.text) for item in recall.sent if item.session == asked["session"]]
            missed.append(not any(fold(phrase) in text for phrase in asked["evidence"] for text in texts))
            tokens.append(recall.tokens)
    note = f"of {len(missed)}, with {mean(tokens):,.0f} tokens a question"
    yield Figure(f"real, missed, {name}", 100 * mean(missed), "% of questions", target, note)
    yield Figure(f"real, noise, {name}", 100 * mean(noisy), "% of general", 15, f"of {len(noisy)}")
    yield Figure(f"real, time, {name}", median(times), "ms", 100, "the median")


def evidence(home: Path) -> Iterator[Figure]:
    if not (LOCOMO.exists() and WRITER.exists()):
        raise Skipped("LoCoMo is read from ../shared, which is absent")
    for name, conversations in GROUPS.items():
        counts, answered = [], 0
        for number in conversations:
            logs = home / f"locomo-{number}"
            subprocess.run(
                [sys.executable, WRITER, LOCOMO, str(number), logs], check=True, capture_output=True
            )
            with closing(_indexed(logs, logs / "data")) as index:
                update(index)
                for asked in json.loads((logs / "questions.json").read_text()):
                    got = {
                        (each.session, each.turn)
                        for each in _recall(logs / "data", index, asked["question"], "lean").sent
                    }
                    wanted = {(each["session"], each["turn"]) for each in asked["evidence"]}
                    counts.append((len(wanted - got), len(wanted)))
                answered += _answered(logs / "data", index)
        share = 100 * mean(missed / wanted for missed, wanted in counts)
        yield Figure(f"evidence missed, {name}", share, "% a question", 15, f"of {len(counts)} questions")
        missed, wanted = map(sum, zip(*counts, strict=True))
        yield Figure(f"evidence missed, {name}", 100 * missed / wanted, "% of all turns", 10, f"of {wanted}")
        asks = len(UNRELATED) * len(conversations)
        yield Figure(f"unrelated, answered, {name}", answered, "questions", 0, f"of {asks}")


def speed(logs: Path, data: Path) -> Iterator[Figure]:
    with closing(_indexed(logs, data)) as index:
        began = time.perf_counter()
        update(index)
        first = f"the first took {time.perf_counter() - began:.1f} s"
        size = Path(path_beside(index)).stat().st_size / 1e6
        idle = milliseconds(partial(update, index))
        yield Figure("update, nothing changed", idle, "ms", 100, f"{first}, for {size:.1f} MB")
        # Past questions, which are long and have common words and rare ones.
        questions = [text for (text,) in index.execute("SELECT question FROM texts WHERE turn % 250 = 3")]
        _recall(data, index, questions[0], "lean")
        for amount in AMOUNTS:
            times = []
            for question in questions:
                began = time.perf_counter()
                _recall(data, index, question, amount)
                times.append((time.perf_counter() - began) * 1000)
            note = f"the median of {len(times)}; the slowest {max(times):.0f} ms"
            yield Figure(f"recall, {amount}", median(times), "ms", 100, note)
        yield Figure(
            "unrelated, answered, large", _answered(data, index), "questions", 0, f"of {len(UNRELATED)}"
        )


@cache
def _recaller(data: Path) -> Recaller:
    paths = Paths(data, data)
    return Recaller(paths, Store(paths), Connections(paths, {}), Settings())


def _recall(data: Path, index: sqlite3.Connection, question: str, amount: Amount) -> Recall:
    """All that the composer does for a question."""
    return _recaller(data).by_rule(_recaller(data).shelf(index, question, "", Gauge(), amount))


def _answered(data: Path, index: sqlite3.Connection) -> int:
    return sum(bool(_recall(data, index, question, "lean").recalled) for question in UNRELATED)


def _indexed(logs: Path, data: Path) -> sqlite3.Connection:
    environ = {"HOME": str(logs), "TDAG_HOME": str(data), "LANG": "C.UTF-8"}
    command = [str(Path(sys.executable).with_name("thoughtdag")), "index"]
    subprocess.run(command, env=environ, check=True, capture_output=True)
    return open_index(str(data))
