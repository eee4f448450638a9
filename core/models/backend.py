"""A backend is one way of reaching a model. Nothing outside its file knows which one it is."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

from ..base.json_values import Json, pick
from .endpoint import Endpoint, ModelInfo
from .failures import Misshapen
from .messages import Message, Signed, ToolSpec, ToolUse


class Delta(NamedTuple):
    """What one event adds to an answer."""

    text: str | None = None
    reasoning: str | None = None
    finish_reason: str | None = None
    usage: Json | None = None
    model: str | None = None
    request_id: str | None = None
    last: bool = False
    refusal: str | None = None  # the provider's words on why it will not answer
    cited: Sequence[tuple[str, str]] = ()  # the address and the title of each page that the answer cites
    calls: Sequence[ToolUse] = ()  # each is whole
    signed: Sequence[Signed] = ()


class Rerouted(Misshapen):
    """Another backend turned out to serve the model better. `backend_for` now gives that one."""

    change = "through that API"


class Backend(ABC):
    api: ClassVar[str]  # its name in models.toml and in receipts
    has_address: ClassVar[bool] = True
    takes_key: ClassVar[bool] = True
    runs_files: ClassVar[bool] = False  # a model's name is then the path of its file
    is_free: ClassVar[bool] = False
    takes_tools: ClassVar[bool] = False
    adds: ClassVar[str] = ""  # says what is sent besides the body

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint

    @classmethod
    def base_url(cls, typed: str) -> str:
        """Turns an address as it was typed into the form that is saved."""
        return ""

    @classmethod
    def usual_url(cls, preset: Endpoint) -> str:
        """Where this machine's settings say that a preset's server is."""
        return preset.url

    def saved_name(self, name: str, folder: Path) -> str:
        """Turns a model's name that was typed in `folder` into the form that is saved."""
        return name

    def preferred(self) -> "Backend":
        return self

    def api_for(self, name: str) -> str:
        """A server may serve some of its models through another API alone."""
        return self.api

    @property
    def url(self) -> str:
        """Where requests go, without any password."""
        return ""

    @abstractmethod
    def describe(self, name: str) -> str:
        """Says how a model would be reached, or raises what would stop a call. Nothing is sent."""

    @abstractmethod
    def body(
        self, name: str, messages: Sequence[Message], window: int | None, tools: Sequence[ToolSpec] = ()
    ) -> Json:
        """Exactly what `stream` is to send."""

    def mended(self, body: Json, refusal: Misshapen) -> Json:
        """The same text in the form that the server has asked for."""
        return refusal.mend(body)

    @abstractmethod
    def stream(self, name: str, body: Json) -> AsyncGenerator[Delta]:
        """Makes one attempt. Any failure is a `ModelError`."""

    @abstractmethod
    def tokens(self, usage: Json | None) -> tuple[int | None, int | None]:
        """The tokens that were sent and written, as the provider counted them."""

    def cached(self, usage: Json | None) -> tuple[int | None, int | None]:
        """Of the tokens that were sent, those that the provider read from its cache, and those it added."""
        return None, None

    def cost(self, usage: Json | None) -> float | None:
        return None

    @abstractmethod
    async def models(self) -> list[ModelInfo]: ...

    @abstractmethod
    async def window(self, name: str) -> int | None:
        """The window that a call gets when it is given this number, or None if the provider does not say."""


def dollars(usage: Json | None, *path: str) -> float | None:
    """Returns the cost at `path`, unless no call could have had it."""
    amount = pick(float, usage, *path)
    if amount is None:
        amount = pick(int, usage, *path)
    return amount if amount is not None and 0 <= amount < 1e9 else None
