"""This module cites a past turn as a note on the canvas, and asks a model for more words to search by."""

from ...base.errors import Problem
from ...base.text import one_line
from ...graph import edits
from ...graph.canvas import Canvas, Change
from ...history.hits import Hit
from ...jobs.consultant import Consultant
from ...models.messages import Messages
from ...text.masking import mask
from ..refs import TurnRef


def cite(canvas: Canvas, hit: Hit, to: str | None) -> Change:
    texts = [
        f"{sign}{text}"
        for sign, text in (("Q: ", hit.question), ("A: ", hit.answer), ("", hit.material))
        if text
    ]
    heading = f"Quoted from {TurnRef.of_hit(hit).chip}, turn {hit.turn} of {hit.session}"
    return edits.add_note(canvas, mask("\n\n".join([heading, *texts])), to)


MOST_TERMS = 8


def expansion_request(question: str) -> Messages:
    instructions = (
        f"Give up to {MOST_TERMS} search words that an earlier conversation on the same matter would hold: "
        "synonyms, and the names of related tools or ideas. Reply with a JSON list of strings alone."
    )
    return [("system", instructions), ("user", one_line(mask(question), 2000))]


async def expand(consultant: Consultant, question: str) -> list[str]:
    reply = await consultant.decide(expansion_request(question))
    terms = [one_line(each, 40) for each in reply if isinstance(each, str)] if isinstance(reply, list) else []
    if not any(terms):
        raise Problem("The model offered no words, so the search is as it was.")
    return list(filter(None, terms))[:MOST_TERMS]
