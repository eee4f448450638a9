"""The gate decides whether the history knows a question's subject well enough for anything to be sent.

No score alone tells a general question from one about the past, so the wording sets how much is needed.
"""

from collections.abc import Iterable

from .matches import Evidence
from .wording import Stance

ALIKE = 0.45  # a cosine
GENERAL = "the question reads as a general one"
WEAK = "too little of the question matches"


def doubt(stance: Stance, witnesses: Iterable[Evidence]) -> str:
    """Returns why all is held back, or nothing if one of the best turns is convincing."""
    if any(_convinces(each, stance) for each in witnesses):
        return ""
    return GENERAL if stance == "general" else WEAK


def _convinces(found: Evidence, stance: Stance) -> bool:
    if found.subject or (found.cosine >= ALIKE and stance in ("open", "past", "shared")):
        return True
    if not found.held or found.held < min(2, found.asked):
        return False
    if stance == "general":
        return found.coverage >= 0.8 and (found.held >= 5 or (found.short and found.held == found.asked > 1))
    if stance == "shared":
        return found.coverage >= 0.3 or found.surprise >= 1
    if stance == "past":
        return found.coverage >= 0.5 or (found.held >= 3 and found.surprise >= 1)
    if stance == "indefinite" and not found.short:
        return found.held >= 4 and found.coverage >= 0.6
    # A long question is never covered, but several rare words do not meet by chance.
    beyond_chance = found.held >= 4 and found.surprise >= 1.5
    # In a short history, any word that it lacks outweighs all that it has.
    most = (found.short or found.held >= 3) and 3 * found.held >= 2 * found.asked
    return beyond_chance or most or found.coverage >= 0.6
