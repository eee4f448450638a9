from contextlib import closing

import pytest

from tests.core.history.recording import History
from thoughtdag.core.history.index import open_index
from thoughtdag.core.history.records import Commit, Remark, ToolCall
from thoughtdag.core.memory.recall import excerpts

KEY = "sk-ant-api03-Zx81kQ0pLm2Vn7Rt5Yb3"


@pytest.fixture
def history(tmp_path):
    with closing(open_index(str(tmp_path / "data"))) as index:
        yield History(index)


def found(history, question, tokens=4000):
    excerpts.update(history.index)
    stance = excerpts.stance(history.index, question)
    return excerpts.rank(history.index, question, tokens, stance=stance, near_misses=True)


@pytest.mark.parametrize(
    ("question", "text", "why"),
    [
        ("Which error did the walrus build give?", "no tusk module, key [masked]", "in an error"),
        ("Which commit retired the badger?", "Commit: abc1234 Retire the badger", "in a commit"),
        ("What did I say when I rejected the npm install?", "and said: use pnpm", "in your words"),
        ("otter naming", "The user said: Keep the otter naming", "in your words"),
        ("How did we deploy heron?", "deploy --heron", "in a command"),
    ],
)
def test_what_a_turn_did_is_recalled(history, question, text, why):
    history.add(
        "/shop",
        "Carry on",
        ToolCall("Bash", "build walrus", False, error=f"no tusk module, key {KEY}"),
        ToolCall("Bash", "git ci", True, commits=[Commit("abc1234", "Retire the badger")]),
        ToolCall("Bash", "npm install", False, rejected=True, words="use pnpm"),
        ToolCall("Bash", "deploy --heron", True),
        remarks=[Remark("Keep the otter naming", 0, 0)],
    )
    (excerpt,) = found(history, question)
    assert text in excerpt.text and excerpt.why.endswith(why) and not excerpt.doubt


@pytest.mark.parametrize(
    ("question", "stance"),
    [
        ("Thanks, that was really helpful!", "follow-up"),
        ("Danke, das war hilfreich", "follow-up"),
        ("Now do the same in Python.", "follow-up"),
        ("Why did you do that?", "follow-up"),
        ("How do I create a virtual environment?", "general"),
        ("What is a bloom filter?", "general"),
        ("Is it safe to keep tokens in cookies?", "indefinite"),
        ("How do I run the migrations?", "open"),
        ("How do I start shop?", "open"),
        ("What is retry_budget?", "open"),
        ("Why did the cache expire?", "past"),
        ("Thanks! Which port did we pick?", "shared"),
    ],
)
def test_wording(history, question, stance):
    history.add("/shop", "Hello")
    assert excerpts.stance(history.index, question) == stance


def test_a_general_question_has_only_near_misses_and_thanks_has_none(history):
    history.add("/shop", "Thanks, really helpful. Is the zebra cache stale?", said="It has no eviction.")
    assert [each.doubt for each in found(history, "How do I size a cache for eviction?")] == [
        "the question reads as a general one"
    ]
    assert found(history, "Thanks, that was really helpful!") == []


def test_the_amount_is_not_filled_with_weak_matches(history):
    history.add("/shop", "Why is the zebra cache stale?", said="Its keys never expire. " * 20, id="zebra")
    for number in range(12):
        history.add("/shop", f"Task {number}", said="The cache is warm and well. " * 30, id=str(number))
    ranked = found(history, "stale zebra cache", 40_000)
    assert [each.ref.session for each in ranked if not each.doubt] == ["zebra"]
    assert len(ranked) == 1 + excerpts.NEAR_MISSES


@pytest.mark.parametrize(
    ("question", "session"),
    [
        ("herbata", "pl"),
        ("zielona herbata", "pl"),
        ("На каком порту резервную базу запускаем?", "ru"),
        ("Wo liegen die Sicherungen der Datenbanken?", "de"),
        ("¿Cómo se hacen las tortillas?", "es"),
        ("¿Cómo se hace para que no se caiga una bicicleta en la nieve?", None),
        ("Wo ist der Bahnhof, und wie komme ich da hin?", None),
    ],
)
def test_other_languages(history, question, session):
    history.add("/shop", "Jaką herbatę lubi Ola?", said="Ola lubi zieloną herbatę.", id="pl")
    history.add("/shop", "Какой порт у резервной базы?", said="Резервная база слушает 6543.", id="ru")
    history.add("/shop", "Wo ist die Sicherung der Datenbank, und wie komme ich da hin?", id="de")
    history.add("/shop", "¿Cómo se hace una tortilla para que no se pegue en la sartén?", id="es")
    sure = [each.ref.session for each in found(history, question) if not each.doubt]
    assert sure == ([session] if session else [])
