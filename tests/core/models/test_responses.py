import pytest

from tests.core.models.test_tool_calls import events
from tests.fake_model import Answer, Fail
from thoughtdag.core.models import bodies
from thoughtdag.core.models.call import Call
from thoughtdag.core.models.failures import ModelError, Overflow
from thoughtdag.core.models.messages import Image, Message
from thoughtdag.core.store import receipts

ASK = [("system", "Be brief."), ("user", "Where?")]


async def answered(model, messages=ASK):
    call = Call(model, messages)
    await call.run()
    return call


async def test_nothing_is_stored_or_cut(fake, model):
    usage = {"input_tokens": 30, "output_tokens": 4, "input_tokens_details": {"cached_tokens": 20}}
    fake.script.append(Answer(reasoning="Hm.", usage=usage))
    call = await answered(model("responses", max_tokens=99))
    assert (call.text, call.reasoning, call.clean) == ("It is Paris.", "Hm.", True)
    assert (call.input_tokens, call.cached_tokens, call.output_tokens) == (30, 20, 4)
    sent = [{"role": role, "content": text} for role, text in ASK]
    settings = {"stream": True, "store": False, "truncation": "disabled", "max_output_tokens": 99}
    assert fake.requests == [{"model": "fake", "input": sent, **settings}]


async def test_each_way_of_ending(fake, model):
    parts = [
        {"type": "output_text", "text": "Whole.", "annotations": [{"url": "https://a.test", "title": "A"}]}
    ]
    fake.script += [
        Answer(finish="length"),
        Answer(finish="content_filter"),
        events({"type": "response.refusal.delta", "delta": "No."}, {"type": "response.completed"}),
        events(
            {"object": "response", "status": "completed", "output": [{"type": "message", "content": parts}]}
        ),
    ]
    capped, filtered, refused, whole = [await answered(model("responses")) for _ in range(4)]
    assert capped.capped and filtered.refused and refused.refusal == "No."
    assert (whole.text, whole.clean, whole.cited) == ("Whole.", True, {"https://a.test": "A"})


async def test_errors_inside_a_stream(fake, model):
    error = {"code": "context_length_exceeded", "message": "Too much."}
    fake.script += [
        events({"type": "response.failed", "response": {"error": error}}),
        events({"type": "error", **error}),
    ]
    for _ in range(2):
        with pytest.raises(Overflow, match="Too much"):
            await answered(model("responses"))
    fake.script.append(Answer(finish=None))
    with pytest.raises(ModelError, match="stopped before"):
        await answered(model("responses"))


@pytest.mark.parametrize(
    "refusal",
    [
        Fail(404, "This model is only supported in v1/responses and not in v1/chat/completions."),
        Fail(404, "This is not a chat model and thus not supported in the v1/chat/completions endpoint."),
        Fail(
            400, "Function tools with reasoning_effort are not supported. Please use /v1/responses instead."
        ),
    ],
)
async def test_a_model_that_needs_this_api_gets_it_from_then_on(fake, model, refusal):
    fake.script.append(refusal)
    for _ in range(2):
        call = await answered(model(join_roles=True))
        assert call.clean and call.url.endswith("/responses")
    assert fake.paths == ["/v1/chat/completions", "/v1/responses", "/v1/responses"]


def test_a_receipt_keeps_the_body_and_sets_images_aside(model):
    data = "QUJD" * 100
    call = Call(
        model("responses"), [Message.of("user", "See.", Image("a", f"data:image/png;base64,{data}", 9))]
    )
    digest, blobs = receipts.pack(receipts.of_call(call, "", [], [], "", 0, None), lambda _: None)
    receipt = receipts.unpack(blobs, digest)
    assert receipts.hash_body(receipt.request) == receipt.hash and data in blobs.values()
    assert data not in str([bodies.elided(receipt.request), receipt.settings, receipt.readable])
    assert receipt.readable["messages"][0]["content"].startswith("See.\n<an image")
