"""A scripted answer is streamed in the form of whichever API was asked."""

import json
import re
from dataclasses import dataclass


@dataclass
class Use:
    """A call to a tool. Arguments given as text are sent as they are. `id=""` sends none."""

    name: str
    arguments: dict | str
    id: str | None = None

    @property
    def text(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)

    @property
    def fragments(self):
        return re.findall(".{1,7}", self.text, re.DOTALL)


def _words(text):
    return re.findall(r"\s*\S+|\s+", text)


def _ids(answer, request):
    """They differ from round to round, as a real provider's do."""
    place = len(request.get("messages") or request["input"])
    return [f"call_{place}_{index}" if use.id is None else use.id for index, use in enumerate(answer.calls)]


def _sent(**fields):
    return f"data: {json.dumps(fields)}\n\n".encode()


def chat(answer, text, request):
    def event(**fields):
        return _sent(id="fake-1", model=request["model"], **fields)

    def choice(delta, finish=None):
        return event(choices=[{"index": 0, "delta": delta, "finish_reason": finish}])

    chunks = [choice({"reasoning_content": word}) for word in _words(answer.reasoning)]
    chunks += [choice({"content": word}) for word in _words(text)]
    for index, (use, id) in enumerate(zip(answer.calls, _ids(answer, request), strict=True)):
        first = {"id": id, "type": "function", "function": {"name": use.name, "arguments": ""}}
        if answer.signature and not index:
            first["extra_content"] = {"google": {"thought_signature": answer.signature}}
        pieces = [first, *({"function": {"arguments": piece}} for piece in use.fragments)]
        chunks += [choice({"tool_calls": [{"index": index, **piece}]}) for piece in pieces]
    if answer.finish:
        finish = "tool_calls" if answer.calls and answer.finish == "stop" else answer.finish
        usage = event(choices=[], usage=answer.usage) if answer.usage else b""
        chunks.append(choice({}, finish) + usage + b"data: [DONE]\n\n")
    return chunks


def anthropic(answer, text, request):
    blocks = []
    if answer.reasoning or answer.signature:
        deltas = [{"type": "thinking_delta", "thinking": word} for word in _words(answer.reasoning)]
        deltas.append({"type": "signature_delta", "signature": answer.signature})
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
    if text:
        blocks.append(
            ({"type": "text", "text": ""}, [{"type": "text_delta", "text": w} for w in _words(text)])
        )
    for use, id in zip(answer.calls, _ids(answer, request), strict=True):
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in use.fragments]
        blocks.append(({"type": "tool_use", "id": id, "name": use.name, "input": {}}, deltas))
    message = {"id": "fake-1", "model": request["model"], "content": [], "usage": answer.usage}
    chunks = [_sent(type="message_start", message=message)]
    for index, (block, deltas) in enumerate(blocks):
        chunks.append(_sent(type="content_block_start", index=index, content_block=block))
        chunks += [_sent(type="content_block_delta", index=index, delta=delta) for delta in deltas]
        chunks.append(_sent(type="content_block_stop", index=index))
    if answer.finish:
        reasons = {"stop": "tool_use" if answer.calls else "end_turn", "length": "max_tokens"}
        delta = {"stop_reason": reasons.get(answer.finish, answer.finish)}
        chunks.append(_sent(type="message_delta", delta=delta) + _sent(type="message_stop"))
    return chunks


def ollama(answer, text, request):
    def line(message, **fields):
        message = {"role": "assistant", "content": "", **message}
        return (
            json.dumps({"model": request["model"], "message": message, "done": False, **fields}).encode()
            + b"\n"
        )

    chunks = [line({"thinking": word}) for word in _words(answer.reasoning)]
    chunks += [line({"content": word}) for word in _words(text)]
    for use in answer.calls:
        call = {"function": {"name": use.name, "arguments": use.arguments}} | (
            {"id": use.id} if use.id else {}
        )
        chunks.append(line({"tool_calls": [call]}))
    if answer.finish:
        chunks.append(line({}, done=True, done_reason=answer.finish, **answer.usage or {}))
    return chunks


def responses(answer, text, request):
    items = []
    if answer.reasoning or answer.signature:
        item = {
            "type": "reasoning",
            "id": "rs_1",
            "summary": [{"type": "summary_text", "text": answer.reasoning}],
        }
        item |= {"encrypted_content": answer.signature} if answer.signature else {}
        items.append((item, "reasoning_summary_text", _words(answer.reasoning)))
    if text:
        item = {
            "type": "message",
            "id": "msg_1",
            "role": "assistant",
            "content": [{"type": "output_text", "text": text}],
        }
        items.append((item, "output_text", _words(text)))
    for use, id in zip(answer.calls, _ids(answer, request), strict=True):
        item = {
            "type": "function_call",
            "id": f"fc_{id}",
            "call_id": id,
            "name": use.name,
            "arguments": use.text,
        }
        items.append((item, "function_call_arguments", use.fragments))
    response = {"id": "fake-1", "object": "response", "model": request["model"], "error": None}
    chunks = [_sent(type="response.created", response=response | {"status": "in_progress"})]
    for index, (item, kind, pieces) in enumerate(items):
        chunks.append(
            _sent(type="response.output_item.added", output_index=index, item={"type": item["type"]})
        )
        chunks += [_sent(type=f"response.{kind}.delta", output_index=index, delta=piece) for piece in pieces]
        chunks.append(_sent(type="response.output_item.done", output_index=index, item=item))
    if answer.finish:
        status = "completed" if answer.finish == "stop" else "incomplete"
        reason = {"stop": None, "length": "max_output_tokens"}.get(answer.finish, answer.finish)
        response |= {"status": status, "output": [item for item, *_ in items], "usage": answer.usage}
        response["incomplete_details"] = reason and {"reason": reason}
        chunks.append(_sent(type=f"response.{status}", response=response))
    return chunks


FORMS = {
    "/v1/chat/completions": chat,
    "/v1/responses": responses,
    "/v1/messages": anthropic,
    "/api/chat": ollama,
}
