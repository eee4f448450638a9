"""A receipt records, in blobs, the request that an answer was generated from.

A list is stored as a chain of links, each naming the link before it and one item. Requests along
a conversation share their beginnings, so n turns cost O(n) and not O(n²).
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from hashlib import sha256
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from ..base.errors import Problem
from ..base.text import count
from ..graph.blobs import digest_of, keep
from ..graph.edits import quoted, settled
from ..graph.model import Node
from ..models import bodies
from ..models.bodies import encode_body

if TYPE_CHECKING:
    from ..models.call import Call


class Receipt(msgspec.Struct):
    request: dict[str, Any]  # the body as it was sent
    hash: str  # the SHA-256 of those bytes
    context_hash: str  # of the compiled messages, as the preview shows it
    nodes: list[str]
    wires: list[str]
    provider: str
    endpoint: str
    model: str
    time: str
    estimate: int
    returned_model: str | None = None
    window: int | None = None
    finish_reason: str | None = None
    capped: bool = False
    usage: dict[str, Any] | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None  # of the input, those that the provider read from its cache
    cache_written_tokens: int | None = None
    cost: float | None = None
    latency: float | None = None
    first_token: float | None = None
    request_id: str | None = None
    retries: int = 0
    errors: list[str] = []
    earlier: list[str] = []  # the receipts of the rounds before this one, or of a distillate's earlier parts

    @property
    def settings(self) -> dict[str, Any]:
        texts = ("model", "messages", "input", "system", "tools")
        return {key: value for key, value in self.request.items() if key not in texts}

    @property
    def cache_use(self) -> str:
        figures = ((self.cached_tokens, "read from"), (self.cache_written_tokens, "written to"))
        return ", ".join(f"{count(tokens, 'token')} {how} it" for tokens, how in figures if tokens)

    @property
    def readable(self) -> dict[str, Any]:
        """The body for a person: each message is one text, with a line in place of each image."""
        return bodies.as_text(self.request)


class _Packed(msgspec.Struct, omit_defaults=True):
    receipt: Receipt  # with its three lists left empty
    messages: str
    nodes: str
    wires: str
    images: list[str] = []  # the digests that stand in the messages for base64


def hash_body(body: dict[str, Any]) -> str:
    return sha256(encode_body(body)).hexdigest()


def of_call(
    call: "Call",
    context_hash: str,
    nodes: list[str],
    wires: list[str],
    time: str,
    estimate: int,
    window: int | None,
) -> Receipt:
    return Receipt(
        request=call.body,
        hash=hash_body(call.body),
        context_hash=context_hash,
        nodes=nodes,
        wires=wires,
        provider=call.model.endpoint.api,
        endpoint=call.url,
        model=call.model.name,
        time=time,
        estimate=estimate,
        returned_model=call.returned_model,
        window=window,
        finish_reason=call.finish_reason,
        capped=call.capped,
        usage=call.usage,
        input_tokens=call.input_tokens,
        output_tokens=call.output_tokens,
        cached_tokens=call.cached_tokens,
        cache_written_tokens=call.cache_written_tokens,
        cost=call.cost,
        latency=call.latency,
        first_token=call.first_token,
        request_id=call.request_id,
        retries=call.retries,
        errors=list(call.errors),
    )


def pack(receipt: Receipt, stored: Callable[[str], object]) -> tuple[str, dict[str, str]]:
    """The receipt's digest, and those of its blobs that are not `stored` yet."""
    blobs: dict[str, str] = {}

    def chained(items: Iterable[object]) -> str:
        head, links = "", []
        for item in items:
            text = msgspec.json.encode(item).decode()
            link = f"{head} {digest_of(text)}"
            links.append((head := digest_of(link), link, text))
        for digest, link, text in reversed(links):
            if stored(digest):
                break
            blobs[digest] = link
            keep(blobs, text)
        return head

    def set_aside(data: str) -> str:
        # This is the attachment's own blob, however the messages around it were shaped or joined.
        if not stored(digest := digest_of(data)):
            blobs[digest] = data
        aside.append(digest)
        return digest

    aside: list[str] = []
    messages = [bodies.with_data(message, set_aside) for message in bodies.messages_in(receipt.request)]
    packed = _Packed(
        replace(receipt, request=bodies.with_messages(receipt.request, []), nodes=[], wires=[]),
        chained(messages),
        chained(receipt.nodes),
        chained(receipt.wires),
        aside,
    )
    return keep(blobs, msgspec.json.encode(packed).decode()), blobs


def _links(blobs: Mapping[str, str], head: str) -> Iterator[tuple[str, str]]:
    """Each link's digest and its item's, last first."""
    while head:
        before, _, item = blobs[head].partition(" ")
        yield head, item
        head = before


def unpack(blobs: Mapping[str, str], digest: str) -> Receipt:
    def items(head: str, kind: type) -> list[Any]:
        return [msgspec.json.decode(blobs[item], type=kind) for _, item in _links(blobs, head)][::-1]

    try:
        packed = msgspec.json.decode(blobs[digest], type=_Packed)
        messages = items(packed.messages, dict[str, Any])
        if packed.images:
            messages = [bodies.with_data(message, blobs.__getitem__) for message in messages]
        request = bodies.with_messages(packed.receipt.request, messages)
        nodes, wires = items(packed.nodes, str), items(packed.wires, str)
    except msgspec.DecodeError as error:
        raise Problem(f"The receipt {digest[:12]} is damaged ({error}). Regenerate for a new one.") from None
    return replace(packed.receipt, request=request, nodes=nodes, wires=wires)


def outline(blobs: Mapping[str, str], digest: str) -> Receipt:
    """Returns a receipt without its messages, nodes and wires, at a cost that does not grow with them."""
    return msgspec.json.decode(blobs[digest], type=_Packed).receipt


def gather(blobs: Mapping[str, str], digest: str, into: dict[str, str]) -> None:
    """Add every blob that a receipt needs."""
    for part in (digest, *msgspec.json.decode(blobs[digest], type=_Packed).receipt.earlier):
        packed = msgspec.json.decode(blobs[part], type=_Packed)
        into |= {each: blobs[each] for each in (part, *packed.images)}
        for head in (packed.messages, packed.nodes, packed.wires):
            for link, item in _links(blobs, head):
                if link in into:
                    break
                into[link], into[item] = blobs[link], blobs[item]


def rounds_of(blobs: Mapping[str, str], last: Receipt) -> list[Receipt]:
    return [*(unpack(blobs, each) for each in last.earlier), last]


def receipt_of(blobs: Mapping[str, str], node: Node, number: int | None = None) -> Receipt:
    """The receipt of a version, counted from 1; by default the active one's."""
    number = node.active + 1 if number is None else number
    if not 1 <= number <= len(node.versions):
        raise Problem(
            f"{quoted(node)} has {count(len(node.versions), 'version')}; there is no version {number}."
        )
    if not (digest := node.versions[number - 1].receipt):
        settled(node)
        raise Problem(f"Version {number} of {quoted(node)} was not generated here, so it has no receipt.")
    return unpack(blobs, digest)
