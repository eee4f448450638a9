from contextlib import closing
from hashlib import sha256

import pytest

from tests.fake_model import Answer, Fail
from tests.long_talk import long_talk
from tests.pictured import BLIND, DATA, with_image
from thoughtdag.core.store.records import NewCanvas
from thoughtdag.core.store.store import Store


@pytest.fixture(autouse=True)
def store(paths):
    with closing(Store(paths)) as store:
        store.add([NewCanvas("c", with_image(long_talk(), "t1"))])
        yield store


@pytest.fixture(autouse=True)
def model(fake):
    fake.reply = "- A chart."
    return fake


def test_receipts_give_the_exact_body_and_share_the_attachments_blob(cli, model, store, tmp_path):
    first = cli.ask("What is it?", "t1")
    model.script.append(Fail(400, "Roles must alternate"))
    second = cli.ask("And then?", first)
    cli.ok("export", "c", "-o", tmp_path / "c.json")
    cli.ok("import", tmp_path / "c.json", "--name", "copy")
    for canvas in ("c", "copy"):
        for id, place in ((first, 0), (second, 2)):
            receipt = cli.json("receipt", canvas, id)
            assert receipt["request"] == model.requests[place] and DATA in str(receipt["request"])
            assert receipt["hash"] == sha256(model.raw[place]).hexdigest()
    holding = store.database.query("SELECT count(*) FROM blobs WHERE instr(body, ?) GROUP BY canvas", DATA)
    assert holding == [(1,), (1,)]


def test_a_refused_image_withdraws_the_question_and_keeps_it(cli, model):
    before = cli.nodes()
    model.script += [Fail(400, BLIND)] * 2
    said = cli.fails("ask", "c", "What is it?", "--from", "t1")
    assert "“chart.png”. Exclude it in the context checklist, or choose another model." in said
    assert "Nothing changed" in cli.fails("regenerate", "c", "t2")
    assert (cli.nodes(), cli.unsent()) == (before, ["What is it?"])
    assert cli.json("usage")["total"]["calls"] == 0


@pytest.mark.parametrize(("counted", "warns"), [(700, False), (4000, False), (100, True)])
def test_an_images_tokens_teach_no_scale_and_only_lost_text_warns(cli, model, counted, warns):
    model.script.append(Answer(usage={"prompt_tokens": counted, "completion_tokens": 4}))
    assert ("may have cut" in cli("ask", "c", "Well?", "--from", "t10").err) == warns
    context = cli.json("context", "c", "t10")
    assert context["model_tokens"] == context["tokens"] > 2000


def test_blame_sends_the_image_and_can_find_it(cli, model):
    model.reply = lambda messages: "wrong" if DATA in str(messages) else "right"
    assert cli.json("blame", "c", "t3", "--bad", "wrong", "--yes")["culprits"] == ["t1"]


def test_condensing_keeps_the_image_and_says_so(cli, model):
    result = cli.json("condense", "c", "--yes")
    assert "move to the distill node whole: chart.png" in result["distilled"][0]["notes"][0]
    assert DATA not in str(model.requests) and "not shown this image" in str(model.requests)
    cli.ask("Well?", result["copies"]["t10"])
    assert DATA in str(model.requests[-1])


def test_a_hand_off_names_the_image_that_it_cannot_hold(cli):
    text = cli.ok("handoff", "c", "t2")
    assert "chart.png" in text.partition("came with 1 image")[2] and DATA[:20] not in text


def test_the_receipt_and_the_diff_print_no_base64(cli):
    for _ in range(2):
        cli.ok("regenerate", "c", "t2")
        cli.ok("edit", "c", "t0", "--answer", "Another.")
    for text in (cli.ok("receipt", "c", "t2"), cli.ok("diff", "c", "t2")):
        assert "<an image: 6 KB" in text and DATA[:20] not in text
