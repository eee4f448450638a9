import json

import pytest

from thoughtdag.cli import output
from thoughtdag.cli.catalogue import COMMANDS
from thoughtdag.cli.commands.nodes import short_ids

HOSTILE = "[/] \x1b]0;title\x07 \x9b2J \u202egnp"
UNSAFE = "\x1b\x07\x9b\u202e"


def test_log_draws_lanes_or_a_tree_with_badges(cli):
    cli.chain("a", "b", "d", "e")
    cli.ok("wire", "c", "b", "d", "--remove")
    cli.ok("wire", "c", "a", "d")
    cli.ok("mark", "c", "a", "decision")
    cli.ok("archive", "c", "b")
    assert cli.ok("log", "c").splitlines() == [
        "a  ● Q a  [◆ decision]",
        "   ├─╮",
        "b  │ × Q b  [archived]",
        "d  ● Q d  [stale]",
        "e  ● Q e  [stale]",
    ]
    assert cli.ok("log", "c", "--tree").splitlines() == [
        "a  ● Q a  [◆ decision]",
        "b  ├─× Q b  [archived]",
        "d  ╰─● Q d  [stale]",
        "e    ● Q e  [stale]",
    ]


def test_short_ids_name_one_node_each():
    ids = [
        "node-1700000000-aaaa",
        "node-1700000000-bbbb",
        "node-1700000000",
        "f47ac10b-58cc-4372",
        "measurement",
    ]
    assert [short_ids(ids)[id] for id in ids] == [
        "node-1700000000-a",
        "node-1700000000-b",
        "node-1700000000",
        "f47ac10b",
        "measurement",
    ]


def test_an_exact_id_wins_and_a_prefix_must_be_unambiguous(cli):
    cli.chain("ab", "abc", "xyz")
    assert [cli.json("show", "c", id)["id"] for id in ("ab", "x")] == ["ab", "xyz"]
    assert "Type more" in cli.fails("show", "c", "a")
    assert "no canvas" in cli.fails("show", "other", "a")


def test_search_lists_the_nodes_that_hold_a_phrase(cli):
    cli.chain("one", "two")
    assert cli.ok("search", "c", "a TWO") == "two  Q two\n"
    assert cli.json("search", "c", "three") == {"nodes": []}


def test_a_chain_of_five_thousand_turns_is_drawn_compiled_and_exported(cli):
    cli.chain(*(f"n{number}" for number in range(5000)))
    assert len(cli.ok("log", "c").splitlines()) == 5000
    assert len(cli.sent("n4999")) == 9999
    assert len(cli.json("export", "c")["edges"]) == 4999


def test_control_characters_are_shown_to_people_and_exact_for_programs(cli, fake, monkeypatch):
    cli.ok("new", "c")
    streamed = cli.ok("ask", "c", HOSTILE)
    (id,) = cli.nodes()
    shown = [streamed, cli.ok("edit", "c", id, "--answer", HOSTILE), cli.ok("new", HOSTILE), cli.ok("list")]
    shown += [cli.ok(name, "c", id) for name in ("show", "context", "diff")]
    shown += [cli.ok("log", "c"), cli.ok("search", "c", "title"), cli.ok("receipt", "c", id, "--version", 1)]
    shown += [cli.fails("show", "c", HOSTILE), cli(HOSTILE).err, cli.ok("log", "c", "--json")]
    assert json.loads(shown[-1])["nodes"][0]["question"] == HOSTILE
    exports = [("export", "c"), ("context", "c", id, "--format", "markdown")]
    assert json.loads(cli.ok(*exports[0]))["nodes"][0]["data"]["question"] == HOSTILE
    assert HOSTILE in cli.ok(*exports[1])
    monkeypatch.setattr(output, "is_terminal", lambda stream: True)
    for text in shown + [cli.ok(*words) for words in exports]:
        assert "[/]" in text
        assert not set(UNSAFE) & set(text)


@pytest.mark.parametrize("name", [name for group in COMMANDS.values() for name in group])
def test_every_command_has_help_and_takes_json(cli, name):
    assert "--json" in cli.ok(name, "--help")


@pytest.mark.parametrize(
    "line",
    [
        "lgo c",
        "--unknown",
        "log",
        "ask c",
        "ask c question --synthesis",
        "ask c --synthesis",
        "wire c a b --on --off",
        "mark c a purple",
        "edit c a",
        "edit c a --question - --answer -",
        "highlight c a",
        "receipt c a --version two",
        "delete c --restore --forever",
        "connect ollama --window 0",
        "open --node a",
    ],
)
def test_wrong_usage_exits_with_two(cli, line):
    status, out, err = cli(*line.split())
    assert (status, out) == (2, "")
    assert err.startswith("usage: thoughtdag")


def test_version(cli):
    assert cli.ok("--version") == f"thoughtdag {cli.json('--version')['version']}\n"
