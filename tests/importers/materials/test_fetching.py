import gzip
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from thoughtdag.core.base.errors import Problem
from thoughtdag.core.base.files import MEGABYTE
from thoughtdag.importers.materials import limits
from thoughtdag.importers.materials.download import download, redirected
from thoughtdag.importers.materials.reader import read_material

from .samples import pdf, picture


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        status, headers, body = self.server.pages[self.path]
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        try:
            for chunk in [body] if isinstance(body, bytes) else body:
                self.wfile.write(chunk)
        except OSError:
            self.server.hung_up.set()

    def log_message(self, *arguments):
        pass


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages, self.requests, self.hung_up = {}, [], threading.Event()

    def serve(self, path, body=b"", status=200, **headers):
        self.pages[path] = status, headers, body
        return f"http://127.0.0.1:{self.server_port}{path}"


@pytest.fixture
def site():
    with Site() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def drip(pause=0.03):
    while True:
        yield b"a"
        time.sleep(pause)


def test_a_page_is_fetched_without_cookies_credentials_or_what_it_links_to(site, scratch_home):
    (scratch_home / ".netrc").write_text("default login me password secret")
    page = (
        '<meta charset="utf-8"><title>Прилив</title><link rel=stylesheet href=/a.css><img src=/a.png><p>Вода'
    )
    packed = gzip.compress(page.encode("koi8-r"))
    site.serve("/page", packed, content_type="text/html; charset=KOI8-R", content_encoding="gzip")
    url = site.serve("/old", status=301, location="page", set_cookie="seen=1")
    read = read_material(url)
    assert (read.kind, read.name, read.location) == ("web", "Прилив", url)
    assert read.text == "# Прилив\n\n[Not read: picture]\n\nВода"
    assert [path for path, _ in site.requests] == ["/old", "/page"]
    assert not any(name in headers for _, headers in site.requests for name in ("cookie", "authorization"))


def test_an_address_gives_the_kind_that_it_serves(site):
    read = read_material(site.serve("/a%20b?v=2", pdf("One", "Two"), content_type="text/html"), "2")
    assert (read.kind, read.name, read.text) == ("pdf", "a b", "(p.2)\nTwo")
    assert read_material(site.serve("/shot", picture())).kind == "image"
    read = read_material(site.serve("/a.py", b"a = 1\nb = 2\n", content_type="text/plain"), "2")
    assert (read.kind, read.text) == ("text", "b = 2")


@pytest.mark.parametrize(
    ("response", "message"),
    [
        ({"status": 404}, "answered 404 Not Found"),
        ({"status": 403}, "from a browser"),
        ({"status": 302, "location": "/"}, "more than 10 times"),
        ({"status": 302, "location": "file:///absent.txt"}, "Only http and https"),
        ({"status": 302, "location": "http://["}, "Only http and https"),
        ({"body": b"half", "content_length": "8"}, "broke off"),
        ({"content_length": str(limits.FILE_BYTES + 1)}, "limit of 200 MB"),
        ({"body": iter(lambda: b"a" * MEGABYTE, None)}, "limit of 16 MB"),
    ],
)
def test_a_download_that_fails_says_why(site, response, message):
    with pytest.raises(Problem, match=message):
        download(site.serve("/", **response), 10)


def test_a_server_that_is_silent_or_gone(site):
    with pytest.raises(Problem, match="sent nothing"):
        download(site.serve("/", drip(1)), 0.1)
    with Site() as closed:
        url = closed.serve("/")
    with pytest.raises(Problem, match="Cannot reach"):
        download(url, 10)


def test_a_page_elsewhere_cannot_redirect_to_this_machine():
    assert redirected("https://a.invalid/b/c", "d") == "https://a.invalid/b/d"
    with pytest.raises(Problem, match="this machine"):
        redirected("https://a.invalid/", "http://localhost/")


def test_a_small_download_that_unpacks_too_far_is_refused(site):
    with pytest.raises(Problem, match="unpacked, is over the limit"):
        read_material(site.serve("/", gzip.compress(b"a" * MEGABYTE) * 1000, content_encoding="gzip"))


def test_a_slow_drip_runs_out_of_time(site, monkeypatch):
    monkeypatch.setattr(limits, "FETCH_SECONDS", 0.5)
    with pytest.raises(Problem, match="took too long"):
        read_material(site.serve("/", drip()))


def test_stopping_closes_the_connection(site):
    def stop(head, page):
        if site.requests:
            raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        read_material(site.serve("/", drip()), progress=stop)
    assert site.hung_up.wait(10)
