"""A transcript collects a streamed answer, and keeps the model's reasoning apart from it."""

import re
from collections.abc import Callable
from io import SEEK_END, StringIO

from ..base.text import storable

_TAGS = {
    "<think>": "</think>",
    "<thought>": "</thought>",
    "<thinking>": "</thinking>",
    "[THINK]": "[/THINK]",
}
_UNOPENED = "</think>"
_ENDS_A_THOUGHT = tuple("\n.!?。！？")
_STARTS_AN_ANSWER = re.compile(r"[\r\n#*\w]")


class Transcript:
    """Reasoning comes in a field of its own, or at the start of the text between tags."""

    def __init__(self) -> None:
        self.size = 0  # in characters, of all that has arrived
        self.restarted = False  # what had passed for the answer turned out to be reasoning
        self._text = StringIO()
        self._reasoning = StringIO()
        self._state: Callable[[str], None] = self._opening
        self._tag = ""  # the one that opened the reasoning
        self._held = ""  # what may turn out to be the start of a tag
        self._recent = ""  # the text's last few characters
        self._half_text = self._half_reasoning = ""

    @property
    def text(self) -> str:
        return self._text.getvalue()

    @property
    def reasoning(self) -> str:
        return self._reasoning.getvalue()

    def text_from(self, offset: int) -> str:
        """It costs only what is new, however long the answer has grown."""
        self._text.seek(offset)
        rest = self._text.read()
        self._text.seek(0, SEEK_END)
        return rest

    def add(self, text: str, reasoning: str = "") -> None:
        self.size += len(text) + len(reasoning)
        text, self._half_text = _whole_characters(self._half_text + text)
        reasoning, self._half_reasoning = _whole_characters(self._half_reasoning + reasoning)
        self._reasoning.write(reasoning)
        if text:
            held, self._held = self._held, ""
            self._state(held + text)

    def close(self, whole: bool = False) -> None:
        """Release what was held back. `whole` says that the model ended the answer itself."""
        target = self._reasoning if self._state == self._thinking else self._text
        target.write(storable(self._held + self._half_text))
        self._reasoning.write(storable(self._half_reasoning))
        self._held = self._half_text = self._half_reasoning = ""
        if whole and self._state == self._thinking:
            # A tag that is never closed was the answer's first word.
            self._text.write(self._tag + self.reasoning)
            self._reasoning, self._state = StringIO(), self._answering

    def _enter(self, state: Callable[[str], None], text: str) -> None:
        self._state = state
        state(text)

    def _opening(self, text: str) -> None:
        start = text.lstrip()
        if tag := next((tag for tag in _TAGS if start.startswith(tag)), ""):
            self._tag = tag
            self._enter(self._thinking, start.removeprefix(tag))
        elif any(tag.startswith(start) for tag in _TAGS) and len(text) < 100:
            self._held = text
        else:
            self._enter(self._answering if self._reasoning.tell() else self._unopened, text)

    def _thinking(self, text: str) -> None:
        closing = _TAGS[self._tag]
        thought, closed, rest = text.partition(closing)
        start = thought.rfind(closing[0])
        if not closed and start >= 0 and closing.startswith(thought[start:]):
            thought, self._held = thought[:start], thought[start:]
        self._reasoning.write(thought)
        if closed:
            self._enter(self._closed, rest)

    def _unopened(self, text: str) -> None:
        """Some templates put the opening tag in the prompt, so this may yet prove to be reasoning."""
        self._text.write(text)
        recent = self._recent + text
        self._recent = recent[-len(_UNOPENED) :]
        if _UNOPENED not in recent[:-1]:  # the character after the tag is needed too
            return
        thought, _, rest = self.text.partition(_UNOPENED)
        if _closes_reasoning(thought, rest):
            self._reasoning.write(thought)
            self._text, self.restarted = StringIO(), True
            self._enter(self._closed, rest)
        else:
            self._state = self._answering

    def _closed(self, text: str) -> None:
        if text := text.lstrip("\r\n"):
            self._enter(self._answering, text)

    def _answering(self, text: str) -> None:
        self._text.write(text)


def _closes_reasoning(before: str, after: str) -> bool:
    """A template's tag stands between two sentences. Inside one, or in code, the answer is about the tag."""
    if "<think>" in before or before.count("```") % 2:
        return False
    return (not before or before.endswith(_ENDS_A_THOUGHT)) and bool(_STARTS_AN_ANSWER.match(after))


def _whole_characters(text: str) -> tuple[str, str]:
    """Storable text, and the first half of a surrogate pair that the next event may complete."""
    if text.isascii():
        return text, ""
    half = text[-1] if "\ud800" <= text[-1] <= "\udbff" else ""
    return text.removesuffix(half).encode("utf-16", "surrogatepass").decode("utf-16", "replace"), half
