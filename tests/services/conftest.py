import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest


@pytest.fixture
def site():
    """A server on loopback. A page is a status, headers and a body, or a function that gives them."""
    pages, seen = {}, []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("content-length", 0)))
            sent = json.loads(body) if body else dict(parse_qsl(url.query))
            seen.append(SimpleNamespace(path=url.path, headers=self.headers, sent=sent))
            page = pages.get(url.path, (404, {}, b""))
            status, headers, body = page(sent) if callable(page) else page
            if not isinstance(body, bytes):
                headers, body = {"content-type": "application/json"}, json.dumps(body).encode()
            self.send_response(status)
            for name, value in (headers | {"content-length": len(body)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        port = server.server_port
        yield SimpleNamespace(url=f"http://127.0.0.1:{port}", port=port, pages=pages, seen=seen)
        server.shutdown()
