import asyncio
from functools import partial

import pytest

from tests.fake_model import Answer, Fail
from tests.graphs import content
from tests.long_talk import long_talk
from thoughtdag.core.base.errors import Problem
from thoughtdag.core.condense.distiller import Distiller
from thoughtdag.core.condense.review import Review
from thoughtdag.core.graph import edits
from thoughtdag.core.jobs.job import Stopped
from thoughtdag.core.models.messages import size
from thoughtdag.core.store import receipts
from thoughtdag.core.store.records import NewCanvas
from thoughtdag.core.store.workspace import Workspace


@pytest.fixture
def reviewing(store, connections):
    def start(talk=None):
        workspace = Workspace(store, store.add([NewCanvas("c", talk or long_talk())])[0])
        review = Review(workspace)
        return review, lambda runs, note="": Distiller(
            workspace, connections, connections.resolve(), runs, review, note
        )

    return start


def asked(fake):
    return [request["messages"][1]["content"] for request in fake.requests]


async def test_each_run_is_read_as_it_is_sent_with_a_brief_of_those_before(reviewing, fake):
    filtered = {
        "highlight_mode": "filter",
        "highlights": ("ruled out Redis",),
        "files": {"a.txt": "Attached."},
    }
    review, distiller = reviewing(long_talk(t1=filtered))
    fake.script += [Answer("- First gist: 840 ms."), Answer("- Second gist: 30 s.")]
    await distiller(review.runs).run()
    first, second = asked(fake)
    assert all(part.content in first for part in review.runs[0].parts)
    assert "[File: a.txt]\nAttached." in first
    assert "rows change" not in first
    assert "- First gist" in second
    assert "exhausted" not in second
    assert [review.stage(run) for run in review.runs] == ["ready", "ready"]
    assert not review.approved()
    assert (
        receipts.unpack(review.canvas.blobs, review.distillate(review.runs[1]).receipt).request
        == fake.requests[1]
    )


async def test_another_branch_s_distillate_is_not_in_the_brief(reviewing, fake):
    review, distiller = reviewing(content("r>a>b>c>x>y>z r>d>e>f>u>v>w"))
    await distiller(review.runs).run()
    assert len(fake.requests) == 2
    assert "Noted" not in asked(fake)[1]


@pytest.mark.parametrize("announced", [True, False])
async def test_a_run_over_the_window_is_read_whole_in_parts(reviewing, fake, announced):
    words = [f"w{n}x" for n in range(1500)]
    review, distiller = reviewing(long_talk(t1={"answer": " ".join(words)}))
    if announced:
        fake.window = 1000
    else:
        fake.script.append(
            Fail(400, {"error": {"type": "exceed_context_size_error", "message": "x", "n_ctx": 1000}})
        )
    await distiller(review.runs[:1]).run()
    parts = fake.requests[not announced :]
    assert all(size([(m["role"], m["content"]) for m in each["messages"]]) <= 700 for each in parts)
    assert [word for text in asked(fake)[not announced :] for word in text.split() if word in words][
        :1500
    ] == words
    distillate = review.distillate(review.runs[0])
    assert distillate.text.count("Noted") == len(parts) > 2
    assert len(receipts.unpack(review.canvas.blobs, distillate.receipt).earlier) == len(parts) - 1


@pytest.mark.parametrize(
    "fault", [Fail(400, "Broken"), Answer(" "), Answer("Half", None), Answer("No", "content_filter")]
)
async def test_a_failure_in_the_middle_keeps_the_approved_work(reviewing, fake, fault):
    review, distiller = reviewing()
    canvas, (first, second) = review.canvas, review.runs
    await distiller([first]).run()
    review.approve(first)
    fake.script.append(fault)
    with pytest.raises(Problem):
        await distiller([second]).run()
    later = Review(Workspace(review.workspace.store, review.workspace.store.find("c")))
    assert [later.stage(run) for run in later.runs] == ["approved", "new"]
    assert later.entry(later.runs[1]).error
    assert later.canvas.nodes == canvas.nodes


async def test_a_stop_ends_the_queue(reviewing, fake):
    review, distiller = reviewing()
    fake.hold()
    work = asyncio.create_task((distiller := distiller(review.runs)).run())
    async with asyncio.timeout(20):
        while not distiller.text:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    distiller.stop()
    with pytest.raises(Stopped):
        await work
    assert len(fake.requests) == 1
    assert review.wanted() == review.runs


async def test_a_redo_carries_the_instruction_and_keeps_the_earlier_texts(reviewing, fake):
    review, distiller = reviewing()
    run = review.runs[0]
    review.edit(run, "My own words.")
    review.approve(run)
    await distiller([run], "Keep the ports.").run()
    assert "My own words." in asked(fake)[0]
    assert asked(fake)[0].endswith("Keep the ports.")
    assert review.stage(run) == "ready"
    review.step(run, -1)
    assert review.distillate(run).text == "My own words."


@pytest.mark.parametrize(
    "edit",
    [
        partial(edits.rewrite, id="t2", answer="Other"),
        partial(edits.highlight, id="t2", text="port 5433"),
        partial(edits.pin, id="t0"),
        partial(edits.mark, id="t4", mark=""),
    ],
)
def test_a_run_that_changed_must_be_reviewed_again(reviewing, edit):
    review, _ = reviewing()
    review.edit(review.runs[0], "Gist.")
    review.approve(review.runs[0])
    review.workspace.commit(edit)
    review.refresh()
    assert (review.stage(review.runs[0]), review.distillate(review.runs[0]).text) == ("changed", "Gist.")
    assert not review.approved()
    review.workspace.undo()
    review.refresh()
    assert review.stage(review.runs[0]) == "approved"


def test_two_reviewers_lose_neither_text(reviewing):
    one, _ = reviewing()
    two = Review(one.workspace)
    one.edit(one.runs[0], "One.")
    two.edit(two.runs[0], "Two.")
    one.refresh()
    assert [each.text for each in one.entry(one.runs[0]).distillates] == ["One.", "Two."]
