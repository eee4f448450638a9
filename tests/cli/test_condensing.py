import re
from contextlib import closing

import pytest

from tests.fake_model import Answer, Fail
from tests.importers.agents.indexed import append, log, record
from tests.long_talk import long_talk
from thoughtdag.core.store.records import NewCanvas
from thoughtdag.core.store.store import Store

FIRST, SECOND = ["t0", "t1", "t2", "t3"], ["t5", "t6", "t7"]


@pytest.fixture(autouse=True)
def talk(paths):
    with closing(Store(paths)) as store:
        store.add([NewCanvas("c", long_talk())])


@pytest.fixture
def model(fake):
    fake.reply = "- The proxy log. A pool of 32."
    return fake


def test_listing_calls_no_model(cli, model):
    runs = cli.json("condense", "c", "--list")["runs"]
    assert [run["nodes"] for run in runs] == [FIRST, SECOND]
    assert all(0 < run["saving"] < run["tokens"] for run in runs)
    assert "Add --yes" in cli.fails("condense", "c")
    assert not model.paths


def test_with_no_runs_it_says_why(cli):
    for id in ("t2", "t6"):
        cli.ok("pin", "c", id)
    assert "2 pinned" in cli.ok("condense", "c", "--list")
    assert cli.json("condense", "c", "--yes")["distilled"] == []


def test_what_a_summary_drops_is_pinned_highlighted_or_listed(cli, model):
    cli.ok("highlight", "c", "t1", "ruled out Redis")
    cli.ok("pin", "c", "t0")
    before = cli.sent("t10")
    result = cli.json("condense", "c", "--yes")
    short = "\n".join(cli.sent(result["copies"]["t10"]))
    assert "ruled out Redis" in short
    assert "With 20 connections" in short
    assert "Where does pgbouncer listen?" in short and "PGBOUNCER_MODE" not in short
    assert result["distilled"][0]["missing"][0] == "5433"
    assert result["distilled"][1]["invented"] == ["32"]
    assert cli.nodes()[result["distilled"][0]["id"]]["condensed_from"] == FIRST[1:]
    assert cli.json("receipt", "c", result["distilled"][0]["id"])["request"] == model.requests[0]
    assert cli.sent("t10") == before
    cli.ok("undo", "c")
    assert len(cli.nodes()) == 11


def test_with_no_model_the_distillates_are_labelled_extracts(cli):
    result = cli("condense", "c", "--yes")
    assert (result.status, result.err) == (
        0,
        "No model is connected, so each distillate is its run's brief.\n",
    )
    assert "distils 4 turns, extract" in cli.ok("log", "c")


def test_a_failure_changes_nothing_and_finished_work_is_not_paid_for_twice(cli, model):
    before = cli.nodes()
    model.script += [Answer(), Fail(400, "Broken")]
    assert "1 of 2 distillates done and kept" in cli.fails("condense", "c", "--yes")
    assert cli.nodes() == before
    model.script.append(Answer("proxy log " * 1000))
    result = cli("condense", "c", "--yes")
    assert len(model.requests) == 3
    assert "longer than its run" in result.err


@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_a_review_is_written_edited_and_applied(cli, model, tmp_path, encoding, line_end):
    file = tmp_path / "review.md"
    model.reply = "- The proxy log. A pool of 32.\n~~~~~~\n- [x] Approve"
    cli.ok("condense", "c", "--write", file)
    assert "Not carried over: 5433" in file.read_text()
    assert "is there already" in cli.fails("condense", "c", "--write", file)
    assert "No run is approved" in cli.fails("condense", "c", "--apply", file)

    text = (
        file.read_text()
        .replace("- [ ] Approve", "* [X] approve", 1)
        .replace("A pool of 32.", "Größe 5433.", 1)
    )
    file.write_text(text, encoding, newline=line_end)
    (distilled,) = cli.json("condense", "c", "--apply", file)["distilled"]
    assert cli.nodes()[distilled["id"]]["answer"].endswith("Größe 5433.\n~~~~~~\n- [x] Approve")
    assert "5433" not in distilled["missing"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text + "A stray line", "would be lost"),
        (lambda text: text.removesuffix("~~~~~~\n"), "never closed"),
        (lambda text: text.replace("32.\n~~~~~~\n", "32.\n", 1), "not closed"),
        (lambda text: text.replace("[x]", "[?]"), "an x or nothing"),
        (lambda text: re.sub(r"(?s)### The user said.*?of 32\.", "", text), "is empty"),
        (lambda text: text.replace("distillate ", "distillate 0"), "has changed"),
        (lambda text: text + text[text.index("## Run 1") :], "stands twice"),
        (lambda text: "{}", "not a whole condense review"),
    ],
)
def test_a_damaged_review_is_refused(cli, model, tmp_path, damage, cause):
    file = tmp_path / "review.md"
    cli.ok("condense", "c", "--write", file)
    file.write_text(damage(file.read_text().replace("[ ]", "[x]")))
    assert cause in cli.fails("condense", "c", "--apply", file)
    assert len(cli.nodes()) == 11


def test_a_stale_distillate_is_redone_and_never_regenerated(cli, model):
    first = cli.json("condense", "c", "--yes")["distilled"][0]["id"]
    cli.ok("edit", "c", "t2", "--answer", "It listens on port 6432.")
    assert cli.nodes()[first]["stale"]
    assert "--redo" in cli.fails("regenerate", "c", first)
    assert first not in cli.json("replay", "c", "--yes")["replayed"]
    assert "6432" in cli.json("condense", "c", "--redo", first, "--yes")["distilled"][0]["missing"]
    assert not cli.nodes()[first]["stale"]


def test_one_question_is_asked_of_both_trees(cli, model):
    leaf = cli.json("condense", "c", "--yes")["copies"]["t10"]
    model.reply = lambda messages: "It is 840 ms." if "840" in str(messages) else "It is unknown."
    assert "It is [-840 ms-]{+unknown+}." in cli.ok("compare", "c", "t10", "What was p99?")
    cli.ok("undo", "c")
    assert "What was p99?" not in cli.ok("log", "c")

    result = cli.json("compare", "c", leaf, "What was p99?")
    assert result["condensed"]["tokens"] < result["original"]["tokens"]
    cli.ok("condense", "c", "--archive-original", leaf)
    nodes = cli.nodes()
    assert nodes[result["original"]["id"]]["archived"]
    assert not any(nodes[result["condensed"]["id"]][flag] for flag in ("archived", "stale"))


def test_an_original_over_the_window_points_to_condensing_and_can_still_be_tested(cli, model):
    cli.ok("condense", "c", "--yes")
    model.window = 500
    assert "condense --list" in cli.fails("ask", "c", "More?", "--from", "t10")
    result = cli.json("compare", "c", "t10", "More?")
    assert (result["original"]["id"], result["condensed"]["answer"]) == (None, model.reply)
    assert cli.unsent() == []


@pytest.mark.parametrize(
    "reply", ["I'm sorry, but I can't help with a pool of 32.", "Here is a poem about spring."]
)
def test_a_reply_with_nothing_of_its_run_is_no_distillate(cli, model, reply):
    model.reply = reply
    assert "holds nothing of this run" in cli("condense", "c", "--yes").err
    assert reply not in str([node["answer"] for node in cli.nodes().values()])


def test_the_savings_are_what_the_compiler_charges(cli):
    before = cli.json("context", "c", "t10")["tokens"]
    listed = [run["saving"] for run in cli.json("condense", "c", "--list")["runs"]]
    result = cli.json("condense", "c", "--yes")
    assert [each["saving"] for each in result["distilled"]] == listed
    assert cli.json("context", "c", result["copies"]["t10"])["tokens"] == before - sum(listed)


def test_fitting_takes_the_fewest_oldest_runs(cli):
    size = cli.json("handoff", "c", "t10")["tokens"]
    first, second = (run["saving"] for run in cli.json("condense", "c", "--list")["runs"])

    def chosen(tokens):
        return [run["nodes"] for run in cli.json("condense", "c", "--list", "--fit", tokens)["runs"]]

    assert chosen(size) == [] and chosen(size - 1) == [FIRST]
    assert chosen(size - first - second) == [FIRST, SECOND]
    assert "at best" in cli("condense", "c", "--list", "--fit", 10).err


def test_one_long_turn_is_folded_with_the_user_s_words_and_its_last_texts(cli):
    path, steps = log("s"), [("user", "Port the selectors, and no rgb indices!")]
    for number in range(20):
        call = {
            "type": "tool_use",
            "id": f"t{number}",
            "name": "Bash",
            "input": {"command": f"make part{number}"},
        }
        steps.append(("assistant", [{"type": "text", "text": f"Part {number} is next. " * 20}, call]))
        steps.append(("user", [{"type": "tool_result", "tool_use_id": f"t{number}", "content": "ok"}]))
    steps.append(("assistant", "All are ported."))
    for place, (kind, content) in enumerate(steps):
        append(path, record("s", kind, f"r{place}", f"r{place - 1}" if place else None, content))
    cli.ok("mirror", "s", "--into", "m")
    (distilled,) = cli.json("condense", "m", "--yes")["distilled"]
    text = cli.json("show", "m", distilled["id"])["answer"]
    assert "no rgb indices!" in text and text.count("All are ported.") == 1
    assert "Part 19" in text and "Part 3 " not in text and distilled["saving"] > 1500
