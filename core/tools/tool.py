"""A tool is a description for the model, and a function that the loop runs for it."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from ..base.json_values import Json
from ..models.messages import ToolSpec


class Tool(NamedTuple):
    spec: ToolSpec
    # It raises `Problem` for whatever the model should be told, such as a bad argument.
    run: Callable[[Json], Awaitable[str]]
    needs_approval: bool = False


class Sources:
    """These are the pages that the tools of one answer have found, numbered as the answer cites them."""

    def __init__(self) -> None:
        self.titles: dict[str, str] = {}  # by address

    def number(self, address: str, title: str) -> int:
        self.titles.setdefault(address, title)
        return list(self.titles).index(address) + 1
