"""This finds what a person reads on a web page, without its menus. It runs only in a child process."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from . import formulas
from .marks import mark
from .markup import REFUSED, markdown, parse

_UNSEEN = (
    "//head|//script|//style|//template|//pre//button|//rp|//datalist"
    "|//*[@hidden and @hidden!='until-found' and not(@role='tabpanel')]"
    "|//*[contains(translate(@style, ' ', ''), 'display:none') and not(@role='tabpanel')]"
    "|//*[contains(@class, 'mw-editsection')]"
)
_FURNITURE = re.compile(
    r"(?i)comment|cookie|consent|share|social|related|promo|newsletter|sidebar|banner|advert"
)
_BLOCKS = {"div", "section", "ul", "ol", "header", "nav", "aside", "footer", "form", "dialog", "button"}
_WITHIN_MAIN = "ancestor::main|ancestor::article|ancestor::*[@role='main']"
_SHINGLE = 4  # words
_NOTICE = re.compile(
    r"(?i)warn|caution|danger|important|note|notice|alert|admonition|callout|\btip\b|\bhint\b|safety"
)
_MENU = re.compile(r"(?i)menu|dropdown|portlet|toolbar|lang(?:uage)?s?[-_](?:list|switch|select|pick|btn)")
_TYPESET = {"katex", "mwe-math-element", "MathJax", "MathJax_Display", "MathJax_SVG", "MathJax_CHTML"}
_EMBEDDED = {
    "img": "picture",
    "svg": "picture",
    "canvas": "picture",
    "video": "video",
    "audio": "sound",
    "iframe": "embedded page",
    "object": "embedded object",
    "embed": "embedded object",
}
_ICON_PIXELS = 48


def web_page(source: str) -> tuple[str, str]:
    """Its title and its main text."""
    page = parse(source)
    title = page.findtext(".//head/title") or page.xpath("string(//h1)")
    _as_seen(page)
    main = _main_part(deepcopy(page))
    return " ".join(title.split()), markdown(main) or markdown(page)


def fragment(source: str) -> str:
    """Returns all that some HTML shows."""
    page = parse(source)
    _as_seen(page)
    return markdown(page)


def _as_seen(page: Any) -> None:
    # A formula's source is often hidden beside its picture, so it is taken first.
    _write_formulas(page)
    for element in page.xpath(_UNSEEN):
        if element.tag not in ("html", "body"):
            element.drop_tree()
    for link in page.xpath("//a[starts-with(@href, '#')]"):
        if link.text_content().strip() in ("#", "¶", "§", "🔗", "\u200b", "\uf0c1"):
            link.drop_tree()
    for alternative in page.xpath("//pre/code/following-sibling::node()[1][self::code]"):
        alternative.getprevious().tail = "\n\n"
    for spare in page.xpath("//noscript[.//img or .//iframe][preceding-sibling::img or not(ancestor::p)]"):
        if not spare.text_content().strip():
            spare.drop_tree()
    for element in list(page.iter(*_EMBEDDED)):
        if element.getparent() is not None:  # a video's fallback picture has gone with the video
            _write(element, _embedded(element))
    for reading in list(page.iter("rt")):
        _write(reading, f"({reading.text_content()})")
    for box in page.xpath("//li//input[@type='checkbox']|//td//input[@type='checkbox']"):
        if box.get("id") is None or box.get("disabled") is not None:
            _write(box, "☐ " if box.get("checked") is None else "☒ ")
    for choice in list(page.iter("select")):
        _write(choice, choice.xpath("string(.//option[@selected])"))


def _write(element: Any, text: str) -> None:
    element.clear(keep_tail=True)
    element.tag = "span"
    element.text = REFUSED.sub(" ", re.sub(r"[\t\n\r]", " ", text))


def _is_typeset(element: Any) -> bool:
    return element.tag == "mjx-container" or not _TYPESET.isdisjoint(element.get("class", "").split())


def _write_formulas(page: Any) -> None:
    """A typeset formula is on the page twice or three times: as signs to look at, as MathML and as TeX."""
    for script in page.xpath("//script[starts-with(@type, 'math/tex')]"):
        for drawn in script.xpath("preceding-sibling::*[position() < 3]")[::-1]:
            if "MathJax" not in drawn.get("class", "") or (drawn.tail or "").strip():
                break
            drawn.drop_tree()
        _write(script, formulas.delimited(script.text or "", "display" in script.get("type")))
    for math in page.xpath("//*[name()='math' or substring-after(name(), ':')='math']"):
        holder = [math, *filter(_is_typeset, math.iterancestors())][-1]
        text = formulas.delimited(formulas.from_mathml(math), math.get("display") == "block")
        _write(holder, text or mark("formula"))
    for drawn in list(filter(_is_typeset, page.iter())):
        tex = drawn.xpath("string(descendant-or-self::*/@data-latex)")
        _write(drawn, formulas.delimited(tex) or mark("formula", drawn.get("aria-label", "")))


def _embedded(element: Any) -> str:
    said = next(filter(None, map(element.get, ("alt", "aria-label", "title"))), "").strip()
    names = f"{element.get('class', '')} {element.getparent().get('class', '')}" if said else ""
    if element.tag == "img" and re.search(r"(?i)\b(?:math|latex|tex|equation)\b", names):
        return formulas.delimited(said.strip("$"))
    if said and not any(each.isalnum() for each in said):
        return said  # an emoji or a tick
    sizes = [element.get(side, "").removesuffix("px") for side in ("width", "height")]
    if element.tag == "svg":
        said = " ".join(filter(None, [said, *element.xpath(".//title/text()|.//text//text()|.//p//text()")]))
        if not any(sizes):
            sizes = element.get("viewbox", "").split()[2:]
    pixels = [float(size) for size in sizes if re.fullmatch(r"\d+(?:\.\d+)?", size)]
    is_small = bool(pixels) and max(pixels) <= _ICON_PIXELS
    if element.tag == "svg":
        is_ornament = is_small or not pixels or element.xpath("ancestor::a|ancestor::button")
        is_ornament = is_ornament and not element.xpath(".//text|.//p")
    else:
        is_ornament = not said and (is_small or (element.get("alt") == "" and not pixels))
    # In a table a small picture is a value, such as a tick.
    if is_ornament and not element.xpath("ancestor::figure" + ("|ancestor::td" if said else "")):
        return ""
    return mark(_EMBEDDED[element.tag], said)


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
    main = page if weights else next(iter(page.xpath("//main|//*[@role='main']")), page)
    while weights and main.tag not in ("main", "article") and main.get("role") != "main":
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
        if at and block.tag in _BLOCKS and not weights[block]:
            # A list of links within the text is part of it.
            amid = weighty[0] < at < weighty[-1] or bool(block.xpath(_WITHIN_MAIN))
            if _is_furniture(block, amid) or (weights and not amid and _is_menu(block)):
                block.drop_tree()
    return main


def _holds_all(outer: Any, inner: Any, weights: Counter[Any]) -> bool:
    if inner.tag == "main" or inner.get("role") == "main":
        return weights[inner] > 0.8 * weights[outer]
    # Short text weighs nothing, so what stands beside it must be known to be dispensable.
    beside = (each for each in outer if each is not inner)
    return weights[inner] == weights[outer] and not any(
        each.tag in ("p", "ul", "ol", "dl", "blockquote", "figure", "details", "h2", "h3", "span")
        or _is_notice(each)
        or (
            each.xpath("descendant-or-self::*[self::pre or self::table or self::h1]")
            and not _is_furniture(each, False)
        )
        for each in beside
    )


def _shingles(text: str) -> Iterator[tuple[str, ...]]:
    words = re.findall(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+", unicodedata.normalize("NFC", text))
    return zip(*(words[start:] for start in range(_SHINGLE)), strict=False)


def _names(block: Any) -> str:
    return " ".join(block.get(name, "") for name in ("class", "id", "role"))


def _is_notice(block: Any) -> bool:
    names = _names(block)
    return bool(_NOTICE.search(names)) and not re.search(r"(?i)cookie|consent|sitenotice", names)


def _is_furniture(block: Any, amid: bool) -> bool:
    """`amid` says that it stands within the article, where an aside is a part of what is read."""
    if block.xpath("ancestor::pre|ancestor::h1|ancestor::h2|ancestor::h3|.//pre|.//h1"):
        return False
    if block.tag == "nav" or block.get("role") in ("navigation", "menu", "menubar", "search"):
        return True
    if _is_notice(block) or (block.tag == "footer" and block.xpath("ancestor::blockquote|ancestor::figure")):
        return False
    if block.tag == "button":
        # One that unfolds a section is its heading.
        return block.get("aria-expanded") is None or len(block.text_content().split()) < 3
    if block.tag in ("footer", "form", "dialog"):
        return not block.xpath(".//table")
    if block.tag == "aside" and (not amid or _is_menu(block)):
        return True
    links = block.xpath(".//a")
    is_languages = len(links) > 1 and all(link.get("hreflang") or link.get("lang") for link in links)
    if (is_languages or _MENU.search(_names(block))) and _is_menu(block, 0.4):
        return True
    classes = block.get("class", "")
    if re.search(r"\b(?:nav(?:header|footer|bar|box|igation)?|breadcrumbs?)\b", classes):
        return True
    if amid:
        classes = classes.replace("sidebar", "")
    return not block.xpath("ancestor::table|.//table") and bool(_FURNITURE.search(classes))


def _is_menu(block: Any, share: float = 0.8) -> bool:
    linked = sum(len("".join(link.text_content().split())) for link in block.iter("a"))
    return linked > share * len("".join(block.text_content().split())) and not block.xpath(
        ".//pre|.//h1|.//th"
    )
