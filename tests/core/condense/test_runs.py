import pytest

from tests.graphs import build
from thoughtdag.core.condense.runs import scan, why_none

CHAIN = "a>b>c>d>e>f>g>x>y>z"


def runs(notation, **fields):
    return ["".join(run.ids) for run in scan(build(notation, **fields))]


def test_a_corridor_is_a_run_up_to_the_last_three_turns():
    assert runs(CHAIN) == ["abcdefg"]
    assert runs("a>b>c>x>y>z") == ["abc"]
    assert runs("a>b>x>y>z") == []


@pytest.mark.parametrize(
    "fields",
    [
        {"mark": "decision"},
        {"mark": "ruleout"},
        {"mark": "pivot"},
        {"pinned": True},
        {"archived": True},
        {"status": "running"},
    ],
)
def test_a_turn_that_must_stay_splits_a_run(fields):
    assert runs(CHAIN, d=fields) == ["abc", "efg"]


def test_an_unanswered_turn_splits_no_run():
    assert runs(CHAIN, d={"answer": ""}) == ["abcdefg"]


def test_an_open_mark_is_no_landmark():
    assert runs(CHAIN, d={"mark": "open"}) == ["abcdefg"]


@pytest.mark.parametrize("wires", ["note>d", "s~d", "s!>d", "d~s", "d!>s", "d>p>q>r"])
def test_any_second_wire_is_a_fork_or_a_merge(wires):
    assert runs(f"{CHAIN} {wires}") == ["abc", "efg"]


def test_a_material_is_never_folded_and_is_none_of_the_last_three():
    assert runs("a>b>c>note>e>f>g>x>y>note2>z>note3") == ["abc", "efg"]


def test_every_branch_keeps_its_last_three():
    assert runs(f"{CHAIN} d>s") == ["efg"]
    assert runs("a>b>c>d>e>f!>g>x>y>z") == ["abc"]


def test_with_no_runs_the_reasons_are_counted():
    reason = why_none(build("a>b>c>x>y>z", b={"pinned": True}))
    assert "3 among the last 3 of a branch; 1 pinned; 2 free, but not 3 in a row" in reason
    assert "no turns" in why_none(build("note"))
