"""This tool searches the web, with the service that the user has named."""

from ...core.base.errors import Problem
from ...core.base.json_values import pick
from ...core.store.settings import Tools
from ...core.text.masking import mask
from ...core.tools.tool import Sources, Tool
from . import requests
from .arguments import Arguments, tool_of
from .results import RESULTS, Result, Words, json_of, listed
from .search_services import Service, chosen, key_in


class WebSearch(Arguments):
    """Searches the web. The results are numbered; cite one as [n]."""

    query: Words


def tools(settings: Tools, sources: Sources) -> list[Tool]:
    service = chosen(settings)

    async def search(asked: WebSearch) -> str:
        reply = json_of(await _ask(service, mask(asked.query)), service.title)
        if (items := pick(list, reply, "results")) is None:
            raise Problem(f"{service.title} answered with no list of results. Check its address.")
        fields = ("url", "title", "content")
        return listed((Result(*(pick(str, item, name) or "" for name in fields)) for item in items), sources)

    return [tool_of("web_search", WebSearch, search)]


async def _ask(service: Service, query: str) -> bytes:
    if service.key_env:
        headers = {"authorization": f"Bearer {key_in(service.key_env)}"}
        body = {"query": query, "max_results": RESULTS}
        return await requests.ask(service.title, "POST", service.url, headers, json=body)
    url = service.url.rstrip("/").removesuffix("/search") + "/search"
    try:
        return await requests.ask(service.title, "GET", url, {}, params={"q": query, "format": "json"})
    except Problem as problem:
        if "answered 403" in str(problem):
            raise Problem(
                "SearXNG refuses to answer in JSON. Add json to search.formats in its settings."
            ) from None
        raise
