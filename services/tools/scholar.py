"""This tool searches for papers, at arXiv and Semantic Scholar together."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from itertools import zip_longest
from typing import Any
from xml.etree import ElementTree

from ...core.base.errors import Problem
from ...core.base.json_values import pick
from ...core.store.settings import Tools
from ...core.text.masking import mask
from ...core.tools.tool import Sources, Tool
from . import requests
from .arguments import Arguments, tool_of
from .results import RESULTS, Result, Words, json_of, listed
from .search_services import SCHOLAR_KEY_ENV, key_in

PAUSE_SECONDS: float = 3  # that arXiv asks for between two requests
_ATOM = {"": "http://www.w3.org/2005/Atom"}


class SearchPapers(Arguments):
    """Searches arXiv and Semantic Scholar by keywords. The papers are numbered; cite one as [n]."""

    query: Words


def tools(settings: Tools, sources: Sources) -> list[Tool]:
    every = ((_arxiv, settings.arxiv_url), (_semantic_scholar, settings.semantic_scholar_url))
    libraries = [(library, url) for library, url in every if url]
    if not libraries:
        raise Problem(
            "No library is named to search for papers. Set `arxiv_url` under [tools] in config.toml."
        )
    free_at = 0.0

    async def search(asked: SearchPapers) -> str:
        nonlocal free_at
        failures: list[str] = []

        async def papers(library: Callable[[str, str], Awaitable[list[Result]]], url: str) -> list[Result]:
            try:
                return await library(url, mask(asked.query))
            except Problem as problem:
                failures.append(str(problem))
                return []

        start = max(free_at, time.monotonic())
        free_at = start + PAUSE_SECONDS
        await asyncio.sleep(start - time.monotonic())
        found = await asyncio.gather(*(papers(*each) for each in libraries))
        if len(failures) == len(libraries):
            raise Problem(" ".join(failures))
        in_turn = (paper for rank in zip_longest(*found) for paper in rank if paper)
        return "\n\n".join([listed(in_turn, sources), *failures])

    return [tool_of("search_papers", SearchPapers, search)]


async def _arxiv(url: str, query: str) -> list[Result]:
    # Brackets, quotes and colons are arXiv's own syntax.
    words = " ".join(re.findall(r"[\w.-]+", query))
    asked = {"search_query": f"all:{words}", "max_results": RESULTS}
    try:
        feed = ElementTree.fromstring(await requests.ask("arXiv", "GET", url, {}, params=asked))
    except (ElementTree.ParseError, LookupError, ValueError):
        raise Problem("arXiv did not answer with a feed. Try again later.") from None
    papers = []
    for entry in feed.iterfind("entry", _ATOM):
        id, title, summary, date = (
            entry.findtext(name, "", _ATOM).strip() for name in ("id", "title", "summary", "published")
        )
        if "/api/errors" in id:
            raise Problem("arXiv could not read the query. Use plain keywords.")
        authors = [name.text or "" for name in entry.iterfind("author/name", _ATOM)]
        address = _at_arxiv(id.partition("/abs/")[2]) if "arxiv.org/abs/" in id else id
        papers.append(Result(address, title, _described(authors, date[:4], summary)))
    return papers


async def _semantic_scholar(url: str, query: str) -> list[Result]:
    key, name = key_in(SCHOLAR_KEY_ENV), "Semantic Scholar"
    fields = "title,url,abstract,year,authors,externalIds,openAccessPdf"
    # It finds nothing for a word with a hyphen.
    asked = {"query": query.replace("-", " "), "limit": RESULTS, "fields": fields}
    body = await requests.ask(name, "GET", url, {"x-api-key": key} if key else {}, params=asked)
    return [_paper(item) for item in pick(list, json_of(body, name), "data") or []]


def _paper(item: Any) -> Result:
    address = pick(str, item, "openAccessPdf", "url") or pick(str, item, "url") or ""
    if id := pick(str, item, "externalIds", "ArXiv"):
        address = _at_arxiv(id)
    authors = [pick(str, each, "name") or "" for each in pick(list, item, "authors") or []]
    summary = _described(authors, str(pick(int, item, "year") or ""), pick(str, item, "abstract") or "")
    return Result(address, pick(str, item, "title") or "", summary)


def _at_arxiv(id: str) -> str:
    """Without its version, a paper that both libraries find has one address and so one number."""
    return "https://arxiv.org/abs/" + re.sub(r"v\d+$", "", id)


def _described(authors: list[str], year: str, abstract: str) -> str:
    names = ", ".join(authors[:3]) + (" and others" if len(authors) > 3 else "")
    return ". ".join(filter(None, (names, year, abstract)))
