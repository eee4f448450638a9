"""These functions make other people's text safe to store and to show, and shorten, split or quote it."""

import re

_SURROGATE = re.compile("[\ud800-\udfff]")
_BIDI = (0x061C, 0x200E, 0x200F, *range(0x202A, 0x202F), *range(0x2066, 0x206A))

# One character for one, so that an offset into the shown text is an offset into the real one.
_VISIBLE: dict[int, int] = {
    **{code: 0x2400 + code for code in range(0x20) if chr(code) not in "\t\n"},
    0x7F: 0x2421,
    **dict.fromkeys((*range(0x80, 0xA0), *_BIDI, 0x2028, 0x2029), 0xFFFD),
}
_UNSAFE = re.compile(f"[{re.escape(''.join(map(chr, _VISIBLE)))}\ud800-\udfff]")


def storable(text: str) -> str:
    """Returns the text without lone surrogates, which UTF-8 cannot hold."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def visible(text: str) -> str:
    """Turns control and direction characters into symbols that a terminal only draws."""
    return _UNSAFE.sub(lambda found: chr(_VISIBLE.get(ord(found[0]), 0xFFFD)), text)


def one_line(text: str, limit: int) -> str:
    """Folds white space, and cuts the text at `limit` characters plus an ellipsis."""
    folded = " ".join(text.split(maxsplit=limit + 1)[: limit + 1])
    return folded if len(folded) <= limit else folded[:limit] + "…"


def excerpt(text: object, limit: int) -> str:
    """Other people's text, fit to stand in a one-line message."""
    return visible(one_line(str(text), limit))


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Where each sentence starts and ends. A line ends one too."""
    # The looks behind keep a long run of dots or spaces from being followed to its end from each of them.
    sentence = (
        r"(?m)\S.*?(?:(?<!^\d)(?<!\be\.g)(?<!\bi\.e)(?<![.!?]{3})[.!?]++[\"')\]*_]*+(?=\s|$)"
        r"|[。！？]+|(?<![ \t\r])(?=[ \t\r]*+$))"
    )
    return [found.span() for found in re.finditer(sentence, text)] or [(0, 0)]


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def fenced(text: str) -> str:
    """Wraps the text in a code fence that nothing inside it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"


def common_start(*texts: str) -> str:
    first, last = min(texts, default=""), max(texts, default="")
    return first[: next((at for at, letter in enumerate(first) if letter != last[at]), len(first))]
