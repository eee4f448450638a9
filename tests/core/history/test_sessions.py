import pytest

from tests.core.history.recording import touch
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.history.find import find
from thoughtdag.core.history.report import opener, recall_lines
from thoughtdag.core.history.sessions import list_sessions, recall, resolve_session, turns_of


def test_the_newest_comes_first_and_sub_threads_are_hidden(history):
    for id in "aba":
        history.add(f"/{id}", f"About {id}", id=id)
    history.add("/a", "Audit", id="c", session={"kind": "subthread", "parent": "a"})
    history.add("/a", "", id="d", said="", material="Notes", session={"kind": "memory"})
    listed = [(each.id, each.title, each.turns) for each in list_sessions(history.index)]
    assert listed == [("a", "About a", 2), ("b", "About b", 1)]
    assert [each.id for each in list_sessions(history.index, subthreads=True, project="/a")] == ["c", "a"]


def test_an_exact_id_wins_and_a_prefix_must_be_unambiguous(history):
    for id in ("ab", "abc", "abd1", "xyz"):
        history.add("/p", "Q", id=id)
    history.add("/p", "Q", id="xyz/agent", session={"kind": "subthread", "parent": "xyz"})
    assert [resolve_session(history.index, each).id for each in ("ab", "abd", "x")] == ["ab", "abd1", "xyz"]
    for prefix, cause in (("a", "fits 3 sessions"), ("%", "no session"), ("", "no session")):
        with pytest.raises(Problem, match=cause):
            resolve_session(history.index, prefix)


def test_two_agents_with_one_id_are_told_apart(history):
    history.add("/p", "first")
    history.add("/p", "second", runner="pi")
    assert opener(find(history.index, "second").hits[0]) == "thoughtdag open pi:s --turn 1"
    assert recall(history.index, "pi:s", 1).question == "second"


def test_a_recalled_turn_tells_changes_from_attempts(history):
    calls = touch("read", "/p/a"), touch("edit", "/p/b", "no", ok=False), touch("edit", "/p/c", "new", "old")
    history.add("/p", "Fix \x1b[2J", *calls)
    turn = recall(history.index, "s", 1)
    assert [(tool.files, len(tool.changes)) for tool in turn.tools] == [
        (["/p/a"], 0),
        (["/p/b"], 0),
        (["/p/c"], 1),
    ]
    lines = recall_lines(turn)
    assert lines[-4:] == ["Read /p/a", "Edit (failed) /p/b", "Edit", "  Δ /p/c: old → new"]
    assert "Fix ␛[2J" in lines


@pytest.mark.parametrize("number", [0, -1, 2, 10**30])
def test_a_turn_that_is_not_there_is_named(history, number):
    history.add("/p", "Q")
    with pytest.raises(Problem, match="It has 1 turn, from 1"):
        recall(history.index, "s", number)


def test_a_rewind_is_a_branch(history):
    history.add("/p", "root")
    history.add("/p", "mongo")
    history.add("/p", "sqlite", parent=0)
    turns = turns_of(history.index, resolve_session(history.index, "s").row)
    assert [(turn.parent, turn.abandoned) for turn in turns] == [
        (None, False),
        (("s", 1), True),
        (("s", 1), False),
    ]
