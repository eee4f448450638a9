"""Each kind of input with which the fuzzer of `benchmarks/fuzzing.py` broke a parser is kept here."""

import re
from contextlib import suppress

import pytest

from benchmarks import fuzzing
from tests.importers.materials.word_parts import cell, document, table
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.memory.dossiers.prompt import read_reply
from thoughtdag.core.memory.reading import Read
from thoughtdag.core.memory.refs import TurnRef
from thoughtdag.core.models.call import Call
from thoughtdag.core.models.endpoint import Endpoint, Model
from thoughtdag.importers.materials.notebooks import notebook
from thoughtdag.importers.materials.web_pages import fragment, web_page
from thoughtdag.importers.materials.word import word_document


@pytest.mark.parametrize("name", fuzzing.TARGETS)
def test_each_target_reads_its_seeds(name):
    target = fuzzing.TARGETS[name]
    seeds = list(target.seeds())
    assert seeds
    for seed in seeds[:3]:
        with suppress(Problem):
            target.read(seed)


@pytest.mark.parametrize("api", ["claude-code", "codex", "pi"])
@pytest.mark.parametrize("field", ["model", "id", "responseId", "stop_reason", "stopReason", "output_tokens"])
def test_half_a_character_from_an_agent_can_be_stored(api, field):
    for seed in fuzzing.TARGETS[api].seeds():
        fuzzing.stream(api, seed.replace(f'"{field}": "', f'"{field}": "\\udcb2'))
        fuzzing.stream(api, seed.replace(f'"{field}"', f'"{field}\\udcb2"'))


@pytest.mark.parametrize("cost", [-1.0, 1e300, float("inf"), float("nan")])
def test_an_agents_impossible_cost_is_ignored(cost):
    for api, usage in (("claude-code", {"cost": cost}), ("pi", {"cost": {"total": cost}})):
        call = Call(Model(Endpoint("e", api), "m"), [("user", "Why?")])
        call.usage = usage
        assert call.cost is None


@pytest.mark.parametrize("number", ["9" * 1500, "123456 " * 11 + "9" * 60 + "x"], ids=len)
def test_a_long_number_is_no_citation(number):
    turn = Read(TurnRef("codex", "s", 1), "", "", "The depot crates are blue.", "", "")
    reply = f"Crates [{number}]\nSTATE: The depot crates are blue [T1T1, 1]"
    (draft,) = read_reply(reply, {1: turn}, [], lambda *_: True).drafts
    assert draft[1].text == "The depot crates are blue"


@pytest.mark.parametrize("sign", ["\x02", "\x0c", "\x1b", "&#2;", "\uffff"], ids=ascii)
def test_a_control_character_beside_what_is_left_out_of_a_page(sign):
    assert web_page(f"<p>Low{sign}<script>x</script>{sign}tide</p>{sign}<nav>Home</nav>")[1] == "Low tide"


@pytest.mark.parametrize("tag", ["video", "object", "canvas", "audio"])
def test_a_fallback_picture_goes_with_what_holds_it(tag):
    text = fragment(f'<p>See <{tag} title="Tides"><img alt="Still"></{tag}> here')
    assert "Tides" in text and "Still" not in text


@pytest.mark.parametrize("opening", ["<font size=2>", "<div>", "<b><span>", "<ul><li>", "<table><tr><td>"])
def test_thousands_of_tags_that_are_never_closed_lose_no_word(opening):
    words = [f"w{number}" for number in range(2200 // opening.count("<"))]
    text = fragment("".join(f"{opening}{word} " for word in words) + "<p>a &lt;b&gt;<script>1<2</script>")
    assert re.findall(r"w\d+", text) == words
    assert "a <b>" in text and "1<2" not in text


@pytest.mark.parametrize("span", ["", "x", "1.5", "-1", "9" * 5000], ids=len)
def test_a_cell_whose_span_is_no_number_takes_one_column(span):
    rows = [cell("a", f'<w:gridSpan w:val="{span}"/>'), "b"], ["c", "d"]
    assert word_document(document(table(*rows)))[0] == "| a | b |\n| --- | --- |\n| c | d |"


def test_json_that_is_too_deep_is_no_notebook():
    assert notebook('{"cells": [], "metadata": ' + "[" * 100_000) is None
