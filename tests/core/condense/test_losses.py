import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.graphs import build
from tests.long_talk import long_talk
from thoughtdag.core.condense.losses import carry_over, check
from thoughtdag.core.condense.runs import Run, scan
from thoughtdag.core.graph.canvas import Canvas
from thoughtdag.core.text.values import Holder, values_in


@pytest.fixture
def run():
    return scan(Canvas().apply(long_talk()))[0]


def missing(original, distillate):
    run = Run(build("a", a={"answer": original}), "a")
    return [loss.value.text for loss in check(run, f"{distillate}\na?").missing]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("p99 is 840 ms, or 12.5%.", ["identifier p99", "number 840 ms", "number 12.5%"]),
        ("1,200 rows on 2026-01-02 at 10.0.0.7", ["number 1,200", "number 2026-01-02", "number 10.0.0.7"]),
        ("See db/pool.py, /etc/hosts and .env.", ["path db/pool.py", "path /etc/hosts", "path .env"]),
        (r"In C:\app\x or ~/notes.", [r"path C:\app\x", "path ~/notes"]),
        (
            "Set MAX_CONN, poolSize, os.path and --dry-run",
            ["identifier MAX_CONN", "identifier poolSize", "identifier os.path", "identifier --dry-run"],
        ),
        ("(see https://example.org/a?b=1).", ["url https://example.org/a?b=1"]),
        ("Run `make test`, or git push --force.", ["command make test", "command git push --force"]),
        ("$ ls -la\n```sh\n# list\ncd /tmp\n```", ["command ls -la", "command cd /tmp"]),
        ("It says \"too many\" and 'busy'.", ["quoted too many", "quoted busy"]),
        ("端口是5433，见「连接池」。", ["number 5433", "quoted 连接池"]),
        ("1. Don't do this and/or that, e.g. the 2nd one; it's _well_ known.", []),
    ],
)
def test_what_counts_as_a_value(text, found):
    assert [f"{value.kind} {value.text}" for value in values_in(text)] == found


@pytest.mark.parametrize(
    ("original", "distillate", "lost"),
    [
        ("It takes 840 ms.", "840ms", []),
        ("It takes 30 seconds.", "30 s", []),
        ("It takes 840 ms.", "840 s", ["840 ms"]),
        ("1,200 rows", "1200 rows", []),
        ("Port 5433.", "localhost:5433", []),
        ("Port 543.", "5433, 1543 and 543.5", ["543"]),
        ("Use 3 workers.", "3. Use workers", ["3"]),
        ("Set `MAX_CONN`.", "MAX_CONN", []),
        ("Set MAX_CONN.", "MAX_CONNS", ["MAX_CONN"]),
        ('It says "Too  Many".', "too many", []),
    ],
)
def test_a_value_is_kept_only_if_it_is_the_same_value(original, distillate, lost):
    assert missing(original, distillate) == lost


@settings(max_examples=1500)
@given(st.text(st.sampled_from("aB_19 .,:/-`\"'$\n>%s端。)"), max_size=40))
def test_a_text_holds_its_own_values_and_so_does_each_one_s_sentence(text):
    for value in values_in(text):
        assert value in Holder([text])
        assert value.sentence in text
        assert value in Holder([carry_over("", value)])


def test_what_later_turns_use_comes_first_and_what_is_made_up_is_flagged(run):
    found = check(run, run.with_account("- A pool of 32 gives 210 ms, down from 900 ms. See db/pools.py."))
    assert [(loss.value.text, loss.used_later) for loss in found.missing] == [
        ("5433", True),
        ("db/pool.py", False),
        ("20", False),
        ("p99", False),
        ("PGBOUNCER_MODE", False),
        ("transaction", False),
        ("840 ms", False),
    ]
    assert [value.text for value in found.invented] == ["900 ms", "db/pools.py"]
    assert carry_over("- A pool.", found.missing[0].value) == "- A pool.\n\n> It listens on port 5433."


def test_a_distillate_longer_than_its_run_is_flagged(run):
    assert check(run, "word " * 1000).longer
    assert not check(run, "word").longer


def test_the_user_s_words_that_an_edit_removed_come_first(run):
    first = check(run, run.brief.replace("Should we cache in Redis?", "")).missing[0].value
    assert (first.kind, first.text) == ("words", "Should we cache in Redis?")


def test_a_brief_is_short_holds_every_question_and_makes_nothing_up(run):
    assert all(node.question in run.brief for node in run.turns)
    assert run.saving(run.brief) > run.tokens / 3
    assert not check(run, run.brief).invented
