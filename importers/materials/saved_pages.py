"""This tells a saved web page, whose text is wanted, from a project's HTML source, which stays exact."""

import os
import re
from pathlib import Path

from ...core.base.projects import project_of
from .project_files import is_tracked

# A tag is looked through only this far, so that one that never ends costs little.
_IN_TAG = r"[^<>]{0,2000}?"
_BY_BROWSER = re.compile(
    rf"""(?i)<!--\s*(?:saved from url=|Page saved with SingleFile)|name=["']?savepage-url"""
    rf"""|<(?:link|script|img)\b{_IN_TAG}=["'][^"'<>/]{{0,2}}/?[^"'<>/]{{1,200}}_files/"""
)
_PUBLISHED = re.compile(rf"""(?i)<(?:meta|link)\b{_IN_TAG}=["']?(?:generator|canonical|og:\w+)["'\s>]""")
_WHOLE = re.compile(r"(?i)<(?:!doctype\s+html|html|head|body|title)[\s>]")
_TEMPLATE = re.compile(
    r"\{\{\s*[\w#/>.$]+[^{}\n]{0,200}\}\}|\{%|<%|<\?(?:php|=)|%[A-Z_]{3,}%"
    r"|\s(?:\*ng[A-Z]\w+|ng-[a-z]+|v-(?:if|for|model|bind)|th:[a-z]+)="
)
_LITERAL = re.compile(r"(?is)<(script|style|pre|code|math|svg|textarea)\b.*?(?:</\1\s*>|\Z)")
_LINKED = re.compile(
    rf"""(?i)<(?:script|link)\b{_IN_TAG}\b(?:src|href)=["']?/?([^"'\s<>?#:]+\.(?:css|m?[jt]sx?))\b"""
)
_PROGRAM = re.compile(
    rf"(?i)<(?:form|canvas|textarea)\b|\son(?:click|load|submit|change)="
    rf"|<script\b(?!{_IN_TAG}(?:math|katex|json))"
)
_ARTICLE_LETTERS = 1000


def is_saved_page(text: str, location: str) -> bool:
    """The signs are taken in the order of their strength. In doubt it is source, which loses nothing."""
    if not _WHOLE.search(text):
        return False
    if _BY_BROWSER.search(text):
        return True
    path = Path(location)
    in_repository = bool(location and project_of(str(path.parent)))
    if in_repository and is_tracked(path):
        return False
    if location and any(os.path.lexists(path.parent / name.lstrip("/")) for name in _LINKED.findall(text)):
        return False
    markup = _LITERAL.sub("", text)
    shown = "".join(re.sub(r"<[^<>]*>", "", markup).split())
    is_article = len(shown) >= _ARTICLE_LETTERS
    if _PUBLISHED.search(text) and (is_article or not _TEMPLATE.search(markup)):
        return not (in_repository and _TEMPLATE.search(markup))
    if _TEMPLATE.search(markup) or (path.stem.lower() == "index" and not is_article):
        return False
    if in_repository:
        return not _PROGRAM.search(text) and not re.search(r"(?i)<(?:style|link)\b", text)
    return is_article or not _PROGRAM.search(text)
