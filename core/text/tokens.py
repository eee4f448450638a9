"""This module estimates a text's tokens without a tokenizer."""

import re

# What a chat template spends on a message's role and delimiters.
MESSAGE_OVERHEAD = 4

_CJK = "\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef"
# Tokenizers keep a short word with the space before it, but split digits, capitals and symbols.
_ASCII_PIECE = r" ?[A-Z]?[a-z]{1,10}| ?[A-Z]{1,4}|[0-9]| ?[!-/:-@\[-`{-~]{1,3}|\s{1,16}"


# Tokenizers spend from half a token to two on such a character. Too low a price hides an overflow.
_CJK_MOST, _CJK_LEAST = 2, 0.5


def estimate(text: str) -> int:
    # The wide character classes take 15 ms to compile, so `re` does that only for text that needs them.
    if text.isascii():
        return re.subn(f"{_ASCII_PIECE}|.", "", text)[1]
    pieces = re.subn(rf"{_ASCII_PIECE}|[^\W\x00-\x7f{_CJK}]{{1,3}}|[^{_CJK}]", "", text)[1]
    return pieces + cjk_tokens(text)


def cjk_tokens(text: str) -> int:
    """The part of the estimate that is for Chinese, Japanese and Korean."""
    return 0 if text.isascii() else _CJK_MOST * re.subn(f"[{_CJK}]", "", text)[1]


def least(text: str) -> int:
    """What a thrifty tokenizer counts: it joins digits, runs of one symbol, and other scripts' words."""
    joined = rf"[0-9]{{1,3}}|([!-/:-@\[-`{{-~])\1{{3,63}}| ?[^\W\x00-\x7f{_CJK}]{{1,6}}"
    pieces = re.subn(rf"{joined}|{_ASCII_PIECE}|[^{_CJK}]", "", text)[1]
    return pieces + round(cjk_tokens(text) * _CJK_LEAST / _CJK_MOST)


def estimate_message(text: str) -> int:
    return estimate(text) + MESSAGE_OVERHEAD if text else 0
