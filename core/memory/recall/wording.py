"""This module reads from a question's grammar, and not from its subject, whether it needs the past at all.

Shared history is spoken of with "we", the past tense and "the". General knowledge is asked for with "a" and
"how do I". The grammar is English, so a question in another language is "open", unless it is thanks.
"""

import re
from collections.abc import Collection, Sequence
from typing import Literal

from ...text.terms import SMALL_TALK, STOP, Term, ends_of

Stance = Literal["follow-up", "general", "indefinite", "open", "past", "shared"]

_SOCIAL = (
    r"\b(?:thanks?|thx|lol|cheers|sorry|bye|see you|hello|hey|hi|good (?:morning|evening|night)|well done"
    r"|(?:good|great|nice|excellent) (?:job|work)|gracias|hola|merci|bonjour|danke|hallo|grazie|ciao"
    r"|obrigad[oa]|bedankt|dzięk\w+|спасибо|привет|дякую)\b"
)
# These stand for something that was just said.
_ANAPHOR = r"\b(?:it|that|this|these|those|them|same|above|again|instead|another|other)\b"
_ELLIPSIS = r"^\W*(?:and|but|now|also|then|so|ok|okay|yes|no|what about|how about)\b"
_SHARED = (
    r"\b(?:we|our|us|remind me|remember|last time|earlier|previously|ago|so far"
    r"|(?:did|had|have|was|were)(?:n't)? (?:i|you)"
    r"|(?:i|you) (?:\w\w+[^e]ed|said|told|gave|wrote|made|chose))\b"
)
_PAST = r"\b(?:did|was|were|had|went|happened)(?:n't)?\b|\bcouldn't\b"
_HOW_TO = (
    r"\b(?:how (?:(?:do|can|should|would) (?:i|you|one)|to)|differences? between|differ(?:s|ent)? from"
    r"|pros and cons|best (?:way|practices?)|should i)\b"
)
_DEFINITION = (
    r"^\W*(?:(?:explain|define|compare|write|what(?:'s| is| are)) (?!the\b|my\b)"
    r"|what is the \w+ of an? )"
)
_INDEFINITE = r"\b(?:an?|some)\b"
_DEFINITE = r"\b(?:the|my|where|which(?! is| are))\b|\w\w\w(?<!what)(?<!that)(?<!here)'s\b"
# "How do I run the migrations?" means the user's own, but "…get the date in Python" does not.
_OWN_TASK = r"\bhow (?:\w+ \w+|to) \w+ (?:up )?the\b(?!.*\b(?:in|of|on|from|with)\b)"
_CODE_NAME = r"[^\W\d]\w*(?:_|::|\.(?=\w\w))\w"


def stance_of(question: str, terms: Sequence[Term], projects: Collection[str] = ()) -> Stance:
    """`projects` are the names of the user's own, in lower case."""
    text = ends_of(question).lower().replace("’", "'")

    def has(pattern: str) -> bool:
        return bool(re.search(pattern, text))

    telling = {(term.whole or term.word).lower() for term in terms} - SMALL_TALK
    is_sentence = has(r"[?!,]") or not STOP.isdisjoint(text.split())
    if not telling:
        return "follow-up"
    if has(_SOCIAL) and not has(r"\?") and len(telling) <= 3 and (len(telling) < 3 or is_sentence):
        return "follow-up"
    if has(_SHARED):
        return "shared"
    if has(_CODE_NAME):
        return "open"
    own = not telling.isdisjoint(projects)
    if (has(_ANAPHOR) or has(_ELLIPSIS)) and len(telling) <= 2 and not own:
        return "follow-up" if len(telling) == 1 else "general"
    if has(_PAST):
        return "past"
    if has(_HOW_TO):
        return "open" if (own or has(_OWN_TASK)) and not has(_INDEFINITE) else "general"
    if has(_DEFINITION) and not own:
        return "general"
    is_english = len(STOP.intersection(re.findall(r"\w\w+", text))) >= 2
    return "indefinite" if is_english and not (own or has(_DEFINITE)) else "open"
