import pytest

from tests.importers.agents.indexed import put
from tests.importers.agents.working_day import KEY, RULE, working_day
from thoughtdag.core.base.errors import Problem
from thoughtdag.services.tools.history import answer


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(put(tmp_path / "shop/.git/HEAD", "").parent.parent)
    working_day(tmp_path / "shop")
    return tmp_path / "shop"


def test_a_brief_holds_what_was_observed_and_marks_what_was_claimed(cli, shop):
    lines = cli.json("brief", "day")["lines"]
    assert [(line["kind"], line["turn"], line["text"]) for line in lines if line["kind"] != "claimed"] == [
        ("said", 1, "Round the totals of the cart. The shop's key is [masked]"),
        ("said", 2, RULE),
        ("commit", 2, "abc1234 Count in cents"),
        ("changed", 1, "cart.py +1 −1"),
        ("failed", 3, "$ pytest → E AssertionError: 299 != 300"),
    ]
    assert "≈ All is well." in cli.ok("brief", "day")


def test_every_way_in_gives_the_same_lines(cli, shop):
    canvas = cli.json("mirror", "day")["canvases"][0]["id"]
    last = cli.json("log", canvas)["nodes"][-1]["id"]
    texts = [
        cli.ok("brief", "day"),
        cli.ok("brief", "--project"),
        cli.ok("handoff", canvas, last, "--brief"),
        answer("brief", {}, str(shop)),
        answer("brief", {"session": "day"}, str(shop)),
    ]
    items = [[line for line in text.splitlines() if line.startswith("- ")] for text in texts]
    assert items[0] and items == [items[0]] * 5
    assert KEY not in "".join(texts)


def test_an_agent_gets_no_brief_of_another_project(cli, shop):
    working_day("/code/other", "other")
    with pytest.raises(Problem):
        answer("brief", {"session": "other"}, str(shop))
    assert {line["session"] for line in cli.json("brief", "--project")["lines"]} == {"day"}


def test_fitting_drops_the_users_words_last_and_says_so(cli, shop):
    fitted = cli.json("brief", "day", "--tokens", 70)
    assert fitted["tokens"] <= 70
    assert [line["kind"] for line in fitted["lines"]] == ["said", "said"]
    assert "1 commit" in cli("brief", "day", "--tokens", 70).err
    assert "No brief fits" in cli.fails("brief", "day", "--tokens", 1)


def test_a_turn_that_was_marked_wrong_is_in_no_brief(cli, shop):
    canvas = cli.json("mirror", "day")["canvases"][0]["id"]
    cli.ok("mark", canvas, cli.json("log", canvas)["nodes"][2]["id"], "wrong")
    assert "All is well" not in cli.ok("brief", "day")


def test_rules_are_appended_once_and_only_with_approval(cli, shop):
    rules = put(shop / "AGENTS.md", b"# Rules\r\n")
    assert f"+- {RULE}" in cli("brief", "day", "--to-rules", 2).err
    assert rules.read_bytes() == b"# Rules\r\n"
    cli.ok("brief", "day", "--to-rules", 2, "--yes")
    assert rules.read_bytes() == f"# Rules\r\n\r\n- {RULE}\r\n".encode()
    assert "already" in cli.fails("brief", "day", "--to-rules", 2, "--yes")
