"""These rules write a dossier with no model.

They pick sentences, and find the older ones that those supersede.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ...base.text import sentence_spans
from ...history.index import fold
from ..refs import TurnRef
from ..topics.topic_words import Matcher, alike, numbers, overlap, stems
from ..topics.topics import Topic
from .dossiers import DECISIONS, OPEN, STATE, WHAT, Sentence, tidy

_DECIDED = (
    r"(?i)\b(?:decided?|decision|chose|chosen|agreed|settled on|go(?:ing)? with|went with|ruled out|opted"
    r"|(?:we(?:'ll| will)?|let's|i(?:'ll| will)) (?:use|keep|drop|adopt|stick|pick)"
    r"|switch(?:ed|ing)? (?:to|from)|instead of|rather than|replac(?:ed|es)|no longer|from now on)\b"
    r"|^use\b|决定|选择|采用|改用|改为|换成|不再|放弃"
)
_UNSETTLED = (
    r"(?i)\b(?:todo|tbd|unresolved|undecided|unclear|open question|still (?:open|need|needs|have to|unknown)"
    r"|not (?:yet|sure|decided)|(?:have|has)n't (?:yet|decided)|remains? (?:open|to)|yet to"
    r"|(?:need|have) to decide)\b|待定|尚未|还没|未解决|不确定"
)
_DESCRIBES = (
    r"(?i)\b(?:is|are) (?:a|an|the|our)\b|\b(?:handles|provides|consists|responsible for)\b|是一|负责|用于"
)
_FILLER = (
    r"(?i)(?:let me|i(?:'ll| will) (?:now |first )?(?:look|check|read|run|start)|sure\b|here(?:'s| is| are)"
    r"|would you|do you want|want me|shall i|should i|you're|thanks|please)"
)
_REQUEST = (
    r"(?i)(?:add|change|check|create|explain|find|fix|help|implement|make|remove|run|show|tell|try|write)\b"
    r"|请|帮我"
)
# What a sentence says was given up.
_GIVEN_UP = (
    r"(?i)(?:instead of|rather than|in place of|replac(?:ed|es|ing|e)(?! by| with)"
    r"|(?:switch|mov|migrat)\w{0,9} (?:away )?from|no longer|dropp?(?:ed|ing)?\b|不再|放弃|取代|代替)"
    r"(.{1,60}?)(?=\b(?:with|to|by|for|because|as|since|and|in)\b|[,.;，。]|$)"
)
MOST = {WHAT: 3, DECISIONS: 20, STATE: 6, OPEN: 6}


class Read(NamedTuple):
    """A turn, masked."""

    ref: TurnRef
    question: str
    answer: str


class Draft(NamedTuple):
    section: str
    new: Sentence | None
    old: Sentence | None = None  # what it takes the place of


def section_for(text: str) -> str:
    if re.search(_UNSETTLED, text) or text.endswith(("?", "？")):
        return OPEN
    return DECISIONS if re.search(_DECIDED, text) else STATE


def supersedes(new: str, old: str) -> bool:
    """It gives up what `old` chose, or says the same thing with another figure."""
    theirs = stems(re.sub(_GIVEN_UP, " ", re.sub(r"(?i)\b(?:decided|chose|agreed)\b", "", old)))
    for given_up in re.findall(_GIVEN_UP, new):
        if (terms := stems(given_up)) and len(terms & theirs) * 3 >= len(terms) * 2:
            return True
    figures = numbers(new), numbers(old)
    rest = [stems(re.sub(r"\d+", " ", text)) for text in (new, old)]
    # In "worker 2 has 8 threads" the 2 is a name, so only one figure out of one is taken for a correction.
    corrected = len(figures[0]) == len(figures[1]) == 1 and figures[0] != figures[1]
    named = re.search(
        r"(?i)\b(?:step|item|number|no|fact|issue|ticket|worker|phase|case|option)\W*\d|#\d", new
    )
    return corrected and not named and len(rest[0]) > 2 and overlap(*rest) >= 0.75


def _sentences(text: str) -> list[str]:
    prose = re.sub(r"(?s)```.*?(?:```|\Z)", "", text)
    lines = [
        line for line in prose.split("\n") if not line.lstrip().startswith(("#", "|", ">", "<", "{", "$"))
    ]
    prose = re.sub(r"(?m)^[^\S\n]*(?:[-*+]|\d+[.)])\s+|\*\*", "", "\n".join(lines))
    found = [" ".join(prose[start:end].split()) for start, end in sentence_spans(prose)]
    return [
        each
        for each in found
        if len(each) <= 320
        and len(stems(each)) >= 2
        and not each.endswith((":", "："))
        and not re.match(_FILLER, each)
    ]


def extract(topic: Topic, turns: Sequence[Read], describe: bool) -> list[Draft]:
    """Sentences word for word, oldest first. With `describe`, also some on what the topic is."""
    matcher = Matcher(topic.name, topic.about)
    found: dict[str, list[Sentence]] = {section: [] for section in MOST}
    for turn in turns:
        answered = _sentences(turn.answer)
        plain: list[tuple[float, str]] = []
        for text in (*_sentences(turn.question), *answered):
            # A question that got its answer is not open.
            if (
                text.endswith(("?", "？"))
                and turn.answer
                and text not in answered[-1:]
                and not re.search(_UNSETTLED, text)
            ):
                continue
            section, score = section_for(text), matcher.score(fold(text))
            if (
                section == STATE
                and describe
                and score
                and len(found[WHAT]) < MOST[WHAT]
                and re.search(_DESCRIBES, text)
            ):
                section = WHAT
            if section == STATE:
                # Most of what a user writes is a request, which says nothing of how things stand.
                if text not in answered and (re.match(_REQUEST, text) or not re.search(r"\d|[.。]$", text)):
                    continue
                for_numbers = 2 if numbers(text) else 0
                for_answer = 1 if text in answered else 0
                plain.append((min(score, 3) + for_numbers + for_answer, text))
            else:
                _keep(found[section], Sentence(text, (turn.ref,)))
        for score, text in sorted(plain, key=lambda each: -each[0])[:2]:
            if score >= 1:
                _keep(found[STATE], Sentence(text, (turn.ref,)))
    if describe and not found[WHAT] and len(found[STATE]) > 1:
        found[WHAT].append(found[STATE].pop(0))
    return [
        Draft(section, Sentence(tidy(each.text), each.sources))
        for section, sentences in found.items()
        for each in sentences[-MOST[section] :]
    ]


def _keep(sentences: list[Sentence], new: Sentence) -> None:
    recent = sentences[-40:]  # earlier ones are past every section's limit
    if not any(alike(new.text, each.text, 0.7) for each in recent):
        sentences[:] = [*(each for each in recent if not supersedes(new.text, each.text)), new]
