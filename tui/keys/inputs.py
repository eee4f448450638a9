"""These are the inputs whose meaning depends on whether a text field has the focus when their turn comes."""

import re

from textual import events

Input = events.Key | events.Paste

LONGEST_TYPED_LINE = 1_000
_SEVERAL_LINES = re.compile(r"[\r\n][^\r\n]")


class Burst(events.Paste):
    """This is text without paste markers, so it may be keys or a paste.

    It comes a read at a time, and `last` marks the read after which the terminal paused or sent another key.
    """

    def __init__(self, text: str, last: bool = False) -> None:
        super().__init__(text)
        self.last = last


class Escaped(events.Key):
    """This is Esc with a key right behind it, which is also how a terminal sends Alt and that key."""

    def __init__(self, second: events.Key) -> None:
        super().__init__(chord({"alt"}, name_of(second)), None)
        self.second = second


def chord(modifiers: set[str], key: str) -> str:
    """Name a key that is held with modifiers. Enter with any of them starts a new line."""
    if modifiers and key in ("enter", "ctrl+j"):
        return "ctrl+j"
    return "+".join([*sorted(modifiers), in_latin(key) if modifiers else key])


def name_of(event: events.Key) -> str:
    """Name a key as config.toml does, by the character itself or by Textual's name for it."""
    typed = event.character if event.is_printable or is_unprintable_text(event) else None
    return typed if typed and event.key != "space" else event.key


def is_unprintable_text(event: events.Key) -> bool:
    """Detect a joiner or a wide space.

    Persian, Chinese and emoji need them, but Textual's fields drop them.
    """
    return not event.is_printable and len(event.character or "") == 1 and str(event.character) >= "\xa0"


def has_several_lines(text: str) -> bool:
    return bool(_SEVERAL_LINES.search(text))


def pasted_part(burst: str) -> str:
    """Return the start of a whole burst that a text field takes as a paste. The rest is keys."""
    if not has_several_lines(burst) and len(burst) <= LONGEST_TYPED_LINE:
        return ""
    # The lines of a paste all end alike, so a carriage return that stands alone at the end is Enter.
    return burst if "\r" in burst[:-1] else burst.removesuffix("\r")


_CYRILLIC_KEYS = r"йцукенгшщзхъфывапролджэячсмитьбюі"
_US_KEYS = "qwertyuiop[]asdfghjkl;'zxcvbnm,.s"
_SHIFTED_US_KEYS = 'QWERTYUIOP{}ASDFGHJKL:"ZXCVBNM<>S'
_LATIN = dict(zip(_CYRILLIC_KEYS + _CYRILLIC_KEYS.upper(), _US_KEYS + _SHIFTED_US_KEYS, strict=True))


def in_latin(key: str) -> str:
    """Return the key that a US keyboard has in the place of a Russian or Ukrainian letter."""
    return _LATIN.get(key, key)
