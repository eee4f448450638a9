from contextlib import closing
from datetime import date

import pytest

from tests.core.memory.depot import Depot
from tests.fake_model import Answer
from tests.long_talk import long_talk
from thoughtdag.core.store.records import NewCanvas
from thoughtdag.core.store.store import Store


@pytest.fixture(autouse=True)
def store(paths):
    with closing(Store(paths)) as store:
        store.add([NewCanvas("c", long_talk())])
        yield store


def spend(cli, fake, tokens_in, tokens_out, **cost):
    fake.script.append(Answer(usage={"prompt_tokens": tokens_in, "completion_tokens": tokens_out, **cost}))
    return cli.ask("Hello")


def rows(cli, by, *canvas):
    return {row[by]: row for row in cli.json("usage", *canvas, "--by", by)["rows"]}


def test_reported_counts_estimates_and_costs_stay_apart(cli, fake):
    assert "No model has been called" in cli.ok("usage")
    id = spend(cli, fake, 1200, 300, cost=0.0125)
    cli.ok("regenerate", "c", id)
    cli.ok("new", "other")
    cli.ok("ask", "other", "Hi", "--model", "small")
    (node,) = rows(cli, "node", "c").values()
    assert (node["node"], node["label"], node["input"], node["output"]) == (id, "Hello", 1200, 300)
    assert (node["calls"], node["estimated_calls"], node["costed_calls"], node["cost"]) == (2, 1, 1, 0.0125)
    assert node["tokens"] == 1500 + node["estimated_input"] + node["estimated_output"] > 1500
    assert [row["label"] for row in rows(cli, "canvas").values()] == ["c", "other"]
    assert [*rows(cli, "model")] == ["env/fake", "env/small"] and rows(cli, "model")["env/small"][
        "cost"
    ] is None
    assert rows(cli, "day")[date.today().isoformat()]["calls"] == cli.json("usage")["today"]["calls"] == 3
    table = cli.ok("usage", "c").splitlines()
    assert table[1].split() == ["2", "1,200", "300", f"≈{node['tokens'] - 1500}", "0.0125+", id, "Hello"]


@pytest.mark.parametrize("count", [0, -1, 10**30, "many"])
def test_a_count_that_cannot_be_true_gives_way_to_the_estimate(cli, fake, count):
    spend(cli, fake, count, count, cost=count)
    total = cli.json("usage")["total"]
    assert total["estimated_calls"] == 1 and 0 < total["tokens"] < 50 and not total["cost"]


def test_what_was_spent_outlasts_its_node_and_its_canvas(cli, fake, store):
    cli.ok("remove", "c", id := spend(cli, fake, 10, 5))
    assert rows(cli, "node")[id]["label"] == "(a removed node) · c"
    store.erase(store.find("c").id)
    assert [(row["label"], row["tokens"]) for row in rows(cli, "canvas").values()] == [
        ("(an erased canvas)", 15)
    ]


def test_every_job_warns_before_it_passes_the_budget_and_is_counted(cli, fake, tmp_path):
    fake.reply = "- A pool of 32."
    cli.ok("usage", "--budget-tokens", "1")

    def warns(*words, approval=False):
        if approval:
            calls = len(fake.requests)
            assert "Today's budget of 1 token" in cli.fails(*words) and len(fake.requests) == calls
        result = cli(*words, *["--yes"] * approval)
        assert result.status == 0 and "warning: Today's budget" in result.err, result.err

    warns("ask", "c", "Hello")
    warns("condense", "c", approval=True)
    warns("compare", "c", "t10", "Well?")
    warns("blame", "c", "t2", "--good", "pool", approval=True)
    warns("regenerate", "c", "t9")
    warns("replay", "c", approval=True)
    warns("repair", "c", "t8", "--for", "t10", "--mode", "recompute", approval=True)
    warns("bench", "run", "--case", "product-misinformation-k2", "--out", tmp_path / "run")
    jobs = {"ask", "condense", "compare", "blame", "regenerate", "replay"}
    assert rows(cli, "job", "c").keys() == jobs and rows(cli, "job").keys() == jobs | {"bench"}
    assert {"t0", "t2", "t9"} <= rows(cli, "node", "c").keys() and "" not in rows(cli, "node", "c")
    assert cli.json("usage")["total"]["calls"] == len(fake.requests)


def test_the_warning_allows_for_the_reply_and_forgets_yesterday(cli, fake, store):
    cli.ok("usage", "--budget-tokens", "1k")
    spend(cli, fake, 10, 300)
    assert "budget" not in cli("ask", "c", "Hi", "--model", "other").err
    spend(cli, fake, 100, 300)
    assert "1,000 tokens would be passed" in cli("ask", "c", "Hi").err
    with store.database.write() as connection:
        connection.execute("UPDATE usage SET day = '2020-01-01'")
    assert "budget" not in cli("ask", "c", "Hi").err


def test_cost_is_foreseen_from_what_the_model_has_charged(cli, fake):
    cli.ok("usage", "--budget-cost", "$0.50")
    spend(cli, fake, 100, 900, cost=0.3)
    assert "0.50 in cost would be passed: 0.30 is spent, and this costs ≈0.27" in cli("ask", "c", "Hi").err
    fake.script.append(Answer(usage={"prompt_tokens": 5, "completion_tokens": 5, "cost": 0.0}))
    cli.ok("ask", "c", "Hi", "--model", "free")
    cli.ok("usage", "--budget-cost", "0.1")
    assert "budget" not in cli("ask", "c", "Hi", "--model", "free").err
    assert "is used up" in cli("ask", "c", "Hi", "--model", "new").err


def test_unwatched_work_uses_its_rules_and_watched_work_warns(cli, fake, paths, monkeypatch):
    Depot(paths).store.close()
    monkeypatch.setenv("TDAG_DECISION_MODEL", "fake")
    cli.ok("usage", "--budget-tokens", "20")
    said = cli("ask", "c", "From now on, always answer in French.").err
    assert "a rule looked for what to propose. It was not asked. Today's budget" in said
    assert len(fake.requests) == 1 and "French" in cli.ok("profile")
    for words in (["topics", "label"], ["topics", "propose"], ["dossier", "depot", "--build"]):
        assert "Today's budget" in cli.fails(*words)


def test_a_budget_is_read_as_typed_and_a_bad_one_changes_nothing(cli):
    for typed, tokens in (("1.5M", 1_500_000), ("off", None), ("200,000", 200_000)):
        assert cli.json("usage", "--budget-tokens", typed)["budget"] == {"tokens": tokens, "cost": None}
    for typed in ("-1", "nan", "inf", "1,5", "lots", "9" * 400, "k"):
        assert cli("usage", "--budget-tokens=7", f"--budget-cost={typed}").status == 2
    assert cli("usage", "--budget-tokens=1.5").status == cli("usage", "c", "--budget-tokens=1").status == 2
    assert "Today: 0 of 200,000 tokens." in cli.ok("usage")
    assert "no canvas" in cli.fails("usage", "nothing")


def test_the_call_that_tests_a_connection_is_counted(cli, fake):
    cli.ok("connect", fake.url, "--model", "fake")
    assert rows(cli, "job")["connect"]["calls"] == 1
