"""A passage is one of the texts of a turn that `find` looks through."""

import sqlite3
from collections.abc import Iterator

from .hits import Hit

FIELDS = {"q": "question", "a": "answer", "m": "material", "t": "tool"}
# Each kind of passage, with the field that it counts as. A hit shows the first kind that holds the phrase.
PLACES = {
    "question": "q",
    "remark": "q",
    "rejection": "q",
    "reply": "q",
    "commit": "t",
    "error": "t",
    "answer": "a",
    "material": "m",
    "command": "t",
}


def passages(index: sqlite3.Connection, hit: Hit, within: str) -> Iterator[tuple[str, str]]:
    """It yields each passage's kind and text."""
    for place, field in PLACES.items():
        if field in within:
            yield from ((place, text) for text in _texts(index, hit, place) if text)


def point_at(hit: Hit, place: str, text: str) -> None:
    hit.match, hit.place, hit.text = FIELDS[PLACES[place]], place, text


def _texts(index: sqlite3.Connection, hit: Hit, place: str) -> list[str]:
    if place in ("question", "answer", "material"):
        return [getattr(hit, place)]
    if place == "command":
        sql = "SELECT json_extract(value, '$[1]') FROM texts, json_each(calls) WHERE turn = ?"
        return [command for (command,) in index.execute(sql, (hit.row,))]
    sql = "SELECT text, detail FROM events WHERE turn = ? AND kind = ? ORDER BY rowid"
    return [
        f"{detail} {text}".strip() if place == "commit" else text
        for text, detail in index.execute(sql, (hit.row, place))
    ]
