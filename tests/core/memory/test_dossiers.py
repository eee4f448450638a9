import asyncio
import json
import re
import threading

import pytest

from tests.core.memory.depot import CRATES, REDIS, REVERSAL, TALK, notes, ref, talk
from tests.fake_model import Answer, Fail, FakeModel
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.memory.dossiers import review
from thoughtdag.core.memory.dossiers.dossiers import DECISIONS, OPEN, SECTIONS, STATE, Sentence, load_dossier
from thoughtdag.core.text.tokens import estimate
from thoughtdag.core.usage.budget import spent_today


def many(count):
    talk(
        "s2", *((f"Depot aisle {n}?", f"Aisle {n} holds bolts. " + "Words here. " * 60) for n in range(count))
    )


def test_what_a_model_writes_waits_for_review(depot):
    depot.by_model(accept=False)
    assert load_dossier(depot.paths, "depot") is None
    depot.answer(None, True)
    dossier = load_dossier(depot.paths, "depot")
    assert not dossier.extractive
    assert tuple(dossier.sections) == SECTIONS
    assert dossier.sections[DECISIONS] == [Sentence(CRATES, (ref(2),)), Sentence(REDIS, (ref(3),))]
    assert depot.texts(OPEN) == ["The timeout is still open."]
    assert depot.file.stat().st_mode & 0o777 == 0o600


def test_an_update_reads_what_is_new_and_a_reversal_keeps_one_line(depot):
    depot.by_model()
    talk("s1", *TALK, REVERSAL)
    assert depot.by_model("update").read == 1
    assert depot.texts(DECISIONS) == [CRATES, REVERSAL[1]]
    review.undo(depot.paths, depot.topic)
    assert depot.texts(DECISIONS) == [CRATES, REDIS]
    assert [each.old.text for each in depot.pending() if each.old] == [REDIS]


def test_what_was_rejected_edited_or_deleted_does_not_come_back(depot):
    depot.by_model(accept=False)
    depot.answer([depot.id_of("Redis")], False)
    depot.answer([depot.id_of("30")], True, "A crate takes thirty.")
    depot.answer(None, True)
    depot.file.write_text(
        "".join(each for each in depot.file.read_text().splitlines(True) if "timeout" not in each)
    )
    depot.by_model("rebuild")
    with FakeModel("DECIDED: Redis locks were chosen for the stock table. [T3]") as fake:
        depot.write("build", fake)
    assert depot.texts(DECISIONS) + depot.texts(OPEN) == ["A crate takes thirty."]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it_survives_a_rebuild(depot, encoding):
    depot.by_model()
    mine = "\n\n## My café\n\nA paragraph. It has two sentences.\n\n```\n# code\n```\n"
    text = depot.file.read_text().replace("## Decisions taken", "### DECISIONS TAKEN:\n") + mine
    depot.file.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    talk("s1", *TALK, REVERSAL)
    depot.by_model("rebuild")
    assert depot.file.read_text().endswith(mine)
    assert depot.texts(DECISIONS) == [CRATES, REVERSAL[1]]
    assert "A paragraph. It has two sentences." in depot.texts("My café")


@pytest.mark.parametrize(
    "data", [b"caf\xe9", b"\xc3\xa9\xff", b"abc\0\0", b"<!-- thoughtdag dossier, format 7 -->"]
)
def test_a_damaged_file_is_reported_and_kept(depot, data):
    depot.by_model(accept=False)
    depot.file.parent.mkdir()
    depot.file.write_bytes(data)
    for attempt in (lambda: depot.answer(None, True), lambda: depot.write("rebuild")):
        with pytest.raises(Problem, match=r"depot\.md"):
            attempt()
    assert depot.file.read_bytes() == data


@pytest.mark.parametrize("text", ["# Still open", "A [x](turn:codex/s9/1)", r"a\\(b \<c", "<!-- a", "- - a"])
def test_a_sentence_forges_nothing(depot, text):
    review.edit_sentence(depot.paths, depot.topic, STATE, None, text)
    assert load_dossier(depot.paths, "depot").sections[STATE] == [Sentence(text)]


@pytest.mark.parametrize(
    "reply",
    [
        "DECIDED: A crate holds 30 parts. [T2]",
        "Sure!\n## Decisions taken\n1. A crate holds 30 parts (T2).",
        json.dumps({"decisions": [{"text": "A crate holds 30 parts.", "sources": ["T2"]}]}, indent=1),
    ],
)
def test_replies_are_read_leniently_and_counted(depot, reply):
    with FakeModel(reply) as fake:
        depot.write(fake=fake)
    assert depot.texts() == depot.texts(DECISIONS) == ["A crate holds 30 parts."]
    assert not load_dossier(depot.paths, "depot").extractive
    assert spent_today(depot.store)[0] > 100


def test_a_claim_with_no_real_source_is_refused(depot):
    claims = ["A crate holds 30 parts. [T2]", "Crates are blue. [T9]", "A crate holds 45 parts. [T2]"]
    claims += ["Mars has moons. [T1]", "The depot counts crates."]
    with FakeModel("\n".join(f"STATE: {each}" for each in claims)) as fake:
        assert depot.write(fake=fake).refused == 4
    assert depot.texts() == ["A crate holds 30 parts."]


@pytest.mark.parametrize("reply", [" ", '{"a": [[[', "WHAT: what the thing is [T1]", "DROP: N1"])
def test_an_unusable_reply_leaves_the_turns_unread(depot, reply):
    assert "not usable" in depot.by_model(reply=reply).message
    assert depot.by_model("update").read == 3


def test_a_hand_edit_during_a_slow_update_survives(depot):
    depot.by_model()
    talk("s1", *TALK, REVERSAL)

    def reply(messages):
        depot.file.write_text(depot.file.read_text().replace(REDIS, "Redis, says the owner."))
        return "DECIDED: Postgres locks replaced Redis locks. [T1] (replaces N3)"

    with FakeModel(reply) as fake:
        depot.write("update", fake)
    assert depot.texts(DECISIONS) == [
        CRATES,
        "Redis, says the owner.",
        "Postgres locks replaced Redis locks.",
    ]


def test_it_keeps_to_the_window_and_the_cap(depot):
    many(120)

    def reply(messages):
        return "STATE: An aisle holds bolts. [T" + messages[1]["content"].rpartition("[T")[2].split()[0]

    with FakeModel(reply, window=1024) as fake:
        written = depot.write(fake=fake, cap=4000)
        sizes = [sum(estimate(each["content"]) for each in request["messages"]) for request in fake.requests]
    assert len(sizes) > 2
    assert max(sizes) < 768
    assert spent_today(depot.store)[0] <= 4000
    assert "cap" in written.message
    assert f"{123 - written.read} turns left" in written.message


def test_a_stop_or_a_failure_keeps_the_turns_for_next_time(depot):
    async def stop_midway(writer):
        running = asyncio.create_task(writer.run())
        await asyncio.to_thread(asked.wait, 30)
        writer.stop()
        return await running

    asked = threading.Event()
    with FakeModel(lambda messages: asked.set() or "one two three") as fake:
        fake.script.extend([Answer(), Fail(400)])
        fake.hold()
        assert "Stopped" in asyncio.run(stop_midway(depot.writer(fake=fake))).message
        with pytest.raises(Problem):
            depot.write(fake=fake)
    assert depot.by_model("update").read == 3


def test_secrets_and_retracted_turns_reach_no_model_and_no_file(depot):
    secret = "sk-ant-api03-" + "Ab1" * 12
    talk("s1", *TALK, ("The depot key", f"We decided the depot uses the key {secret} for now."))
    depot.retract(2)
    with FakeModel("DECIDED: The depot uses the key [masked] for now. [T3]") as fake:
        depot.write(fake=fake)
    for text in (fake.raw[0].decode(), depot.file.read_text()):
        assert "[masked]" in text
        assert secret not in text
        assert "30 parts" not in text


def test_a_sentence_on_a_retracted_turn_is_held_until_it_is_answered(depot):
    depot.by_model()
    depot.retract(2)
    depot.answer(None, False)
    assert [(each.old.text, each.held) for each in depot.pending()] == [(CRATES, "archived")]
    depot.answer([depot.id_of("30")], False)
    assert load_dossier(depot.paths, "depot").sections[DECISIONS][0] == Sentence(CRATES)
    assert depot.pending() == []
    review.undo(depot.paths, depot.topic)
    depot.answer(None, True)
    assert CRATES not in depot.texts()


@pytest.mark.parametrize("mode", ["update", "rebuild"])
def test_a_reply_that_echoes_the_instructions_removes_nothing(depot, mode):
    with FakeModel("STATE: A crate holds 30 parts. [T2]") as fake:
        depot.write(fake=fake)
        talk("s1", *TALK, REVERSAL)
        fake.reply = "DROP: N1" if mode == "update" else "WHAT: what the thing is [T1]"
        depot.write(mode, fake)
    assert "A crate holds 30 parts." in depot.texts()


def a_line_a_turn(messages):
    found = re.findall(r"\[T(\d+)\].*\nUser: Depot aisle (\d+)", messages[-1]["content"])
    return "\n".join(f"STATE: Aisle {aisle} holds bolts. [T{turn}]" for turn, aisle in found) or "NONE"


def aisles(count, day=3):
    talk("s2", *((f"Depot aisle {n}?", f"Aisle {n} holds bolts.") for n in range(count)), day=day)


@pytest.mark.parametrize("first", ["nothing", "observed", "observed and rejected"])
@pytest.mark.parametrize("accept", [True, False])
def test_older_turns_wait_for_the_next_update_and_none_is_read_twice(depot, monkeypatch, first, accept):
    monkeypatch.setattr("thoughtdag.core.memory.dossiers.writer.TURNS", 4)
    aisles(4)
    if first != "nothing":
        depot.write(accept=False)
        depot.answer(None, first == "observed")
    with FakeModel(notes) as fake:
        assert "3 turns left" in depot.write("update", fake, accept).message
        assert [depot.write("update", fake, accept).read for _ in range(2)] == [3, 0]
        assert len(fake.requests) == 2
    depot.answer(None, True)
    assert depot.texts() == [TALK[0][1], CRATES, REDIS, "The timeout is still open."]


def test_a_deleted_file_is_written_again(depot):
    depot.by_model()
    depot.file.unlink()
    depot.by_model("update")
    assert CRATES in depot.texts()


def test_older_evidence_neither_replaces_newer_nor_stands_after_it(depot, monkeypatch):
    talk("s2", REVERSAL, day=9)
    monkeypatch.setattr("thoughtdag.core.memory.dossiers.writer.TURNS", 1)
    depot.by_model()
    monkeypatch.undo()
    with FakeModel(f"DECIDED: {REDIS} [T3] (replaces N1)\nDECIDED: {CRATES} [T2]") as fake:
        depot.write("update", fake)
        assert "older than some notes" in str(fake.requests)
    assert depot.texts(DECISIONS) == [CRATES, REVERSAL[1]]


@pytest.mark.parametrize("asked", ["Speed up the depot", "Which cache for the depot's shelf labels?"])
def test_what_only_the_agent_chose_is_no_decision_and_undoes_none(depot, asked):
    depot.by_model()
    offer = "Shelf labels of the depot could use a Memcached cache, and no Redis locks."
    talk("s2", (asked, offer), day=9)
    depot.by_model("update", "DECIDED: Shelf labels use a Memcached cache, not Redis. [T1] (replaces N3)")
    assert depot.texts(DECISIONS) == [CRATES, REDIS]
    assert depot.texts(STATE) == ["By the agent's account: Shelf labels use a Memcached cache, not Redis."]


def test_a_long_dossier_gets_merges_to_review_and_they_can_be_undone(depot, monkeypatch):
    monkeypatch.setattr("thoughtdag.core.memory.dossiers.writer.LONGEST", 50)
    aisles(5)
    assert "proposes merges" in depot.by_model(reply=a_line_a_turn).message
    before = depot.file.read_text()
    merges = "STATE: Aisles 0, 1 and 2 hold bolts. (replaces N1, N2, N3)\n"
    merges += "STATE: Aisles 3 to 77 hold bolts. (replaces N4, N5)"
    (change,) = depot.by_model("update", merges, accept=False).changes
    assert (len(change.removed), len(change.new.sources), depot.file.read_text()) == (3, 3, before)
    for text in (None, "Three aisles of bolts."):
        depot.answer([change.id], True, text)
        assert depot.texts() == [text or change.new.text, "Aisle 3 holds bolts.", "Aisle 4 holds bolts."]
        review.undo(depot.paths, depot.topic)
        assert (depot.file.read_text(), depot.pending()) == (before, [change])
    depot.by_model("rebuild")
    assert not any("bolts" in each for each in depot.texts())


def test_with_no_model_an_update_leaves_a_models_work_alone(depot):
    waiting = depot.by_model(accept=False).changes
    assert "A model wrote" in depot.write("update", accept=False).message
    assert depot.pending() == waiting
