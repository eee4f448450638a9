"""This tells a hyphen that belongs to a word from one that only breaks it at the end of a line."""

import re

WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")

# These halves make far more compounds than they make plain words.
_HEAD = re.compile(
    "self|non|well|ill|half|cross|quasi|long|short|high|low|full|third|first|second|two|three|four|five"
    "|twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety|large|small|open|real|built|follow"
)
_TAIL = re.compile(
    "based|free|term|level|specific|related|like|known|scale|party|owned|driven|oriented|friendly|making"
    "|dependent|defined|only|wide|year|month|week|hour|old|up|off|called"
)
_ENDING = re.compile("e[rd]|est|ers|ly|ing|ness|ity|i[sz](?:e[ds]?|ation)|en(?:ed|ing)?|teen|th")
# Without its hyphen, each of these is another word.
_OTHER_WORD = re.compile(
    "re-(?:sign|cover|creat|form|sent|sort|count|collect|press|treat|lay|lease|serve|mark|pair|solve|store)"
    "(?:e?[sd]?|ing|ion)|co-op|un-ioni[sz]ed|re-e.+|co-(?:own|sign|found|author|work).*|anti-i.+|semi-i.+"
)


def belongs(head: str, tail: str, words: set[str]) -> bool:
    """`words` are those of the page. In doubt the hyphen stays, since that is what a reader sees."""
    lower, rest = head.lower(), tail.lower()
    if f"{lower}-{rest}" in words:
        return True
    if lower + rest in words:
        return False
    return bool(
        _OTHER_WORD.fullmatch(f"{lower}-{rest}")
        or (_HEAD.fullmatch(lower) and not _ENDING.fullmatch(rest))
        or (_TAIL.fullmatch(rest) and len(head) > 2)
        or (min(len(head), len(tail)) > 3 and lower in words and rest in words)
        or "-" in tail
        or len(head) < 2
        or tail[:1].isupper() != (head.isupper() and tail.isupper())
        or (head.isupper() and tail.islower())
    )
