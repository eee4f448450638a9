import json

import pytest

from tests.fake_forms import Use
from tests.fake_model import Answer, Fail, Raw
from thoughtdag.core.models import bodies
from thoughtdag.core.models.call import Call
from thoughtdag.core.models.failures import ModelError
from thoughtdag.core.models.messages import Message, Signed, ToolResult, ToolSpec, ToolUse, size

APIS = ["openai", "anthropic", "ollama", "responses"]
READ = ToolSpec("read", "Reads a file.", {"type": "object", "properties": {"path": {"type": "string"}}})
ASK = [Message.of("user", "Why?")]
TWO = [Use("read", {"path": "é.py", "line": -3}, "a"), Use("read", {}, "b")]


async def round_trip(model):
    """Returns the first call, and the body that answers its calls."""
    call = Call(model, ASK, tools=[READ])
    await call.run()
    results = Message(
        "tool", tuple(ToolResult(use.id, use.name, f"of {use.id}", use.id == "b") for use in call.calls)
    )
    return call, Call(model, [*ASK, call.reply, results], tools=[READ]).body


def events(*each):
    return Raw("".join(f"data: {json.dumps(event)}\n\n" for event in each).encode())


def deltas(*each):
    return events(
        *({"choices": [{"delta": delta}]} for delta in each), {"choices": [{"finish_reason": "stop"}]}
    )


def piece(arguments, name=None, **fields):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **fields}]}


@pytest.mark.parametrize("join", [False, True])
@pytest.mark.parametrize("api", APIS)
async def test_parallel_calls_are_read_and_sent_back(fake, model, api, join):
    fake.script.append(Answer("Let me look.", reasoning="Hm, so.", signature="SIG", calls=TWO))
    call, body = await round_trip(model(api, join_roles=join))
    assert [(use.id, json.loads(use.arguments)) for use in call.calls] == [(u.id, u.arguments) for u in TWO]
    assert (call.text, call.reasoning, call.clean) == ("Let me look.", "Hm, so.", True)
    shown = "\n".join(each["content"] for each in bodies.as_text(body)["messages"])
    assert '<the call a: read {"path": ' in shown
    assert "<the result of a>\nof a\n<the result of b>\nof b" in shown
    assert "Hm, so." in json.dumps(body) and shown.count("Let me look.") == 1
    assert "Reads a file." in json.dumps(body["tools"])


async def test_the_chat_form(fake, model):
    fake.script.append(Answer(reasoning="Hm.", signature="SIG", calls=TWO[1:]))
    call = {"id": "b", "type": "function", "function": {"name": "read", "arguments": "{}"}}
    call["extra_content"] = {"google": {"thought_signature": "SIG"}}
    assert (await round_trip(model()))[1]["messages"][1:] == [
        {"role": "assistant", "content": None, "reasoning_content": "Hm.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "b", "content": "of b"},
    ]


async def test_the_responses_form(fake, model):
    fake.script += [Answer(reasoning="Hm.", signature=signature, calls=TWO[1:]) for signature in ("ENC", "")]
    body = (await round_trip(model("responses")))[1]
    _, thought, call, result = body["input"]
    assert (thought["encrypted_content"], call["id"], call["call_id"]) == ("ENC", "fc_b", "b")
    assert result == {"type": "function_call_output", "call_id": "b", "output": "of b"}
    assert (body["include"], body["tools"][0]["strict"]) == (["reasoning.encrypted_content"], False)
    # Nothing is stored, so reasoning that came without its content cannot be named.
    _, call, _ = (await round_trip(model("responses")))[1]["input"]
    assert call == {"type": "function_call", "call_id": "b", "name": "read", "arguments": "{}"}


async def test_a_model_without_tools_says_so_at_once(fake, model):
    fake.script.append(Fail(500, "tools param requires --jinja flag"))
    with pytest.raises(ModelError, match="Switch the tools off"):
        await round_trip(model())


async def test_anthropic_gets_interleaved_blocks_back_in_their_order(fake, model):
    blocks = [
        {"type": "thinking", "thinking": "", "signature": "ONE"},
        {"type": "text", "text": "First."},
        {"type": "tool_use", "id": "a", "name": "read", "input": {"line": -1}},
        {"type": "redacted_thinking", "data": "TWO"},
        {"type": "text", "text": "Second."},
        {"type": "tool_use", "id": "b", "name": "read", "input": {}},
    ]
    fake.script.append(events({"content": blocks, "stop_reason": "tool_use"}))
    _, reply, results = (await round_trip(model("anthropic")))[1]["messages"]
    assert reply == {"role": "assistant", "content": blocks}
    assert [(each["tool_use_id"], each.get("is_error")) for each in results["content"]] == [
        ("a", None),
        ("b", True),
    ]


@pytest.mark.parametrize("api", APIS)
async def test_missing_ids_and_malformed_arguments_still_make_a_valid_request(fake, model, api):
    written = ['{"path": ', "[1]", "", '{"a": "\ud83d"}']
    fake.script.append(
        Answer(calls=[Use("read", text, id) for text, id in zip(written, ["", "", "x", "x"], strict=True)])
    )
    call, body = await round_trip(model(api))
    assert [use.arguments for use in call.calls] == ['{"path":', "[1]", "{}", '{"a": "\ufffd"}']
    assert len({use.id for use in call.calls} - {""}) == 4
    assert bodies.encode_body(body).count(b"INVALID_JSON") == 2


@pytest.mark.parametrize(
    "pieces",
    [
        [
            piece('{"a":', "read", index=0),
            piece('{"b":', "read", index=1),
            piece("1}", index=0),
            piece("2}", index=1),
        ],
        [piece('{"a":1}', "read", id="x"), piece('{"b":', "read", id="y"), piece("2}")],
        [piece('{"a":1}', "read", index=0), piece('{"b":2}', "read", index=0)],
        [
            piece('{"a":', "read", id="x"),
            piece("1}", "read", id="x"),
            piece({"b": 2}, "read", id="y"),
            {"tool_calls": [7]},
        ],
    ],
    ids=["interleaved", "no index", "one index", "repeated heads"],
)
async def test_fragments_are_joined_however_a_server_numbers_them(fake, model, pieces):
    fake.script.append(deltas(*pieces))
    call, _ = await round_trip(model())
    assert [json.loads(use.arguments) for use in call.calls] == [{"a": 1}, {"b": 2}]


async def test_reasoning_details_are_joined_and_sent_back(fake, model):
    text, secret = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted", "data": "ENC"}
    details = [text | {"text": "H"}, text | {"text": "m."}, text | {"signature": "SIG"}, secret]
    fake.script.append(
        deltas(*({"reasoning": "x", "reasoning_details": [d]} for d in details), piece("", "read"))
    )
    reply = (await round_trip(model()))[1]["messages"][1]
    assert reply["reasoning_details"] == [text | {"text": "Hm.", "signature": "SIG"}, secret]
    assert "reasoning" not in reply


@pytest.mark.parametrize("api", APIS)
async def test_a_cut_reply_calls_nothing_and_a_retry_calls_once(fake, model, api):
    fake.script += [Answer(calls=TWO, finish="length"), Answer(calls=TWO, finish=None), Answer(calls=TWO)]
    capped = Call(model(api), ASK, tools=[READ])
    await capped.run()
    assert capped.capped and not capped.calls
    assert len((await round_trip(model(api)))[0].calls) == 2


@pytest.mark.parametrize("api", APIS)
def test_what_another_provider_signed_is_left_out(model, api):
    reply = Message("assistant", (Signed("other", {"thinking": "FOREIGN"}), ToolUse("a", "read", "{}")))
    assert "FOREIGN" not in json.dumps(Call(model(api), [*ASK, reply]).body)


def test_size_counts_every_part_and_the_tools():
    words = "word " * 100
    for part in (
        ToolUse("a", "read", words),
        ToolResult("a", "read", words),
        Signed("x", {"thinking": words}),
    ):
        assert 100 < size([Message("assistant", (part,))]) < 140
    assert size(ASK, [READ]) > size(ASK) + 20
