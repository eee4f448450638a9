import pytest

from tests.core.history.recording import touch
from thoughtdag.core.history.records import Commit, ToolCall
from thoughtdag.core.history.sessions import list_sessions
from thoughtdag.core.history.titles import LENGTH, plain, tell_apart


def titles(history):
    tell_apart(history.index)
    return [each.title for each in sorted(list_sessions(history.index), key=lambda each: each.id)]


def committing(subject):
    return ToolCall("Bash", "git commit", True, commits=[Commit("abc1234", subject)])


@pytest.mark.parametrize("opening", ["/mode", "/init", "[Image #1]", "Warmup", "hi", "/model opus", ""])
def test_the_first_real_request_is_the_title(history, opening):
    history.add("/p", opening)
    history.add("/p", "/review the parser")
    assert titles(history) == ["/review the parser"]


def test_with_no_request_the_title_is_what_was_observed(history):
    history.add("/p", "/init", touch("create", "/p/CLAUDE.md"), id="a")
    history.add("/p", "/commit", committing("Round totals"), id="b")
    history.add("/p", "fix these", touch("edit", "/p/a.py"), id="c")
    history.add("/p", "/help", said="", id="d")
    assert titles(history) == ["Changed CLAUDE.md", "Round totals", "fix these · Changed a.py", "/help"]


def test_the_agents_title_wins_unless_it_is_a_placeholder(history):
    history.add("/p", "port the parser", id="a", session={"title": "**Parser** port"})
    history.add("/p", "port the lexer", id="b", session={"title": "New session - 2026-01-01T10:00:00Z"})
    assert titles(history) == ["Parser port", "port the lexer"]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("# Plan\n- **Fix** `cart.py`, see [the docs](https://a.b/c)", "Plan Fix cart.py, see the docs"),
        ("<task>Port it</task>", "Port it"),
        ("<ide_opened_file>The user opened a.py</ide_opened_file> Port it", "Port it"),
        ("Why?\n```py\nx = 1\n```\nIt fails", "Why? It fails"),
        ("read /Users/me/code/shop/src/cart.py now", "read cart.py now"),
        ("[Image #1] it\\\nbreaks", "it breaks"),
        ("2*3*4 in __init__ of Vec<T>, src/**/*.ts and /api/v1/users", None),
    ],
)
def test_a_title_is_plain_text(text, shown):
    assert plain(text) == (shown or text)


def test_sessions_that_start_alike_are_told_apart(history):
    start = "You are one of several workers on this repository, and must follow its rules closely. Now "
    form = "Work on ticket {0}. Run the tracker on {0} to see its details, and start with the first task."
    history.add("/p", start + "port the lexer", id="a")
    history.add("/p", start + "mend the cache", id="b")
    history.add("/p", form.format("T-1"), committing("Add carts"), id="c")
    history.add("/p", form.format("T-2"), committing("Add taxes"), id="d")
    for id in "ef":
        history.add("/p", "Audit the shop", id=id)
    history.add("/other", "Audit the shop", id="g")
    found = titles(history)
    assert found[0].endswith("… port the lexer") and found[1].endswith("… mend the cache")
    assert found[2:4] == ["Work on ticket T-1 · Add carts", "Work on ticket T-2 · Add taxes"]
    assert found[4:] == [
        "Audit the shop · 2020-01-01 00:05",
        "Audit the shop · 2020-01-01 00:06",
        "Audit the shop",
    ]
    assert max(map(len, found)) <= LENGTH
