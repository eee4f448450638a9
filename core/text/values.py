"""This module finds the exact values in a text, which a summary can lose or get wrong and still read well."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from ..base.text import sentence_spans

Kind = Literal["number", "path", "identifier", "url", "command", "quoted", "words"]

_UNITS = {
    "%": "% percent",
    "ms": "ms msec millisecond milliseconds",
    "s": "s sec secs second seconds",
    "min": "min mins minute minutes",
    "h": "h hr hrs hour hours",
    "day": "day days",
    **{
        unit: unit
        for unit in ("ns", "kb", "mb", "gb", "tb", "kib", "mib", "gib", "px", "kg", "km", "cm", "mm", "k")
    },
}
_UNIT_OF = {spelling: unit for unit, spellings in _UNITS.items() for spelling in spellings.split()}
_UNIT = "|".join(sorted(_UNIT_OF, key=len, reverse=True))
_DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:[.:/-]\d+)*"
_NUMBER = rf"(?<![\w.])(?P<digits>{_DIGITS})(?: ?(?P<unit>(?i:{_UNIT})))?(?!\w)"
_PROGRAMS = "git|npm|npx|pip|uv|cargo|docker|kubectl|systemctl|sudo|curl|pytest|psql|apt-get|helm|terraform"

# ASCII, so that a value is found inside Chinese or Japanese text, which has no spaces around it.
_VALUE = re.compile(
    rf"""
      (?P<ordinal>^[ \t>]*\d{{1,3}}[.)](?=\ ))
    | ^[ \t>]*\$\ (?P<prompted>\S[^\n]{{0,299}})
    | `(?P<code>[^`\n]{{1,300}})`
    | (?P<url>\b[a-z][a-z0-9+]{{1,15}}://[!#-&(*-;=?-\\^_a-~]*[\w/=])
    | (?<!\w)["“「](?P<quoted>[^"“”「」\n]{{1,120}})["”」](?!\w)
    | (?<!\w)['‘](?P<single>[^'‘’\s][^'‘’\n]{{0,60}})['’](?!\w)
    | (?P<command>\b(?:{_PROGRAMS})(?:\ [a-z][\w-]*){{0,2}}(?:\ --?[A-Za-z][\w=./-]*(?<![.]))+)
    | (?P<number>{_NUMBER.replace(" ", "[ ]")})
    | (?P<word>(?<![\w-])(?:--?(?=[A-Za-z])|[~.]{{0,2}}/|[A-Za-z]:\\|[.$](?=[A-Za-z]))?
        \w(?:(?:[\w.@/\\-]|::)*\w)?)
    """,
    re.ASCII | re.MULTILINE | re.VERBOSE,
)
_NUMBERS = re.compile(_NUMBER, re.ASCII)
_SHELL_FENCE = re.compile(r"^ *(```|~~~)(?:ba|z)?sh(?:ell)?\s*\n(.*?)^ *\1", re.MULTILINE | re.DOTALL)
_FILE = re.compile(
    r"(?:\w-*[\w-]|^)\.(?:py|[jt]sx?|rs|go|java|rb|[ch]|cpp|md|txt|json|ya?ml|toml"
    r"|ini|conf|cfg|csv|sql|sh|log|lock|env|pdf|html|css|xml)$"
)
_REACH = 500  # characters either side of a value: a line of minified JSON is one sentence with thousands
_IDENTIFIER = re.compile(r"^--\w|^\$|_|::|@|[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z]|\w\w\.[A-Za-z]\w")


_KIND_OF_GROUP: dict[str, Kind] = {
    "prompted": "command",
    "command": "command",
    "url": "url",
    "quoted": "quoted",
    "single": "quoted",
    "number": "number",
}


class Value(NamedTuple):
    kind: Kind
    text: str
    sentence: str  # where it stands, word for word


def _kind_of(word: str) -> Kind | None:
    slashes = word.count("/") + word.count("\\")
    # One slash between two plain words is prose, as in and/or.
    if _FILE.search(word) or slashes > 1 or (slashes and not re.fullmatch(r"[A-Za-z-]+/[A-Za-z-]+", word)):
        return "path"
    if _IDENTIFIER.search(word) and not re.fullmatch(r"\d+(?:st|nd|rd|th)", word):
        return "identifier"
    return None


def values_in(text: str) -> Iterator[Value]:
    position = 0
    for fence in _SHELL_FENCE.finditer(text):
        yield from _in_prose(text[position : fence.start()])
        for line in map(str.strip, fence[2].splitlines()):
            if line and not line.startswith("#"):
                yield Value("command", line.removeprefix("$ "), line)
        position = fence.end()
    yield from _in_prose(text[position:])


def _in_prose(text: str) -> Iterator[Value]:
    sentences = sentence_spans(text)
    first = 0
    for found in _VALUE.finditer(text):
        group = str(found.lastgroup)
        value = found[group].strip()
        kind: Kind | None
        if group == "word" and value.isalpha() and value[1:].islower():
            continue  # most words are plain, and this spares them the patterns below
        if group == "word":
            value = re.sub(r"^_([^_].*)_$", r"\1", value) if value.strip("_") else ""  # Markdown's emphasis
            kind = _kind_of(value)
        elif group == "code":
            number = _NUMBERS.fullmatch(value)
            kind = "number" if number else "command" if " " in value else _kind_of(value) or "identifier"
        else:
            kind = _KIND_OF_GROUP.get(group)
        if kind and value:
            while sentences[first][1] <= found.start(group) and first + 1 < len(sentences):
                first += 1
            last = next((end for _, end in sentences[first : first + 200] if end >= found.end()), found.end())
            start = max(min(sentences[first][0], found.start()), found.start() - _REACH)
            yield Value(kind, value, text[start : min(last, found.end() + _REACH)].strip())


def _number(found: re.Match[str]) -> tuple[str, str]:
    return found["digits"].replace(",", ""), _UNIT_OF.get((found["unit"] or "").lower(), "")


class Holder:
    """This tells whether a text holds a value, however the value is spaced or quoted."""

    def __init__(self, texts: Iterable[str]) -> None:
        joined = re.sub(r"(?m)^[ \t>]*\d{1,3}[.)] ", "", "\n".join(texts))
        self._text = " ".join(joined.split())
        self._folded = self._text.casefold()
        self._units: dict[str, set[str]] = {}
        for digits, unit in map(_number, _NUMBERS.finditer(self._text)):
            for each in (digits, *re.split("[:/-]", digits)):
                self._units.setdefault(each, set()).add(unit)

    def __contains__(self, value: Value) -> bool:
        if value.kind == "number" and (found := _NUMBERS.fullmatch(value.text)):
            digits, unit = _number(found)
            units = self._units.get(digits, set())
            # 840 stands for 840 ms, but 840 s does not.
            return bool(units & {unit, ""} or (units and not unit))
        wanted, text = " ".join(value.text.split()), self._text
        if value.kind == "quoted":
            wanted, text = wanted.casefold().rstrip(".,") or wanted, self._folded
        start = text.find(wanted)
        while start >= 0:
            before, after = text[max(0, start - 1) : start], text[start + len(wanted) :][:1]
            if not _joined(before, wanted[0]) and not _joined(wanted[-1], after):
                return True
            start = text.find(wanted, start + 1)
        return False


def _joined(left: str, right: str) -> bool:
    """Whether two characters belong to one word."""
    return bool(re.fullmatch(r"\w\w", left + right, re.ASCII)) and left + right != "__"
