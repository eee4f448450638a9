"""A gauge prices a request and checks it against one model's window.

The server's own counts correct our estimate, and show when a request was cut.
"""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from ..base.errors import Problem
from ..graph.context import Request
from ..graph.edits import quoted
from ..models.catalogue import added_by, find_window
from ..models.connections import Connections
from ..models.endpoint import Model
from ..models.messages import ToolSpec
from ..store.store import Store
from ..text.tokens import cjk_tokens, estimate_message, least
from ..usage.budget import Outlay

if TYPE_CHECKING:
    from ..models.call import Call

# Below this size a template's own tokens drown the comparison of estimate and usage.
_TELLING_SIZE = 150
_LARGEST_SCALE = 3.0
# Tokenizers do not differ by this much, so a count below these shares means that text went missing.
_FAR_SHORT, _SHORT = 0.6, 0.9
_FULL = 0.98


class TooLong(Problem):
    """The request does not fit, and was not sent."""


class Gauge(NamedTuple):
    window: int | None = None
    scale: float = 1.0  # the model's own count for each token of our estimate
    model: Model | None = None

    @classmethod
    def of(cls, store: Store, connections: Connections, model: Model | None, canvas: str = "") -> "Gauge":
        """Makes a gauge from what is already known, without calling the server."""
        if model is None:
            return cls()
        return cls(connections.window(model), _scale(store, model, canvas), model)

    @property
    def added(self) -> str:
        """Says what the model's program sends besides the request, which no price includes."""
        return added_by(self.model.endpoint.api) if self.model else ""

    def price(self, estimate: int) -> int:
        """Every price that the user sees comes from here."""
        return round(estimate * self.scale)

    def fits(self, estimate: int) -> bool:
        return self.window is None or self.price(estimate) < self.window

    def room(self, estimate: int) -> int | None:
        """Returns what is left of the window, in the tokens of our estimate."""
        return None if self.window is None else int(self.window / self.scale) - estimate

    def outlay(self, estimates: Sequence[int], written: int | None = None, subject: str = "") -> Outlay:
        """Returns what it would take to make one call for each of the estimates."""
        too_long = sum(not self.fits(each) for each in estimates)
        reply = None if written is None else self.price(written)
        return Outlay(self.model, len(estimates), self.price(sum(estimates)), reply, too_long, subject)

    def check(self, request: Request) -> None:
        if not self.fits(request.tokens):
            raise TooLong(
                f"Not sent: the request is ≈{self.price(request.tokens):,} tokens and the model's window is "
                f"{self.window:,}. {self.remedy(request)}"
            )

    def remedy(self, request: Request) -> str:
        if is_mostly_a_document(request):
            return (
                f"{self.heaviest(request)} Send some of its pages or its digest, or choose a larger window."
            )
        return (
            f"{self.heaviest(request)} Archive nodes, switch a wire off, turn a path into a quote, "
            "send only highlights, condense, or choose a model with a larger window."
        )

    def heaviest(self, request: Request) -> str:
        weighed = request.heaviest(3)
        nodes = ", ".join(
            f"{node.id} {quoted(node)} ≈{self.price(tokens):,}"
            for node, tokens in weighed
            if tokens * 20 >= weighed[0][1]
        )
        return f"Heaviest: {nodes}."


def is_mostly_a_document(request: Request) -> bool:
    """Tells whether one material is over half of the request, so that condensing would not help."""
    return any(
        node.kind in ("file", "link") and 2 * size > request.tokens for node, size in request.heaviest(1)
    )


def tool_specs(request: Request) -> list[ToolSpec]:
    tools = request.toolset.tools
    return [ToolSpec(each.name, each.purpose, json.loads(each.parameters)) for each in tools]


async def discover_window(connections: Connections, model: Model) -> int | None:
    """Ask the server, and remember what it says."""
    window = await find_window(model) or connections.window(model)
    if window and window != connections.window(model):
        await asyncio.to_thread(connections.remember_window, model, window)
    return window


def compare_usage(store: Store, call: "Call", window: int | None, canvas: str = "") -> str:
    """Learn the model's scale from its own count. Returns a warning instead if it cut the request."""
    # One image is 85 tokens to one model and 25,000 to another, so only the text is a floor to the count.
    texts = [message.text for message in call.messages]
    texts += [result.text for message in call.messages for result in message.results]
    counted, estimate = call.input_tokens, sum(map(estimate_message, texts))
    if not counted or estimate < _TELLING_SIZE:
        return ""
    scale = _scale(store, call.model, canvas)
    if _was_cut(counted, texts, round(estimate * scale), max(scale, 1), window):
        return (
            f"The server counted {counted:,} input tokens of the ≈{round(estimate * scale):,} sent, so it "
            "may have cut the request. Check its context length, and set this model's window."
        )
    # Providers add words of their own to the tools, which would pass for a larger scale.
    if counted / estimate <= _LARGEST_SCALE and not (call.images or call.tools):
        # What a model spends on Chinese says nothing of its English, so that teaches one canvas only.
        particular = 5 * sum(map(cjk_tokens, texts)) > estimate
        key = f"scale {call.model.spec}"
        scopes = [] if particular else [""]
        if canvas and (particular or store.recall(canvas, key, float, 0.0)):
            scopes.append(canvas)
        with suppress(Problem):  # the answer matters more than the scale
            for scope in scopes:
                known = store.recall(scope, key, float, counted / estimate)
                store.remember(scope, key, round((known + counted / estimate) / 2, 2))
    return ""


def _was_cut(counted: int, texts: list[str], price: int, scale: float, window: int | None) -> bool:
    if window and window * _FULL <= counted <= window:
        return True
    floor = sum(map(least, texts)) * scale
    # A server that lists no window usually has a power of two, and cuts to just that or a few tokens less.
    at_a_usual_window = counted > 2000 and (1 << (counted - 1).bit_length()) - counted <= 8
    return counted < floor * _FAR_SHORT or (at_a_usual_window and counted < min(floor, price) * _SHORT)


def _scale(store: Store, model: Model, canvas: str) -> float:
    key = f"scale {model.spec}"
    return store.recall(canvas, key, float, 0.0) or store.recall("", key, float, 1.0)
