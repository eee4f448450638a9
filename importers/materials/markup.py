"""This turns HTML and Word documents into Markdown. It runs only in a child process."""

import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from bs4 import Tag
from lxml import html
from markdownify import MarkdownConverter

from ...core.base.text import fenced

_UNSEEN = (
    "//head|//script|//style|//template|//svg|//iframe|//select|//pre//button"
    "|//*[@hidden and @hidden!='until-found']|//*[contains(translate(@style, ' ', ''), 'display:none')]"
)
_FURNITURE = re.compile(
    r"(?i)comment|cookie|consent|share|social|related|promo|newsletter|sidebar|banner|advert"
)
_BLOCKS = {"div", "section", "ul", "ol", "header", "nav", "aside", "footer", "form", "dialog", "button"}
_WITHIN_MAIN = "ancestor::main|ancestor::article|ancestor::*[@role='main']"
_SHINGLE = 4  # words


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

    def convert_img(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        alt = " ".join(str(el.get("alt") or "").split()).strip("[]")
        return f"[Image: {alt}]" if alt else ""

    def convert_sup(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"^{text}" if text[:1].isalnum() or text[:1] in ("-", "−") else text

    def convert_pre(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        classes = " ".join(str(each.get("class")) for each in (el, el.code, el.parent) if each)
        language = found[1] if (found := re.search(r"\blang(?:uage)?-([\w+#]+)", classes)) else ""
        code = re.sub(r"\A\s*\n", "", text.rstrip())
        return "\n\n" + fenced(code).replace("\n", f"{language}\n", 1) + "\n\n" if code else ""

    def convert_td(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        span = str(el.get("colspan", ""))
        width = int(span) if re.fullmatch(r"[1-9]\d?", span) else 1
        return " " + " ".join(text.split()).replace("|", r"\|") + " |" * width

    convert_th = convert_td


def _parse(source: str) -> Any:
    # Old pages never close their tags. By default the parser would lose whatever lies deeper than 256.
    parser = html.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    return html.document_fromstring(
        b"<html>" + re.sub(r"(?i)</(?:body|html)\s*>", "", source).encode(), parser
    )


def _markdown(element: Any) -> str:
    for table in list(element.iter("table")):
        cells = table.xpath("./tr/*|./*/tr/*")
        # A table that lays out a page cannot become a Markdown table, whose cells hold a line each.
        if (
            len(cells) < 2
            or table.get("role") == "presentation"
            or table.xpath(".//table|.//td//pre|.//h1|.//h2")
        ):
            for part in (table, *table.xpath("./thead|./tbody|./tr|./*/tr"), *cells):
                part.tag = "div"
    if element.tag in ("td", "tr", "tbody", "li"):
        element.tag = "div"
    return _Converter().convert(html.tostring(element, encoding="unicode", with_tail=False)).strip()


def web_page(source: str) -> tuple[str, str]:
    """Its title and its main text."""
    page = _parse(source)
    title = page.findtext(".//head/title") or page.xpath("string(//h1)")
    for element in page.xpath(_UNSEEN):
        if element.tag not in ("html", "body"):
            element.drop_tree()
    for link in page.xpath("//a[starts-with(@href, '#')]"):
        if link.text_content().strip() in ("#", "¶", "§", "🔗", "\uf0c1"):
            link.drop_tree()
    for alternative in page.xpath("//pre/code/following-sibling::node()[1][self::code]"):
        alternative.getprevious().tail = "\n\n"
    main = _main_part(deepcopy(page))
    return " ".join(title.split()), (main is not None and _markdown(main)) or _markdown(page)


def _main_part(page: Any) -> Any:
    """The element that holds what trafilatura takes for the main text, without its furniture.

    Trafilatura's own Markdown loses the fences and blank lines of code, so it only chooses.
    """
    import trafilatura

    chosen = trafilatura.extract(deepcopy(page), include_comments=False, favor_recall=True) or ""
    known = set(_shingles(chosen))
    weights: Counter[Any] = Counter()
    # Links are skipped, since a menu repeats the words of the headings.
    for text in page.xpath("//text()[not(ancestor::a[@href])]"):
        shingles = list(_shingles(text))
        if shingles and sum(each in known for each in shingles) > 0.8 * len(shingles):
            holder = text.getparent().getparent() if text.is_tail else text.getparent()
            weights.update(dict.fromkeys((holder, *holder.iterancestors()), len(shingles)))
    if not weights:
        return None
    main = page
    while main.tag not in ("main", "article") and main.get("role") != "main":
        inner = max(main, key=weights.__getitem__, default=None)
        if (
            inner is None
            or inner.tag in ("p", "pre", "ul", "ol", "dl")
            or not _holds_all(main, inner, weights)
        ):
            break
        main = inner
    elements = list(main.iter())
    weighty = [at for at, each in enumerate(elements) if at and weights[each]] or [0]
    for at, block in enumerate(elements):
        if block.tag in _BLOCKS and not weights[block]:
            # A list of links within the text is part of it.
            amid = weighty[0] < at < weighty[-1] or block.xpath(_WITHIN_MAIN)
            if _is_furniture(block) or (not amid and _is_menu(block)):
                block.drop_tree()
    return main


def _holds_all(outer: Any, inner: Any, weights: Counter[Any]) -> bool:
    if inner.tag == "main" or inner.get("role") == "main":
        return weights[inner] > 0.8 * weights[outer]
    # Short text weighs nothing, so what stands beside it must be known to be dispensable.
    beside = (each for each in outer if each is not inner)
    return weights[inner] == weights[outer] and not any(
        each.tag in ("p", "ul", "ol", "dl", "blockquote")
        or (
            each.xpath("descendant-or-self::*[self::pre or self::table or self::h1]")
            and not _is_furniture(each)
        )
        for each in beside
    )


def _shingles(text: str) -> Iterator[tuple[str, ...]]:
    words = re.findall(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+", unicodedata.normalize("NFC", text))
    return zip(*(words[start:] for start in range(_SHINGLE)), strict=False)


def _is_furniture(block: Any) -> bool:
    if block.xpath("ancestor::pre|ancestor::h1|ancestor::h2|ancestor::h3|.//pre|.//h1"):
        return False
    if block.tag in ("nav", "footer", "form", "dialog", "button") or block.get("role") == "navigation":
        return True
    if block.tag == "aside" and "note" not in block.get("class", ""):
        return True
    if re.search(r"\b(?:nav(?:header|footer|bar|igation)?|breadcrumbs?)\b", block.get("class", "")):
        return True
    return not block.xpath("ancestor::table|.//table") and bool(_FURNITURE.search(block.get("class", "")))


def _is_menu(block: Any) -> bool:
    linked = sum(len("".join(link.text_content().split())) for link in block.iter("a"))
    return linked > 0.8 * len("".join(block.text_content().split())) and not block.xpath(".//pre|.//h1|.//th")


def word_document(data: bytes) -> tuple[str, int]:
    """Its text, and how many pictures are left out of it."""
    import mammoth

    converted = mammoth.convert_to_html(
        io.BytesIO(data),
        style_map="p[style-name='Title'] => h1:fresh",
        convert_image=mammoth.images.img_element(lambda image: {}),
        include_embedded_style_map=False,
        external_file_access=False,
    )
    page = _parse(converted.value)
    return _markdown(page), len(page.xpath("//img"))
