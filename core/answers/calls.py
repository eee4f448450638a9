"""This module runs one call of a model's. Whatever goes wrong with it becomes an error for the model."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from typing import Literal, NamedTuple, Protocol

import msgspec

from ..base.errors import Problem
from ..base.json_values import Json
from ..base.text import one_line, storable
from ..models.messages import ToolUse
from ..text.masking import mask
from ..text.tokens import estimate
from ..tools.tool import Sources, Tool

LONGEST_RESULT = 60_000  # characters
CALL_SECONDS = 300
_LONGEST_SECRET = 10_000  # characters, which is more than a private key has

Choice = Literal["once", "always", "no"]


class Permission(NamedTuple):
    """It is something that an answer may do only if the user agrees."""

    title: str
    details: str
    always: str  # what the choice "always" would do


Consent = Callable[[Permission], Awaitable[Choice]]


async def refuse(permission: Permission) -> Choice:
    """Nobody is there to ask."""
    return "no"


class Toolbox(Protocol):
    def opened(self, names: Sequence[str], sources: Sources) -> AbstractAsyncContextManager[list[Tool]]: ...

    def allow(self, name: str) -> None:
        """Remembers that a tool needs no approval."""


class Rejected(Problem):
    def __init__(self) -> None:
        super().__init__("The user did not allow this call, so it was not made. Do not repeat it.")


class Caller:
    """It makes the calls of one answer, and asks the user about one of them at a time."""

    def __init__(self, tools: Mapping[str, Tool], toolbox: Toolbox, consent: Consent) -> None:
        self._tools, self._toolbox, self._consent = tools, toolbox, consent
        self._allowed: set[str] = set()
        self._asking = asyncio.Lock()

    async def result_of(self, use: ToolUse) -> str:
        """Raises `Problem` with what the model is to be told."""
        if (tool := self._tools.get(use.name)) is None:
            known = ", ".join(self._tools) or "none"
            raise Problem(f"There is no tool '{one_line(use.name, 64)}'. The tools are: {known}.")
        arguments = _parsed(use.arguments)
        if tool.needs_approval:
            await self._approve(use.name, arguments)
        try:
            async with asyncio.timeout(CALL_SECONDS) as deadline:
                return await tool.run(arguments)
        except Problem:
            raise
        except Exception as error:  # A fault in one tool must not cost the user the whole answer.
            if deadline.expired():
                raise Problem(f"The call was stopped after {CALL_SECONDS} seconds.") from None
            raise Problem(f"The tool failed with {type(error).__name__}: {error}") from None

    async def _approve(self, name: str, arguments: Json) -> None:
        async with self._asking:
            if name in self._allowed:
                return
            # The user sees the arguments as the tool gets them, which a repeated key could otherwise hide.
            details = msgspec.json.format(msgspec.json.encode(arguments)).decode()
            choice = await self._consent(Permission(f"Call {name}?", details, "always allow this tool"))
            if choice == "no":
                raise Rejected
            if choice == "always":
                self._allowed.add(name)
                with suppress(Problem):  # If that cannot be saved, the next answer only asks again.
                    await asyncio.to_thread(self._toolbox.allow, name)


def _parsed(arguments: str) -> Json:
    try:
        return msgspec.json.decode(storable(arguments).strip() or "{}", type=Json)
    except (msgspec.DecodeError, RecursionError) as error:
        raise Problem(f"The arguments are not a JSON object ({error}). Make the call again.") from None


def subject_of(use: ToolUse) -> str:
    """Returns a call's arguments in a few words."""
    try:
        values = _parsed(use.arguments).values()
        said = " ".join(str(each) for each in values if isinstance(each, str | int | float))
    except Problem:
        said = storable(use.arguments)
    return one_line(mask(said[:_LONGEST_SECRET]), 200)


def fitted(result: str, room: int | None) -> str:
    """Masks a result's secrets, and cuts it to the limit and to `room` tokens. A cut is marked."""
    # Masking comes first, since a secret that is cut in two is no longer recognised.
    masked = mask(storable(result[: LONGEST_RESULT + _LONGEST_SECRET]))
    whole = len(result) <= LONGEST_RESULT + _LONGEST_SECRET
    kept, cause = masked[:LONGEST_RESULT], f"a result may have {LONGEST_RESULT:,}"
    while kept and room is not None and (tokens := estimate(kept)) > room:
        kept, cause = kept[: len(kept) * room // tokens], "the model's window has no room for more"
    if whole and kept == masked:
        return kept if kept.strip() else "(The result is empty.)"
    return f"{kept}\n[Cut after {len(kept):,} of {len(result):,} characters, since {cause}. Ask for less.]"
