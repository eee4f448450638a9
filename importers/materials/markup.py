"""This turns parsed HTML into Markdown, for every format that comes by way of it. It runs only in a child."""

import re
from typing import Any

from bs4 import Tag
from lxml import html
from markdownify import MarkdownConverter

from ...core.base.text import fenced
from .numerals import numeral
from .tables import straighten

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


def parse(source: str) -> Any:
    # Old pages never close their tags. By default the parser would lose whatever lies deeper than 256.
    parser = html.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    return html.document_fromstring(
        b"<html>" + re.sub(r"(?i)</(?:body|html)\s*>", "", source).encode(), parser
    )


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
