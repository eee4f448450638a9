"""A large index finds with its sieve exactly what it would find without."""

import random

import pytest

from tests.importers.agents.indexed import append, log, refreshed, turn
from thoughtdag.core.history import sieve, upkeep
from thoughtdag.core.history.find import find
from thoughtdag.core.history.why import why


@pytest.fixture(autouse=True)
def small_sheets(monkeypatch):
    for name, value in {"LARGE_INDEX": 0, "CELL_BYTES": 100, "CELLS": 16}.items():
        monkeypatch.setattr(sieve, name, value)


def questions(seed, number):
    draw = random.Random(seed)
    return ["".join(draw.choices("abcdefgh.é漢", k=draw.randint(5, 60))) for _ in range(number)]


def sheets(index):
    return index.execute("SELECT count(*) FROM sieve_sheets").fetchone()[0]


def test_every_part_of_every_question_is_found():
    asked, draw = questions(0, 150), random.Random(1)
    log("s", *asked)
    with refreshed() as index:
        assert sheets(index) > 2
        left = sieve.sifted(index, "folded", [b"nowhere at all"])
        assert index.execute(f"SELECT count(*) FROM {left}").fetchone()[0] < 40
        for question in asked:
            start = draw.randrange(len(question))
            for part in (question, question[start:], question[start : start + 6], question[: start + 1]):
                assert find(index, part, within="q", limit=0).total == sum(part in each for each in asked)


def test_why_and_the_nearest_turns_see_through_it():
    log("s", *questions(0, 40), "The pelican rewrote /p/src/harbour.py", *questions(1, 80))
    with refreshed() as index:
        assert [hit.turn for hit in why(index, "/p/src/harbour.py", "/").hits] == [41]
        assert [hit.turn for hit in find(index, "rewrote pelican", near=True).nearest] == [41]


def test_a_row_that_is_used_again_is_found():
    first = log("a", "one")
    log("b", *questions(0, 100))
    with refreshed() as index:
        index.execute("DELETE FROM turns WHERE row > 1")
    append(first, turn("a", 1, "pelican harbour"))
    with refreshed() as index:
        assert find(index, "pelican harbour").total == 1


def test_a_forgotten_session_leaves_no_bits():
    log("s", *questions(0, 100))
    with refreshed() as index:
        upkeep.forget(index, 1)
        assert index.execute("SELECT count(*) FROM sieve_bits").fetchone() == (sheets(index),) == (0,)
