import base64
import json

import pytest

from tests.fake_model import Fail, Raw
from thoughtdag.core.models.bodies import as_text, data_in, elided
from thoughtdag.core.models.call import Call
from thoughtdag.core.models.endpoint import Endpoint, Model
from thoughtdag.core.models.failures import ImageRefused, ModelError, Overflow
from thoughtdag.core.models.messages import Image, Message

FIRST, SECOND = (base64.b64encode(bytes([n]) * 3000).decode() for n in (1, 2))
CHART = Image("chart.png", f"data:image/png;base64,{FIRST}", 85)
PHOTO = Image("photo.jpg", f"data:image/jpeg;base64,{SECOND}", 85)
TALK = [
    ("system", "Be brief."),
    Message.of("user", "Chart", CHART),
    Message.of("user", "Photo", PHOTO),
    ("user", "Q"),
]
OLLAMA_DONE = Raw(b'{"message":{"content":"Seen."},"done":true,"done_reason":"stop"}\n')
DESERIALISE = "Failed to deserialize the JSON body into the target type: messages[1]: "

# As these servers word them.
REFUSALS = {
    "llama.cpp": (
        500,
        "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj",
    ),
    "old llama.cpp": (
        500,
        f'Failed to parse messages: Unsupported content part type: "image_url"; {CHART.url}',
    ),
    "OpenAI": (400, "Invalid content type. image_url is only supported by certain models."),
    "DeepSeek": (400, DESERIALISE + "unknown variant `image_url`, expected `text` at line 1 column 62797"),
    "old DeepSeek": (
        422,
        DESERIALISE + "data did not match any variant of untagged enum ChatCompletionRequestContent",
    ),
    "OpenRouter": (404, "No endpoints found that support image input"),
    "vLLM": (400, {"object": "error", "message": "qwen is not a multimodal model"}),
    "vLLM's limit": (400, "At most 1 image(s) may be provided in one prompt."),
    "LM Studio": (400, {"error": "Model does not support images. Please use a model that does."}),
    "Anthropic": (400, "messages.0.content.1.image.source.base64: image exceeds 5 MB maximum"),
    "a gateway": (413, b"Request Entity Too Large"),
}


def text(words):
    return {"type": "text", "text": words}


def linked(image):
    return {"type": "image_url", "image_url": {"url": image.url}}


async def test_openai_gets_content_parts_and_plain_messages_stay_plain(fake, model):
    await Call(model(), TALK).run()
    contents = [each["content"] for each in fake.requests[0]["messages"]]
    assert contents == ["Be brief.", [text("Chart"), linked(CHART)], [text("Photo"), linked(PHOTO)], "Q"]


def test_anthropic_gets_image_blocks_in_one_message(model):
    (message,) = Call(model("anthropic"), TALK).body["messages"]
    assert [each.get("text") or each["source"] for each in message["content"]] == [
        "Chart",
        {"type": "base64", "media_type": "image/png", "data": FIRST},
        "Photo",
        {"type": "base64", "media_type": "image/jpeg", "data": SECOND},
        "Q",
    ]


async def test_reshaping_keeps_every_image_in_its_place(fake, model):
    fake.script.append(Fail(400, "System role not supported"))
    await Call(model(), TALK).run()
    parts = [text("Be brief.\n\nChart"), linked(CHART), text("Photo"), linked(PHOTO), text("Q")]
    assert fake.requests[1]["messages"] == [{"role": "user", "content": parts}]


async def test_ollama_is_sent_images_only_for_a_model_with_vision(fake, model):
    for shown in ({"capabilities": ["completion"]}, {}):
        fake.routes["/api/show"] = shown
        with pytest.raises(ImageRefused, match="does not list vision"):
            await Call(model("ollama"), TALK).run()
    assert not fake.requests
    fake.routes["/api/show"] = {"capabilities": ["completion", "vision"]}
    fake.script.append(OLLAMA_DONE)
    await Call(model("ollama", join_roles=True), TALK).run()
    joined = {"role": "user", "content": "Chart\n\nPhoto\n\nQ", "images": [FIRST, SECOND]}
    assert fake.requests[0]["messages"][1:] == [joined]


async def test_ollama_behind_an_openai_url_is_asked_about_vision_too(fake, model):
    fake.routes |= {"/api/version": {"version": "0.24.0"}, "/api/show": {"capabilities": ["completion"]}}
    event = {"system_fingerprint": "fp_ollama", "choices": [{"delta": {"content": "A cat"}}]}
    fake.script.append(Raw(f"data: {json.dumps(event)}\n\n".encode()))
    call = Call(model(), TALK)
    with pytest.raises(ImageRefused):
        await call.run()
    assert not call.text


async def test_the_built_in_model_refuses_without_loading():
    with pytest.raises(ImageRefused, match=r"m\.gguf cannot take the image “chart\.png”.*only text"):
        await Call(Model(Endpoint("local", "local"), "/nowhere/m.gguf"), TALK[:2]).run()


@pytest.mark.parametrize("server", REFUSALS)
async def test_a_refusal_names_the_images_and_is_not_retried(fake, model, server):
    fake.script.append(Fail(*REFUSALS[server]))
    with pytest.raises(
        ImageRefused, match=r"“chart\.png”, “photo\.jpg”\. Exclude them in the context"
    ) as caught:
        await Call(model(), TALK).run()
    assert len(fake.requests) == 1
    assert FIRST[:12] not in str(caught.value)


async def test_a_refusal_inside_a_stream_is_recognised(fake, model):
    fake.script.append(Raw(b'data: {"error": {"message": "Model does not support images."}}\n\n'))
    with pytest.raises(ImageRefused):
        await Call(model(), TALK).run()


@pytest.mark.parametrize(
    ("failure", "messages", "kind"),
    [
        (Fail(400, "With its images, the prompt is too long"), TALK, Overflow),
        (Fail(404, "No model is named image-reader"), TALK, ModelError),
        (Fail(*REFUSALS["OpenAI"]), TALK[-1:], ModelError),
    ],
)
async def test_other_failures_are_not_blamed_on_an_image(fake, model, failure, messages, kind):
    fake.script.append(failure)
    with pytest.raises(ModelError) as caught:
        await Call(model(), messages).run()
    assert type(caught.value) is kind


@pytest.mark.parametrize("api", ["openai", "anthropic", "ollama"])
def test_a_body_can_be_shown_without_its_base64(model, api):
    body = Call(model(api), TALK).body
    for shown in (str(elided(body)), str(as_text(body))):
        assert shown.count("3 KB, id") == 2 and "Photo" in shown and FIRST[:12] not in shown
    assert [data for message in body["messages"] for data in data_in(message)] == [FIRST, SECOND]
