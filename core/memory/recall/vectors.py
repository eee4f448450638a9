"""This module keeps a vector for each passage, and finds those nearest in meaning to a question.

They are in the word index's file, so whatever erases a turn erases its vectors too.
"""

import atexit
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from ...base.errors import Problem
from ...history import side_files
from ...history.hits import Reading
from . import embedder, word_index
from .candidates import Candidates, Layout
from .embedder import SCALE, WIDTH
from .word_index import BITS

MOST = 50_000  # passages, the newest; this bounds the time of a question
_OF_A_TURN = 200
_NEAREST = 100
_UNRELATED = 0.2  # a cosine that any two texts may have

_WAITING = """SELECT number, length(data) FROM entries LEFT JOIN vectors USING (number)
    ORDER BY day DESC, number DESC"""
# Python aborts if it exits while a background thread is inside the runtime.
_BUSY = threading.Lock()
atexit.register(_BUSY.acquire, timeout=5)


class Nearest(NamedTuple):
    cosines: dict[int, float]  # by passage
    floor: float  # the others are no nearer than this
    entries: set[int]  # those that have vectors


def fill(index: sqlite3.Connection, progress: Callable[[int, int], object], seconds: float = inf) -> None:
    """Embeds the turns that wait, newest first. `progress` counts turns, and may raise."""
    data, path = Path(side_files.folder_of(index)), side_files.path_beside(index)
    if not (embedder.is_on(data) and (file := word_index.identity(path))):
        return
    try:
        with closing(word_index.connect(path)) as words:
            words.execute("PRAGMA synchronous = NORMAL")
            with Reading(words):
                layout, sizes = Layout.of(words), words.execute(_WAITING).fetchall()
            room, deadline = MOST * WIDTH, time.monotonic() + seconds
            for done, (entry, size) in enumerate(sizes):
                if room <= 0 and size is not None:
                    words.execute("DELETE FROM vectors WHERE number = ?", (entry,))
                elif room > 0 and size is None:
                    if time.monotonic() > deadline or not embedder.is_on(data):
                        return
                    size = _add(index, words, layout, entry, data, partial(progress, done, len(sizes)))
                room -= size or 0
    except sqlite3.DatabaseError as error:
        # A file that was erased meanwhile, or is damaged, is made anew by the next update.
        if word_index.identity(path) == file and not word_index.is_damage(error):
            raise Problem(f"Cannot use {path}: {error}. Check the disk's space, and try again.") from None


def _add(
    index: sqlite3.Connection,
    words: sqlite3.Connection,
    layout: Layout,
    entry: int,
    data: Path,
    tick: Callable[[], object],
) -> int:
    with Reading(index):
        turn = Candidates(index, layout, "", lambda ref, key: True).turn(entry)
    if not turn:
        return 0
    vectors = b""
    for passage in turn.passages[:_OF_A_TURN]:
        tick()
        with _BUSY:
            vectors += embedder.load(data)(passage.of(turn.texts))
    words.execute(
        "INSERT OR REPLACE INTO vectors SELECT number, ? FROM entries WHERE number = ?", (vectors, entry)
    )
    return len(vectors)


def counts(index: sqlite3.Connection) -> tuple[int, int]:
    """Returns how many turns have vectors, and how many there are."""
    with suppress(sqlite3.DatabaseError), closing(word_index.connect(side_files.path_beside(index))) as words:
        done, total = words.execute(
            "SELECT count(data), count(*) FROM entries LEFT JOIN vectors USING (number)"
        ).fetchone()
        return done, total
    return 0, 0


class _Matrix:
    """It is kept between questions, for as long as the vectors are unchanged."""

    latest: "_Matrix | None" = None

    def __init__(self, words: sqlite3.Connection, stamp: object) -> None:
        import numpy

        rows = words.execute(
            "SELECT number, data FROM vectors WHERE length(data) % ? = 0", (WIDTH,)
        ).fetchall()
        self.stamp = stamp
        self.entries = {entry for entry, _ in rows}
        self.passages = [(entry << BITS) + each for entry, data in rows for each in range(len(data) // WIDTH)]
        self.rows: Any = numpy.frombuffer(b"".join(data for _, data in rows), numpy.int8).reshape(-1, WIDTH)


def nearest(data: Path, words: sqlite3.Connection, candidates: Candidates, question: str) -> Nearest | None:
    """Returns None wherever words alone have to do. It is `fill` that reports a model which does not load."""
    if not embedder.is_on(data):
        return None
    stamp = (
        candidates.layout.edition,
        *words.execute("SELECT count(*), total(number) FROM vectors").fetchone(),
    )
    try:
        vector = embedder.load(data)(question)
    except Problem:
        return None
    import numpy

    if not (matrix := _Matrix.latest) or matrix.stamp != stamp:
        matrix = _Matrix.latest = _Matrix(words, stamp)
    products = numpy.einsum("ij,j->i", matrix.rows, numpy.frombuffer(vector, numpy.int8), dtype=numpy.int32)
    cosines: dict[int, float] = {}
    floor = _UNRELATED
    for place in numpy.argsort(-products).tolist():
        passage, cosine = matrix.passages[place], int(products[place]) / SCALE**2
        if cosine <= _UNRELATED or len(cosines) == _NEAREST:
            floor = max(floor, cosine)
            break
        if passage >> BITS in candidates.in_scope:
            cosines[passage] = cosine
    return Nearest(
        {passage: each for passage, each in cosines.items() if each > floor}, floor, matrix.entries
    )
