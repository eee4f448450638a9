import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.core.history.recording import questions
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.history.find import find
from thoughtdag.core.history.index import fold
from thoughtdag.core.history.report import find_lines, snippet

TEXT = '重跑gen-itgc后用户身份 foo.bar c++ a lone " Straße ÉTÉ 100% a_b x[0]*y? two\n  lines'


@pytest.mark.parametrize(
    "phrase",
    [
        "用户",
        "itgc",
        "itgc后用",
        "foo.bar",
        "C++",
        '"',
        "STRASSE",
        "été",
        "0%",
        "x[0]*y?",
        "two lines",
        "-it",
    ],
)
def test_any_part_of_a_text_is_found(history, phrase):
    history.add("/p", TEXT)
    history.add("/p", "foo bar c and 用 户 100 x0y")
    assert questions(find(history.index, phrase)) == [TEXT]


@pytest.mark.parametrize(
    "phrase", ["foo?bar", "foo*lone", "a%b", "foo_bar", "[f]oo", "bar foo", "x" * 100_000]
)
def test_nothing_is_a_wildcard(history, phrase):
    history.add("/p", TEXT)
    assert find(history.index, phrase).total == 0


@given(
    text=st.text("aZ.ß用*?[]' \n\x01", min_size=1, max_size=60),
    start=st.integers(0, 30),
    size=st.integers(1, 50),
)
def test_a_phrase_is_found_exactly_where_it_stands(history, text, start, size):
    history.index.execute("DELETE FROM sessions")
    history.add("/p", text, said="", id=text)
    for phrase in filter(fold, (text[start : start + size], text[::-1][:size])):
        assert bool(find(history.index, phrase).total) == (fold(phrase) in fold(text))


def test_text_after_a_nul_is_found(history):
    history.add("/p", "before\0afterwards")
    assert find(history.index, "afterwards").total == 1


def test_each_field_can_be_searched_alone(history):
    history.add("/p", "a pelican?")
    history.add("/p", "which bird?", said="A Pelican.")
    history.add("/p", "", said="", material="pelicans dive")
    matches = {
        within: [hit.match for hit in find(history.index, "pelican", within=within).hits] for within in "qam"
    }
    assert matches == {"q": ["question"], "a": ["answer"], "m": ["material"]}
    found = find(history.index, "pelican", limit=2)
    assert (found.total, [hit.turn for hit in found.hits]) == (3, [3, 2])
    assert "  ≈ (unverified) A Pelican." in find_lines(found)


def test_filters(history, shop, tmp_path):
    history.add(shop.top / "src", "tax 1", id="a", time="2026-01-31T23:59:59Z")
    history.add(
        shop.worktree(tmp_path / "tree"), "tax 2", id="b", runner="codex", time="2026-02-01T00:00:00Z"
    )
    history.add(f"{shop.top}-other", "tax 3", id="c", time="2026-03-01T00:00:00Z")
    history.add(shop.top, "tax 4", id="d", session={"kind": "subthread", "parent": "a"})

    def numbers(**filters):
        return "".join(question[-1] for question in questions(find(history.index, "tax", **filters)))

    assert numbers() == "321"
    assert numbers(subthreads=True) == "3214"
    assert numbers(runner="codex") == "2"
    assert numbers(project=str(shop.top)) == numbers(project=str(tmp_path / "tree/src")) == "21"
    assert numbers(until="2026-01-31") == "1"
    assert numbers(since="2026-02", until="2026-02") == "2"


def test_a_snippet_shows_the_phrase_after_letters_that_fold_to_two(history):
    history.add("/p", "ß" * 500 + " Needle " + "x" * 500)
    text = snippet(find(history.index, "needle").hits[0], "needle")
    assert " Needle " in text
    assert len(text) < 200


def test_an_empty_phrase_is_refused(history):
    with pytest.raises(Problem, match="empty"):
        find(history.index, " \n")
