from contextlib import closing

import pytest

from tests.cli.test_mcp import KEY, SECRET
from tests.core.history.recording import History, touch
from thoughtdag.core.history.index import open_index
from thoughtdag.core.history.records import Commit, Remark, ToolCall
from thoughtdag.services.tools.history import answer

SHOP = "/gone/shop"


@pytest.fixture
def history(paths):
    with closing(open_index(str(paths.data))) as index:
        yield History(index)


def refused(path, words):
    call = touch("edit", path, ok=False)
    call.rejected, call.words = True, words
    return call


def committing(hash, subject):
    return ToolCall("Bash", "git commit -F -", True, commits=[Commit(hash, subject)])


@pytest.mark.parametrize(
    ("phrase", "field", "place"),
    [
        ("make LINT", "t", "command"),
        ("no module named", "t", "error"),
        ("round totals", "t", "commit"),
        ("abc1234", "t", "commit"),
        ("use pnpm", "q", "rejection"),
        ("the blue one", "q", "reply"),
        ("check again", "q", "remark"),
    ],
)
def test_find_reaches_each_step_and_says_what_it_is(cli, history, phrase, field, place):
    calls = (
        ToolCall("Bash", "make lint", False, error="No module named\n  cart"),
        refused(f"{SHOP}/a.py", "use pnpm"),
        ToolCall("Ask", "", True, words="the blue one"),
        committing("abc1234", "Round totals"),
    )
    history.add(SHOP, "go", *calls, remarks=[Remark("check again", 0, 1)])
    (hit,) = cli.json("find", phrase)["hits"]
    assert hit["place"] == place and phrase.lower() in hit["snippet"].lower()
    assert cli.json("find", phrase, "--in", field)["total"] == 1
    assert cli.json("find", phrase, "--in", "qamt".replace(field, ""))["total"] == 0
    assert hit["snippet"] in cli.ok("find", phrase)
    assert hit["snippet"] in answer("find", {"phrase": phrase, "in": field}, SHOP)
    assert cli.json("find", "go check")["total"] == 0


def test_with_no_hit_the_nearest_turns_are_marked_as_such(cli, history):
    history.add(SHOP, "The invoice is late. " + "x " * 300 + "Totals need rounding.")
    history.add(SHOP, "We round the total of each invoice")
    history.add(SHOP, "Print an invoice")
    history.add(SHOP, "数据库连接超时了")
    found = cli.json("find", "rounding of invoice totals")
    assert (found["total"], found["hits"], [hit["turn"] for hit in found["nearest"]]) == (0, [], [2, 1])
    assert "(near)" in cli.ok("find", "rounding of invoice totals")
    assert "turn=2" in answer("find", {"phrase": "rounding of invoice totals"}, SHOP)
    assert [hit["turn"] for hit in cli.json("find", "连接数据库")["nearest"]] == [4]
    for phrase in ("invoice", "invoice for zebra stripes", "what is it", "zebra"):
        assert cli.json("find", phrase)["nearest"] == []


def test_an_agent_cannot_guess_a_secret_in_any_step(history):
    calls = ToolCall("Bash", f"deploy {KEY}", False, error=f"bad {KEY}"), refused(f"{SHOP}/a.py", f"no {KEY}")
    history.add(
        SHOP, "go", *calls, touch("edit", f"{SHOP}/a.py"), committing("", KEY), remarks=[Remark(KEY, 0, 0)]
    )
    for guess in (SECRET[:12], f"deploy {SECRET[:12]}", f"{SECRET[:12]}ing"):
        assert "recall_turn" not in answer("find", {"phrase": guess}, SHOP)
    for tool, arguments in (
        ("find", {"phrase": "deploy"}),
        ("find", {"phrase": "deploying"}),
        ("why_file", {"path": "a.py"}),
        ("recall_turn", {"session": "s", "turn": 1}),
    ):
        reply = answer(tool, arguments, SHOP)
        assert "turn 1" in reply and SECRET[:8] not in reply


def test_why_shows_the_objection_and_the_next_commit(cli, history):
    path = f"{SHOP}/src/cart.py"
    history.add(SHOP, "try", refused(path, "no floats"), refused(f"{SHOP}/b.py", "other"))
    history.add(SHOP, "again", committing("1111111", "Earlier"), touch("edit", path, "x"))
    history.add(SHOP, "commit", committing("2222222", "Use cents"), committing("3333333", "Later"))
    changed, rejected = cli.json("why", path)["hits"]
    assert changed["commits"] == [{"hash": "2222222", "subject": "Use cents"}]
    assert rejected["match"] == "rejected" and not rejected["changes"] and not rejected["commits"]
    assert rejected["objections"] == [{"tool": "Edit", "path": path, "words": "no floats"}]
    for text in (cli.ok("why", path), answer("why_file", {"path": path}, SHOP)):
        assert "no floats" in text and "2222222 Use cents" in text
    assert "floats" not in cli.ok("why", "--check", path)


def test_why_takes_a_name_and_asks_which(cli, history, monkeypatch):
    history.add(SHOP, "one", touch("edit", f"{SHOP}/src/cart.py"))
    tree = f"{SHOP}-worktrees/x"
    history.add(tree, "two", touch("edit", f"{tree}/src/cart.py"), id="t")
    assert cli.json("why", "cart.py")["total"] == 2
    assert cli.json("why", "art.py")["total"] == cli.json("why", "./cart.py")["total"] == 0
    history.add(SHOP, "three", touch("edit", f"{SHOP}/old/cart.py"))
    assert f"{SHOP}/old/cart.py, {SHOP}/src/cart.py" in cli.fails("why", "cart.py")
    assert cli.json("why", "old/cart.py")["total"] == 1
    assert "no history" in cli.ok("why", "--check", "cart.py")
    monkeypatch.setattr("thoughtdag.cli.output.is_terminal", lambda stream: True)
    assert "2 turns changed it" in cli.ok("why", "cart.py", stdin=b"2\n")
    assert cli("why", "cart.py", stdin=b"").status == 1


def test_why_takes_a_name_with_a_line(cli, history, tmp_path):
    (file := tmp_path / "deep/cart.py").parent.mkdir()
    file.write_text("first\nsecond\n")
    history.add(tmp_path, "one", touch("edit", file, "first"), committing("1111111", "Begin"))
    history.add(tmp_path, "two", touch("edit", file, "second"))
    (hit,) = cli.json("why", "cart.py:1")["hits"]
    assert (hit["question"], hit["commits"][0]["subject"]) == ("one", "Begin")


def test_link_joins_and_parts_projects_that_are_gone(cli, history):
    folders = SHOP, f"{SHOP}/web", "/gone/admin"
    for folder in folders:
        history.add(folder, "work", id=folder)

    def projects():
        return {each["project"] for each in cli.json("sessions")["sessions"]}

    cli.ok("link", "/gone/admin", SHOP)
    assert projects() == {SHOP}
    assert cli.json("link", "--part", f"{SHOP}/web")["parted"] == [f"{SHOP}/web"]
    cli.ok("link", "--part", "/gone/admin")
    assert projects() == set(folders)
    assert "holds no session" in cli.fails("link", "--part", "/gone/nothing")
