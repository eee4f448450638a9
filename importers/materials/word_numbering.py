"""Word stores no numbers for its lists and clauses, so this counts them as Word does, through the styles."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from .numerals import numeral

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
LEVELS = 9


class Item(NamedTuple):
    level: int
    label: str  # empty for a bullet


def value(element: Any, path: str, default: str = "") -> str:
    """Returns the `w:val` at a path such as `pPr/pStyle`. A switch that has none is on."""
    found = None if element is None else element.find("/".join(W + each for each in path.split("/")))
    return default if found is None else str(found.get(f"{W}val", "1"))


def is_on(element: Any, path: str) -> bool:
    return value(element, path, "0") not in ("0", "false", "off")


def number(text: str, default: int = 0) -> int:
    return int(text) if re.fullmatch(r"\d{1,9}", text) else default


class Styles:
    def __init__(self, part: Any) -> None:
        self.by_id = {each.get(f"{W}styleId"): each for each in part.iter(f"{W}style")}

    def chain(self, id: str) -> Iterator[Any]:
        """Yields a style, and then those that it is based on."""
        seen = set()
        while id in self.by_id and id not in seen:
            seen.add(id)
            yield self.by_id[id]
            id = value(self.by_id[id], "basedOn")

    def inherited(self, paragraph: Any, path: str) -> str:
        holders = (paragraph, *self.chain(value(paragraph, "pPr/pStyle")))
        return next(filter(None, (value(each, path) for each in holders)), "")

    def heading(self, paragraph: Any) -> int:
        """Returns its level from 1 to 6, or 0 for body text."""
        id = value(paragraph, "pPr/pStyle")
        if named := re.fullmatch(r"(?i)heading ?([1-9])|title", value(self.by_id.get(id), "name", id)):
            return min(int(named[1] or 1), 6)
        outline = number(self.inherited(paragraph, "pPr/outlineLvl"), LEVELS)
        return min(outline + 1, 6) if outline < LEVELS else 0


class Numbering:
    def __init__(self, part: Any, styles: Styles) -> None:
        self._styles = styles
        self._lists = {each.get(f"{W}numId"): each for each in part.iter(f"{W}num")}
        self._schemes = {each.get(f"{W}abstractNumId"): each for each in part.iter(f"{W}abstractNum")}
        self._counts: dict[str, dict[int, int]] = {}
        self._begun: set[tuple[str, int]] = set()

    def item(self, paragraph: Any) -> Item | None:
        """Counts the paragraph, so each must be given once and in order."""
        id = self._styles.inherited(paragraph, "pPr/numPr/numId")
        if id not in self._lists:
            return None
        scheme = self._scheme(id)
        levels = _by_level(self._schemes[scheme].findall(f"{W}lvl")) if scheme in self._schemes else {}
        overrides = _by_level(self._lists[id].findall(f"{W}lvlOverride"))
        levels |= {at: own for at, each in overrides.items() if (own := each.find(f"{W}lvl")) is not None}
        level = self._level(paragraph, levels)
        if level not in levels:
            return None
        # Lists that share a scheme count on from one another, unless one says where it starts.
        counts = self._counts.setdefault(scheme, {})
        restart = value(overrides.get(level), "startOverride")
        if restart and (id, level) not in self._begun:
            counts.pop(level, None)
        self._begun.add((id, level))
        for at in range(level + 1):
            if at not in counts:
                start = value(overrides.get(at), "startOverride") or value(levels.get(at), "start")
                counts[at] = number(start, 1)
            elif at == level:
                counts[at] += 1
        for at in range(level + 1, LEVELS):
            if level < number(value(levels.get(at), "lvlRestart"), at):
                counts.pop(at, None)
        return Item(level, _label(level, levels, counts))

    def _scheme(self, id: str) -> str:
        scheme = value(self._lists.get(id), "abstractNumId")
        if link := value(self._schemes.get(scheme), "numStyleLink"):
            linked = value(self._styles.by_id.get(link), "pPr/numPr/numId")
            return value(self._lists.get(linked), "abstractNumId", scheme)
        return scheme

    def _level(self, paragraph: Any, levels: dict[int, Any]) -> int:
        if not value(paragraph, "pPr/numPr/ilvl"):
            tied = {value(each, "pStyle"): at for at, each in levels.items()}
            for style in self._styles.chain(value(paragraph, "pPr/pStyle")):
                if style.get(f"{W}styleId") in tied:
                    return tied[style.get(f"{W}styleId")]
        return number(self._styles.inherited(paragraph, "pPr/numPr/ilvl"))


def _by_level(elements: list[Any]) -> dict[int, Any]:
    return {at: each for each in elements if (at := number(each.get(f"{W}ilvl", ""))) < LEVELS}


def _label(level: int, levels: dict[int, Any], counts: dict[int, int]) -> str:
    def written(found: re.Match[str]) -> str:
        at = int(found[1]) - 1
        style = value(levels.get(at), "numFmt")
        if is_on(levels[level], "isLgl") and style != "decimalZero":
            style = "decimal"
        return numeral(counts.get(at, 1), style)

    if value(levels[level], "numFmt") == "bullet":
        return ""
    return re.sub(r"%([1-9])", written, value(levels[level], "lvlText", f"%{level + 1}.")).strip()
