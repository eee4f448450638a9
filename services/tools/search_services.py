"""These are the services that can search the web, and what each needs from the user."""

import os
from typing import NamedTuple

from ...core.base.errors import Problem
from ...core.base.text import excerpt
from ...core.store.settings import Tools
from ..home import Services


class Service(NamedTuple):
    title: str
    url: str = ""
    key_env: str = ""


SERVICES = {
    "searxng": Service("SearXNG"),
    "tavily": Service("Tavily", "https://api.tavily.com/search", "TAVILY_API_KEY"),
    "ollama": Service("Ollama", "https://ollama.com/api/web_search", "OLLAMA_API_KEY"),
}
SCHOLAR_KEY_ENV = "SEMANTIC_SCHOLAR_API_KEY"


def choose(services: Services, name: str, url: str) -> None:
    """The name `none` leaves no service."""
    from ...importers.materials.locations import check_url, is_url

    if name not in (*SERVICES, "none"):
        raise Problem(f"'{excerpt(name, 40)}' is no search service. Name {', '.join(SERVICES)} or none.")
    if name == "searxng" and not url:
        raise Problem("SearXNG needs its address. Run `thoughtdag tools search searxng URL`.")
    if url and not (is_url(url) and check_url(url)):
        raise Problem(f"'{excerpt(url, 80)}' is not a web address. Start it with https:// or http://.")
    # The service is named last, so that its key never goes to the address of the one before it.
    services.save_setting("tools.search", "")
    services.save_setting("tools.search_url", url)
    services.save_setting("tools.search", name if name in SERVICES else "")


def chosen(settings: Tools) -> Service:
    if not settings.search:
        raise Problem(
            "No service is named to search the web. "
            "Run `thoughtdag tools search searxng URL`, or `thoughtdag tools search tavily`."
        )
    service = SERVICES[settings.search]
    if not (url := settings.search_url or service.url):
        raise Problem("SearXNG needs its address. Run `thoughtdag tools search searxng URL`.")
    if service.key_env and not key_in(service.key_env):
        raise Problem(f"{service.title} needs a key to search the web. Set {service.key_env}.")
    return service._replace(url=url)


def key_in(variable: str) -> str:
    from ...core.models.transport import check_key

    text = os.environ.get(variable, "").strip()
    return text and check_key(text, variable)
