"""This reads the key that one escape sequence stands for, in the xterm, rxvt and kitty forms."""

import re
import sys

from textual import events

from ..keys.inputs import chord, in_latin
from .internals import FUNCTION_KEYS, known_key

_MODIFIERS = ("shift", "alt", "ctrl", "super", "hyper", "meta")
_RELEASE = 3
_KEYPAD = {"decimal": ".", "divide": "/", "multiply": "*", "subtract": "-", "add": "+", "equal": "="}
_KITTY_KEYS = range(57344, 57455)  # these private-use numbers stand for keys without text
_KONSOLE_SHIFT_ENTER = "\x1bOM"
_NUMBERED = re.compile(r"\x1b[\[O]([\d:;]*)([u~A-FHPQS])")
_OVERLONG_NUMBER = re.compile(r"\d{8}")


def meaning(sequence: str) -> events.Key | str:
    """Return the key, or else the text that the sequence types, which is empty if it means nothing."""
    if sequence == _KONSOLE_SHIFT_ENTER:
        return _pressed("enter", {"shift"})
    if (found := _NUMBERED.fullmatch(sequence)) and found[1] and not _OVERLONG_NUMBER.search(found[1]):
        fields = [[int(number or 0) for number in field.split(":")] for field in found[1].split(";")]
        if found[2] in "u~" or len(fields) > 1:
            codes, state, text = [*fields, [0], [0]][:3]
            return _numbered(codes, state, text, found[2])
    key = known_key(sequence)
    return key.character or key if key else ""


def _numbered(codes: list[int], state: list[int], text: list[int], final: str) -> events.Key | str:
    if state[1:] == [_RELEASE]:
        return ""
    if final == "~" and codes == [27]:  # xterm's modifyOtherKeys puts the key last
        codes, text, final = text, [], "u"
    held = {name for bit, name in enumerate(_MODIFIERS) if max(state[0] - 1, 0) >> bit & 1}
    if final == "u" and any(text) and held <= {"shift", "alt"}:
        return "".join(map(_character, text))
    code, shifted, base = [*codes, 0, 0][:3]
    name = "backspace" if (code, final) == (8, "u") else FUNCTION_KEYS.get(f"{code or 1}{final}", "")
    character = _KEYPAD.get(name, name)
    if len(character) > 1:
        return _pressed(name, held) if _does_something(name) else ""
    if not name and final == "u" and code not in _KITTY_KEYS:
        character = _character(code)
    if not character:
        return ""
    if held == {"shift"}:
        return _character(shifted) or character.upper()
    if not held:
        return character
    if not character.isascii():
        character = _character(base) or in_latin(character)
    return _pressed("space" if character == " " else character.lower(), held)


def _does_something(name: str) -> bool:
    """Shift, Caps Lock and the like are reported as keys too."""
    return "_" not in name


def _character(code: int) -> str:
    is_text = 0x20 <= code < 0x7F or 0xA0 <= code < 0xD800 or 0xE000 <= code <= sys.maxunicode
    return chr(code) if is_text else ""


def _pressed(name: str, held: set[str]) -> events.Key:
    if held == {"ctrl"} and len(name) == 1 and "@" <= name.upper()[0] <= "_" and name.isascii():
        # It does what its control character does on any other terminal, so ctrl+h is Backspace.
        return known_key(chr(ord(name) & 0x1F)) or events.Key(chord(held, name), None)
    if held == {"shift"} and name in ("backspace", "escape"):
        held = set()
    return events.Key(chord(held, name), None)
