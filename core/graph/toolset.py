"""A toolset is the tools that a question is asked with, as they were described when the user chose them.

The turn keeps the descriptions, so that what the preview showed is what every later request for it sends.
"""

from functools import lru_cache

import msgspec

from ..text.tokens import estimate_message
from .blobs import Blobs
from .model import Node


class Description(msgspec.Struct, frozen=True):
    name: str
    purpose: str
    parameters: str  # a JSON schema

    @property
    def text(self) -> str:
        return f"{self.name}: {self.purpose}\n{self.parameters}"

    @property
    def tokens(self) -> int:
        return estimate_message(self.text)

    def as_json(self) -> dict[str, object]:
        parameters = msgspec.json.decode(self.parameters)
        return {"name": self.name, "description": self.purpose, "parameters": parameters}


class Toolset(msgspec.Struct, frozen=True):
    kits: tuple[str, ...] = ()  # the groups that the user switched on
    tools: tuple[Description, ...] = ()

    @property
    def tokens(self) -> int:
        return sum(each.tokens for each in self.tools)

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()


def toolset_of(blobs: Blobs, node: Node) -> Toolset:
    return _decoded(blobs[node.tools]) if node.tools else Toolset()


@lru_cache(8)
def _decoded(text: str) -> Toolset:
    return msgspec.json.decode(text, type=Toolset)
