import gzip
import socket
from contextlib import asynccontextmanager

import pytest

from thoughtdag.core.base.errors import Problem
from thoughtdag.core.tools.tool import Sources
from thoughtdag.services.home import Services
from thoughtdag.services.tools import kits, requests, scholar, search_services

FEED = b"""<feed xmlns="http://www.w3.org/2005/Atom"><entry><id>http://arxiv.org/abs/1706.03762v7</id>
<title>Attention Is
 All You Need</title><summary>Transformers.</summary><published>2017-06-12</published>
<author><name>Vaswani</name></author></entry></feed>"""


@pytest.fixture
def opened(site, monkeypatch):
    monkeypatch.setattr(scholar, "PAUSE_SECONDS", 0)

    @asynccontextmanager
    async def opened(*addresses, service="searxng"):
        services, sources = Services(), Sources()
        search_services.choose(services, service, f"{site.url}/search")
        services.save_setting("tools.arxiv_url", f"{site.url}/arxiv")
        services.save_setting("tools.semantic_scholar_url", f"{site.url}/papers")
        results = [{"url": each, "title": "Tea\n\x1b[2J", "content": None} for each in addresses]
        site.pages["/search"] = (200, {}, {"results": [None, {"url": "file:///notes"}, *results]})
        async with kits.opened(services, ["scholar", "web"], "", sources) as tools:
            yield {tool.spec.name: tool.run for tool in tools}

    return opened


@pytest.fixture
def lookups(monkeypatch):
    """Every name leads to loopback. Only the first address that is checked passes for a public one."""
    names, real, verdicts = [], socket.getaddrinfo, iter([True])
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda host, *a, **k: names.append(host) or real("127.0.0.1", *a, **k)
    )
    monkeypatch.setattr(requests, "is_public", lambda address: next(verdicts, False))
    return names


def test_only_public_addresses_pass():
    private = """127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 224.0.0.1
        192.0.0.192 168.63.129.16 255.255.255.255 :: ::1 fe80::1%lo fd00::1 fec0::1 ff0e::1 ::ffff:10.0.0.1
        ::10.0.0.1 64:ff9b::a00:1 2002:a00:1::"""
    assert not any(map(requests.is_public, private.split()))
    assert all(map(requests.is_public, ["93.184.216.34", "2606:4700::1", "64:ff9b::5db8:d822"]))


async def test_results_keep_one_number_across_searches_and_libraries(opened, site):
    site.pages["/arxiv"] = (200, {}, FEED)
    twin = {"title": "Attention", "externalIds": {"ArXiv": "1706.03762"}}
    site.pages["/papers"] = (200, {}, {"data": [twin, {"title": "Other", "url": f"{site.url}/other"}]})
    async with opened(f"{site.url}/tea") as run:
        first = await run["web_search"]({"query": "tea sk-ant-api03-" + "Zq7" * 12})
        papers = await run["search_papers"]({"query": "attention"})
        assert await run["web_search"]({"query": "tea"}) == first
        site.pages["/papers"] = (429, {}, b"")
        partial = await run["search_papers"]({"query": "attention"})
    assert f"[1] Tea ␛[2J\n{site.url}/tea" in first
    assert "[2] Attention Is All You Need\nhttps://arxiv.org/abs/1706.03762\nVaswani. 2017." in papers
    assert "[3] Other" in papers
    assert "[2] Attention" in partial and "answered 429" in partial
    assert "Zq7" not in str([each.sent for each in site.seen])


async def test_a_keyed_service_gets_its_key_and_is_not_followed_elsewhere(opened, site, monkeypatch):
    monkeypatch.setenv("TAVILY_API_KEY", "dummy")
    async with opened(f"{site.url}/tea", service="tavily") as run:
        assert "[1] Tea" in await run["web_search"]({"query": "tea"})
        bomb = (200, {"content-encoding": "gzip"}, gzip.compress(b" " * (requests.REPLY_BYTES + 1)))
        for page in [(307, {"location": "/other"}, b""), (200, {}, b"<html>"), (200, {}, []), bomb]:
            site.pages["/search"] = page
            with pytest.raises(Problem, match="Tavily"):
                await run["web_search"]({"query": "tea"})
    assert {(each.path, each.headers["authorization"]) for each in site.seen} == {("/search", "Bearer dummy")}


async def test_neither_a_private_result_nor_a_made_up_address_is_fetched(opened, site):
    async with opened(f"{site.url}/tea", f"http://localhost:{site.port}/tea") as run:
        await run["web_search"]({"query": "tea"})
        for source, why in [(1, "private"), ("[2]", "private"), (3, "Only"), (f"{site.url}/tea?x", "Only")]:
            with pytest.raises(Problem, match=why):
                await run["fetch_page"]({"source": source})
    assert [each.path for each in site.seen] == ["/search"]


async def test_a_page_is_read_from_the_address_that_was_checked(opened, site, lookups):
    page = "<html><title>Tea</title><body><p>Steep the thé briefly.</p></body></html>".encode("latin-1")
    headers = {"content-type": "text/html; charset=latin-1", "content-encoding": "gzip"}
    site.pages["/tea"] = (200, headers, gzip.compress(page))
    async with opened(f"http://tea.test:{site.port}/tea") as run:
        await run["web_search"]({"query": "tea"})
        assert (await run["fetch_page"]({"source": 1})).endswith("Steep the thé briefly.")
    assert lookups.count("tea.test") == 1
    assert site.seen[-1].headers["host"] == f"tea.test:{site.port}"


async def test_a_redirect_is_checked_again(opened, site, lookups):
    site.pages["/tea"] = (302, {"location": f"http://inner.test:{site.port}/secret"}, b"")
    async with opened(f"http://tea.test:{site.port}/tea") as run:
        await run["web_search"]({"query": "tea"})
        with pytest.raises(Problem, match="is a private address"):
            await run["fetch_page"]({"source": 1})
    assert [each.path for each in site.seen] == ["/search", "/tea"]
