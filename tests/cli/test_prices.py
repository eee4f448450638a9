"""Each turn is priced, and judged against the budget, by the model that will answer it."""

import re

from tests.fake_model import Answer

PROSE = "The pool holds thirty connections, and each one is kept for an hour. " * 30


def usage(cost):
    return {"prompt_tokens": 20, "completion_tokens": 5, "cost": cost}


def test_a_replay_is_judged_by_each_turns_own_model(cli, fake):
    cli.ok("new", "c")
    fake.script += [Answer(usage=usage(0)), Answer(usage=usage(0.5))]
    first = cli.ask("One")
    cli.ok("ask", "c", "Two", "--from", first, "--model", "dear")
    cli.ok("usage", "--budget-cost", "0.10")
    cli.ok("edit", "c", first, "--answer", "Changed.")
    assert "budget of 0.10 in cost is used up" in cli.fails("replay", "c")
    assert "budget of 0.10 in cost is used up" in cli("replay", "c", "--yes").err


def test_a_replay_has_the_price_that_the_context_shows(cli, fake):
    cli.ok("new", "c")
    first = cli.json("ask", "c", PROSE, "--unanswered")["id"]
    estimate = cli.json("context", "c", first)["tokens"]
    fake.script.append(Answer(usage={"prompt_tokens": 2 * estimate, "completion_tokens": 5}))
    cli.ok("regenerate", "c", first)
    second = cli.ask("Two", first)
    cli.ok("edit", "c", first, "--answer", "Changed.")
    price = cli.json("context", "c", second)["model_tokens"]
    assert price > 2 * estimate
    assert re.search(r"sends ≈([\d,]+)", cli.fails("replay", "c"))[1] == f"{price:,}"
