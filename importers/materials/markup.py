"""This turns parsed HTML into Markdown, for every format that comes by way of it. It runs only in a child."""

import re
from html import escape
from typing import Any

from bs4 import Tag
from lxml import etree, html
from lxml.html import defs
from markdownify import MarkdownConverter

from ...core.base.text import fenced
from .numerals import numeral
from .tables import straighten

# The parser lets through control characters that a tree refuses to be given.
REFUSED = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_DEEPEST = 200
_LIST_TYPES = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}


class _Converter(MarkdownConverter):
    def __init__(self) -> None:
        # Addresses and escapes would cost tokens, and the text is read far more than it is rendered.
        super().__init__(
            heading_style="atx",
            bullets="-",
            strip=["a"],
            escape_underscores=False,
            escape_asterisks=False,
            table_infer_header=True,
            wrap=True,
            wrap_width=None,
            bs4_options="lxml",
        )

    def convert_sup(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return _script("^", text)

    def convert_sub(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return _script("_", text)

    def convert_li(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        label, text = str(el.get("data-label", "")), text.strip()
        if not text:
            return "\n"
        if re.fullmatch(r"\d+[.)]", label):
            bullet = f"{label} "
        else:
            bullet, text = "- ", f"{label} {text}".lstrip()
        return bullet + re.sub(r"\n(?=.)", "\n" + " " * len(bullet), text) + "\n"

    def convert_pre(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        classes = " ".join(str(each.get("class")) for each in (el, el.code, el.parent) if each)
        language = found[1] if (found := re.search(r"\blang(?:uage)?-([\w+#]+)", classes)) else ""
        code = re.sub(r"\A\s*\n", "", text.rstrip())
        return "\n\n" + fenced(code).replace("\n", f"{language}\n", 1) + "\n\n" if code else ""

    def convert_td(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return " " + " ".join(text.split()).replace("|", r"\|") + " |"

    convert_th = convert_td


def _script(sign: str, text: str) -> str:
    core = text.strip()
    if not re.match(r"[\w+−-]", core):
        return text
    return text.replace(core, f"{sign}{core}" if re.fullmatch(r"[+−-]?[\w.]*", core) else f"{sign}({core})")


class _Shallow:
    """This writes a page out again as it is parsed, and closes the inner half of its tags at the limit."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._depth = 0  # in the source
        self._open: list[tuple[int, str]] = []  # in what is written, each with its depth in the source

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if len(self._open) >= _DEEPEST:
            while len(self._open) > _DEEPEST // 2:
                self._close()
        self._open.append((self._depth, tag))
        written = "".join(f' {name}="{escape(value or "")}"' for name, value in attributes.items())
        self._pieces.append(f"<{tag}{written}>")

    def end(self, tag: str) -> None:
        if self._open and self._open[-1][0] == self._depth:
            self._close()
        self._depth -= 1

    def data(self, text: str) -> None:
        is_raw = self._open and self._open[-1][1] in ("script", "style")
        self._pieces.append(text if is_raw else escape(text))

    def close(self) -> str:
        return "".join(self._pieces)

    def _close(self) -> None:
        if (tag := self._open.pop()[1]) not in defs.empty_tags:
            self._pieces.append(f"</{tag}>")


def _parsed(source: str, target: _Shallow | None = None) -> Any:
    parser = html.HTMLParser(
        encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True, target=target
    )
    return etree.fromstring(b"<html>" + re.sub(r"(?i)</(?:body|html)\s*>", "", source).encode(), parser)


def parse(source: str) -> Any:
    page = _parsed(source)
    # Old pages never close their tags. A tree loses all that follows its 2,048th level, and is slow before.
    if page.xpath(f"boolean({'/*' * _DEEPEST})"):
        page = _parsed(_parsed(source, _Shallow()))
    # Taking out an element gives its tail to a neighbour.
    for each in page.iter():
        for place in ("text", "tail"):
            if REFUSED.search(text := getattr(each, place) or ""):
                setattr(each, place, REFUSED.sub(" ", text))
    return page


def markdown(element: Any) -> str:
    if element.tag in ("td", "tr", "tbody", "li"):
        element.tag = "div"
    whole = html.Element("div")
    element.tail = None
    whole.extend(list(element) if element.tag == "html" else [element])
    for each in whole.iter("ol"):
        _number(each)
    straighten(whole)
    return _Converter().convert(html.tostring(whole, encoding="unicode")).strip()


def _number(listing: Any) -> None:
    items = [item for item in listing.iter("li") if next(item.iterancestors("ol", "ul")) is listing]
    step = 1 if listing.get("reversed") is None else -1
    number = _integer(listing.get("start", ""), 1 if step > 0 else len(items))
    for item in items:
        number = _integer(item.get("value", ""), number)
        item.set("data-label", numeral(number, _LIST_TYPES.get(listing.get("type"), "")) + ".")
        number += step


def _integer(text: str, default: int) -> int:
    return int(text) if re.fullmatch(r"\s*-?\d{1,9}\s*", text) else default
