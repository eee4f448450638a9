import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.core.history.recording import History
from thoughtdag.core.base.schemas import Writing
from thoughtdag.core.history import side_files, upkeep
from thoughtdag.core.history.index import open_index
from thoughtdag.core.history.records import Session, Turn
from thoughtdag.core.history.writer import Writer
from thoughtdag.core.memory.recall import word_index
from thoughtdag.core.memory.recall.excerpts import rank, terms_of, update
from thoughtdag.core.text.tokens import estimate

FILLER = "The handler reads the request and passes it along to the queue. " * 60


@pytest.fixture
def history(tmp_path):
    with closing(open_index(str(tmp_path / "data"))) as index:
        history = History(index)
        history.add("/shop", "Why is the zebra cache stale?", said="Its keys never expire.", id="zebra")
        history.add("/shop", "Make the capital letters shorter", said="Hello, done.", id="other")
        yield history


def found(history, question, tokens=4000, **options):
    update(history.index)
    return rank(history.index, question, tokens, **options)


def places(history, question, **options):
    return [(each.ref.session, each.ref.turn) for each in found(history, question, **options)]


def file_of(history):
    return Path(side_files.path_beside(history.index))


def test_an_excerpt_is_the_turn_under_a_heading(history):
    (excerpt,) = found(history, "expiring key")
    assert excerpt.text == "1 Jan 2020\nQ: Why is the zebra cache stale?\nA: Its keys never expire."
    assert excerpt.tokens == estimate(excerpt.text) + 1
    assert found(history, "expiring key", excerpt.tokens - 1) == []
    assert file_of(history).stat().st_mode & 0o777 == 0o600
    assert b"never expire" not in file_of(history).read_bytes()


@pytest.mark.parametrize(
    "question", ["", "hello", "why?", "make it shorter", "The capital of Mongolia?", "谢谢"]
)
def test_small_talk_and_unrelated_questions_bring_nothing(history, question):
    assert found(history, question) == []


def test_chosen_terms_replace_the_question(history):
    assert terms_of("Why didn't the Zebra's cache expire in May 2020?") == ["Zebra", "cache", "expire"]
    assert places(history, "capital letters", terms=["zebra", "Mongolia"]) == [("zebra", 1)]


@given(st.text('"*^:(){}+-_ \0ORNEAa1猫é\ud800') | st.text())
def test_text_is_never_query_syntax(history, text):
    assert ("zebra", 1) in places(history, text, terms=[text, "zebra"])
    assert {session for session, _ in places(history, text)} <= {"zebra", "other"}


@pytest.mark.parametrize(
    "question", ["retry budget", "retry_budget", "retryBudget", "连接池为什么超时了", "猫"]
)
def test_identifiers_and_chinese(history, question):
    history.add("/shop", "数据库连接池超时怎么办", said="调大 retryBudget，别管小猫。")
    assert places(history, question) == [("s", 1)]


def test_a_long_turn_is_masked_and_then_cut(history):
    key = "-----BEGIN PRIVATE KEY-----\n" + "QUJDREVGR0hJSktMTU5PUA==\n" * 90 + "-----END PRIVATE KEY-----"
    history.add("/shop", "Look into it", said=f"{FILLER}\n{key}\nThe walrus lock deadlocks. {FILLER}")
    (excerpt,) = found(history, "walrus deadlock")
    assert "Q: Look into it\nA: … " in excerpt.text
    assert "The walrus lock deadlocks." in excerpt.text
    assert excerpt.text.endswith("…")
    assert "QUJD" not in excerpt.text
    assert excerpt.tokens < 250


def test_only_an_allowed_turn_brings_its_neighbour(history):
    history.add("/shop", "And then?", id="zebra")
    assert places(history, "zebra cache") == [("zebra", 1), ("zebra", 2)]
    assert places(history, "zebra cache", allowed=lambda ref, key: ref.turn == 1) == [("zebra", 1)]
    assert places(history, "zebra cache", allowed=lambda ref, key: ref.turn == 2) == []


def test_projects_copies_and_subthreads(history):
    history.add("/farm", "zebra cache", id="farm")
    history.add("/shop", "zebra cache", id="fork", key="zebra 0")
    history.add("/shop", "zebra cache", id="sub", session={"kind": "subthread"})
    history.add("/shop", "", said="", material="zebra cache", id="notes", session={"kind": "memory"})
    assert sorted(places(history, "zebra cache", project="/shop")) == [("notes", 1), ("zebra", 1)]


@pytest.mark.parametrize("when", ["on 3 March, 2021", "in March", "2021-03-03", "2021年3月3日"])
def test_a_named_date_comes_first(history, when):
    for month in "234":
        history.add("/shop", "deploy walrus", id=month, time=f"2021-0{month}-03T10:00:00Z")
    assert places(history, f"walrus deploy {when}")[0] == ("3", 1)


def test_a_turn_rewritten_in_its_row_is_not_recalled_by_its_old_words(history):
    def write(question):
        with Writing(history.index):
            Writer(history.index).store("/log", Session("codex", "last"), 0, [Turn("k", question)])

    write("walrus tusks")
    assert places(history, "walrus") == [("last", 1)]
    write("badger setts")
    assert rank(history.index, "walrus", 4000) == []
    assert places(history, "walrus") == []
    assert places(history, "badger") == [("last", 1)]


@pytest.mark.parametrize(
    "erase", [lambda index: upkeep.forget(index, 1), lambda index: upkeep.purge(index, False)]
)
def test_erasing_leaves_no_word_behind(history, erase):
    update(history.index)
    assert b"zebra" in file_of(history).read_bytes()
    erase(history.index)
    assert not file_of(history).exists()
    assert found(history, "zebra") == []
    assert b"zebra" not in file_of(history).read_bytes()


@pytest.mark.parametrize("harm", ["PRAGMA user_version = 0", "DROP TABLE entries", "DROP TABLE words", None])
def test_a_damaged_or_foreign_file_is_rebuilt(history, harm):
    update(history.index)
    if harm:
        with closing(sqlite3.connect(file_of(history))) as words:
            words.executescript(f"UPDATE state SET edition = 0; {harm}")
    else:
        file_of(history).write_bytes(b"rubbish" * 999)
    assert rank(history.index, "zebra", 4000) == []
    assert places(history, "zebra") == [("zebra", 1)]


def test_a_stopped_update_resumes(history, monkeypatch):
    batches = count()

    def stop(done, total):
        if next(batches):
            raise KeyboardInterrupt

    monkeypatch.setattr(word_index, "_BATCH", 1)
    with pytest.raises(KeyboardInterrupt):
        update(history.index, stop)
    steps = []
    for _ in range(2):
        update(history.index, lambda *step: steps.append(step))
    assert steps == [(0, 1), (1, 1)]


def test_forgetting_during_an_update(history, monkeypatch):
    def forget_once(done, total):
        if (done, total) == (1, 2):
            upkeep.forget(history.index, 2)

    monkeypatch.setattr(word_index, "_BATCH", 1)
    update(history.index, forget_once)
    assert b"capit" not in file_of(history).read_bytes()
    assert len(rank(history.index, "zebra", 4000)) == 1


def test_updates_at_once(history):
    def work(folder):
        with closing(open_index(folder)) as index:
            return places(History(index), "zebra")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, [str(file_of(history).parent)] * 4)) == [[("zebra", 1)]] * 4
