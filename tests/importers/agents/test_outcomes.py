import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from thoughtdag.core.history.observations import observe, sequels
from thoughtdag.core.history.records import Commit, Session, ToolCall, Turn
from thoughtdag.importers.agents import touches
from thoughtdag.importers.agents.error_lines import ERROR_LIMIT
from thoughtdag.importers.agents.outcomes import needs_output, read_output
from thoughtdag.importers.agents.transcript import Transcript

NOISE = "".join(f"tests/test_errors.py::test_{n} PASSED\ncompiled unit {n}\n" for n in range(3000))
HEREDOC = '"$(cat <<\'EOF\'\nFix the "cart" (it\'s odd)\n\nA body; with | signs\nEOF\n)"'


def ran(command, output="", ok=True, name="Bash"):
    log = Transcript(Session("x"))
    log.call(log.ask("k", "Go", ""), "c", name, command)
    call = log.result("c", ok)
    if needs_output(call):
        read_output(call, output)
    return call


def kinds(*calls):
    return [each.kind for each in observe(Turn("k", "", calls=list(calls)))]


@pytest.mark.parametrize(
    "message",
    [
        "ModuleNotFoundError: No module named 'cart'",
        "src/a.ts(3,1): error TS2304: Cannot find name 'x'.",
        "error[E0425]: cannot find value `x` in this scope",
        "./main.go:9:2: declared and not used: total",
        "sh: 1: vitest: not found",
        "** (RuntimeError) no key",
        "fatal: not a git repository",
    ],
)
def test_the_message_comes_first_wherever_it_stood(message):
    output = f"warning: unknown flag\n{NOISE}\x1b[31m{message}\x1b[0m\n{NOISE}npm error code 2\n"
    error = ran("make", output + "\nCommand exited with code 2", ok=False).error
    assert error.split("\n")[:2] == ["Exit code 2", message]
    assert len(error) < ERROR_LIMIT + 20


def test_a_repeated_message_does_not_crowd_out_another():
    same = "".join(f"a.c:{n}:1: error: unknown type name 'u8'\n" for n in range(300))
    assert "no member 'z'" in ran("make", f"{same}b.c:1:1: error: no member 'z'\n{same}", ok=False).error


@pytest.mark.parametrize(
    ("command", "output", "ok", "commits"),
    [
        ("git commit -m A", "[main (root-commit) abc1234] A", True, [("abc1234", "A")]),
        ("git -C x commit --amend --no-edit", "[detached HEAD abc1234] A", True, [("abc1234", "A")]),
        (f"git commit -qm {HEREDOC}", "", True, [("", 'Fix the "cart" (it\'s odd)')]),
        (
            "git commit -q -F - <<EOF && git log -1 --oneline\nA b\n\nc\nEOF",
            "abc1234 A b",
            True,
            [("abc1234", "A b")],
        ),
        ("git commit -qm A -m B && git rev-parse HEAD", "abc1234", True, [("abc1234", "A")]),
        (f"git add {'file ' * 200}&& git commit -qm A", "", True, [("", "A")]),
        ("git commit -m A && git push", "[m abc1234] A\nerror: failed to push", False, [("abc1234", "A")]),
        ("git commit -qm A && git push", "error: failed to push some refs", False, [("", "A")]),
        ("git commit -qm A && git commit -m B", "[m abc1234] B", True, [("", "A"), ("abc1234", "B")]),
        ("bash -lc 'git commit -qm A'", "", True, [("", "A")]),
        ("git cherry-pick def5678", "[m abc1234] A", True, [("abc1234", "A")]),
        ("git commit -qm A && git push", "husky - pre-commit script failed", False, []),
        ("git commit -m A | tail -1", "nothing to commit, working tree clean", True, []),
        ("git commit -qm A; git log --oneline -1", "abc1234 Older", True, []),
        ("git commit -m A || true", "fatal: not a git repository", True, []),
        ("git commit --dry-run -m A", "", True, []),
        ("grep 'git commit -m A' log", "[m abc1234] A", True, []),
        ("cat > f <<EOF\ngit commit -m A\nEOF", "", True, []),
    ],
)
def test_only_commits_that_were_made_are_kept(command, output, ok, commits):
    assert ran(command, output, ok).commits == [Commit(*each) for each in commits]


def test_only_a_command_that_went_wrong_has_failed():
    assert kinds(ran("ls && grep x a", "Exit code 1\na", False), ran("x", "No file", False, "Grep")) == []
    assert kinds(ran("cat build.log | tail", "error: old"), ran("make | tail", "0 failed, 3 passed")) == []
    assert kinds(ran("grep x a", "Exit code 2\ngrep: a: No such file", False)) == ["failed"]
    assert kinds(ran("pytest 2>&1 | tail -1", "== 2 failed, 3 passed in 1s ==")) == ["failed"]


@pytest.mark.parametrize(
    ("later", "sequel"),
    [
        ([ran("pytest -q >/dev/null 2>&1")], "passed"),
        ([ran("pytest -q | tail -3")], "unclear"),
        ([ran("set -o pipefail; pytest -q | tail -3")], "passed"),
        ([ran("pytest -q; echo done")], "unclear"),
        ([ToolCall("Bash", "pytest -q", True, unchecked=True)], "unclear"),
        ([ran("pytest -q | tail"), ran("pytest -q | tail", "1 failed")], "failing"),
        ([ran("pytest -q"), ran("pytest -q", ok=False)], "passed"),
        ([ran("pytest -q one.py"), ToolCall("Bash", "pytest -q")], "failing"),
    ],
)
def test_what_became_of_a_failure(later, sequel):
    first = Turn("a", "", calls=[ran("cd /p && pytest -q 2>&1", "boom", ok=False)])
    assert sequels([first, Turn("b", "", calls=later)])[0, "c1"] == sequel


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [("", "a\nb\n", (2, 0)), ("", "", (0, 0)), ("a\n}", "a\n}\nb\n}", (2, 0)), ("a\nb", "", (0, 2))],
)
def test_lines_are_counted(old, new, counts):
    touch = touches.replaced("a", "/p", old, new)
    assert (touch.added, touch.removed) == counts


PIECES = [
    "git commit ",
    "-m ",
    "<<E",
    "\nE\n",
    "'",
    '"',
    "|",
    "&&",
    ";",
    "\0",
    "0",
    "timeout ",
    "test ",
    "sh -c ",
]


@seed(1)
@given(st.lists(st.sampled_from(PIECES)).map("".join), st.text(), st.booleans())
def test_any_command_and_output_can_be_read(command, output, ok):
    sequels([Turn("k", "", calls=[ran(command, output, ok)] * 2)])
