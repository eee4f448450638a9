"""No rule settles the profile. Similar lines are shown, and a model may propose which one holds."""

import json

import pytest

TASTES = [
    "I love Thai curry.",
    "My favourite composer is Bach.",
    "I hate Thai curry.",
    "Answer briefly.",
    "My favourite composer is Ravel.",
]


def add(cli, lines):
    for line in lines:
        cli.ok("profile", "add", line, "--in", "preferences")


def lines(cli):
    return cli.json("profile")["preferences"]


def settle(cli, fake, *groups):
    fake.reply = json.dumps({"settle": [{"notes": notes, "line": line} for notes, line in groups]})
    return cli.json("profile", "settle", "--yes").get("proposed", [])


def test_lines_about_other_subjects_are_all_kept(cli):
    said = [f"I use Debian on server {number}." for number in (1, 2)]
    said += [f"Always greet {people} customers formally." for people in ("French", "German")]
    add(cli, said)
    assert lines(cli) == said


def test_contradictions_go_in_order_of_age_and_are_shown_together(cli, fake):
    add(cli, TASTES)
    assert cli.json("profile")["similar"] == [[TASTES[0], TASTES[2]], [TASTES[1], TASTES[4]]]
    cli.ok("new", "c")
    cli.ask("What shall I cook?")
    block = fake.requests[0]["messages"][0]["content"]
    assert block.index("I love") < block.index("I hate") < block.index("the later one holds")


@pytest.mark.parametrize("kept", ["I hate Thai curry.", "I no longer like Thai curry."])
def test_accepting_keeps_the_order_of_age_and_so_does_undo(cli, fake, kept):
    add(cli, TASTES)
    assert "Add --yes" in cli.fails("profile", "settle")
    assert fake.requests == []
    (proposal,) = settle(cli, fake, ([1, "3"], kept), ([2, 99], "Nothing."), ([2, 5], "<!-- no"))
    assert lines(cli) == TASTES
    cli.ok("profile", "accept", proposal["id"])
    assert lines(cli) == [TASTES[1], kept, *TASTES[3:]]
    cli.ok("profile", "undo")
    assert lines(cli) == TASTES


def test_undo_puts_a_line_back_where_it_stood(cli):
    add(cli, TASTES)
    for words in (("remove", "I love"), ("add", TASTES[0], "--in", "preferences")):
        cli.ok("profile", *words)
        cli.ok("profile", "undo")
        assert lines(cli) == TASTES


def test_a_proposal_whose_lines_have_changed_is_refused(cli, fake):
    add(cli, TASTES)
    settle(cli, fake, ([1, 3], TASTES[2]))
    cli.ok("profile", "remove", "I hate")
    assert "have changed" in cli.fails("profile", "accept")
    assert TASTES[0] in lines(cli)
