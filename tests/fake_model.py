"""A model's server on loopback, for tests and benchmarks. It answers in the form of the API that is asked.

with FakeModel("Paris.") as fake:
    fake.script.append(Fail(503))   # the first request fails, the next gets "Paris."
    fake.script.append(Answer(calls=[Use("read", {"path": "a.py"})]))
    connections = Connections(paths, fake.environ)
"""

import json
import socket
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.fake_forms import FORMS, Use


@dataclass
class Answer:
    """A streamed answer. `finish=None` cuts it off; `text=None` is the usual reply, or none with calls."""

    text: str | None = None
    finish: str | None = "stop"
    reasoning: str = ""
    usage: dict | None = None
    calls: Sequence[Use] = ()
    signature: str = ""  # of the reasoning


@dataclass
class Fail:
    """An HTTP error. A string becomes the message of an OpenAI-style error object."""

    status: int
    body: str | dict | list | bytes = "The fake model failed."
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Raw:
    """Exact bytes, whole or as chunks. `drop` ends the connection without ending the response."""

    body: bytes | Sequence[bytes]
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    drop: bool = False


class FakeModel:
    """`reply` is the answer, or makes it from the request's messages (dicts of role and content).

    `window` is only advertised, not enforced. `delay` is the pause before each word, in seconds.
    """

    name = "fake"

    def __init__(self, reply: Callable[[list[dict]], str] | str = "OK.", window=None, delay=0.0, tls=None):
        self.tls = tls
        self.reply = reply
        self.window = window
        self.delay = delay
        self.meter: Callable[[str, dict], dict] | None = (
            None  # gives the usage, from the path and the request
        )
        self.script: deque[Answer | Fail | Raw] = deque()  # used up by chat requests, one each
        self.routes: dict[str, dict | Fail | Raw] = {}  # fixed replies by path; these come first
        self.requests: list[dict] = []  # of chat requests, like `raw` and `headers`
        self.raw: list[bytes] = []
        self.headers: list[dict[str, str]] = []  # names in lower case
        self.paths: list[str] = []  # of all requests
        self._lock = threading.Lock()
        self._flowing = threading.Event()
        self._flowing.set()
        self._closing = threading.Event()

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.fake = self
        if self.tls:
            self._server.socket = self.tls.wrap_socket(self._server.socket, server_side=True)
        self.origin = f"{'https' if self.tls else 'http'}://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.origin}/v1"
        self.environ = {"TDAG_BASE_URL": self.url, "TDAG_MODEL": self.name}
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self.release()
        socket.create_connection(self._server.server_address).close()  # wakes the accepting thread
        self._thread.join()
        self._server.server_close()

    def hold(self):
        """Pause every stream after its first chunk."""
        self._flowing.clear()

    def release(self):
        self._flowing.set()

    def _serve(self):
        while not self._closing.is_set():
            self._server.handle_request()

    def _respond(self, path, headers, raw) -> Raw:
        self.paths.append(path)
        if path in self.routes:
            return _as_raw(self.routes[path])
        if path == "/v1/models":
            listed = {"id": self.name} | ({"context_length": self.window} if self.window else {})
            return _as_raw({"object": "list", "data": [listed]})
        if path not in FORMS:
            return _as_raw(Fail(404, "No such route."))
        request = json.loads(raw)
        with self._lock:
            self.raw.append(raw)
            self.headers.append(headers)
            self.requests.append(request)
            step = self.script.popleft() if self.script else Answer()
        return self._stream(path, step, request) if isinstance(step, Answer) else _as_raw(step)

    def _stream(self, path, answer, request) -> Raw:
        if self.meter:
            answer = replace(answer, usage=self.meter(path, request))
        text = answer.text
        if text is None and not answer.calls:
            text = (
                self.reply(request.get("messages") or request["input"])
                if callable(self.reply)
                else self.reply
            )
        return Raw(FORMS[path](answer, text or "", request), headers={"content-type": "text/event-stream"})


def _as_raw(step) -> Raw:
    if isinstance(step, Raw):
        return step
    status, body, headers = (
        (step.status, step.body, step.headers) if isinstance(step, Fail) else (200, step, {})
    )
    if isinstance(body, str):
        body = {"error": {"message": body}}
    if not isinstance(body, bytes):
        body = json.dumps(body).encode()
    return Raw(body, status, {"content-type": "application/json", **headers})


class _Server(ThreadingHTTPServer):
    request_queue_size = 128
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        fake = self.server.fake
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = fake._respond(self.path.partition("?")[0], headers, raw)
        chunks = [response.body] if isinstance(response.body, bytes) else response.body
        with suppress(ConnectionError):  # the client may stop listening
            self.send_response(response.status)
            for header in {"transfer-encoding": "chunked", "connection": "close", **response.headers}.items():
                self.send_header(*header)
            self.end_headers()
            for index, chunk in enumerate(filter(None, chunks)):
                if index:
                    fake._flowing.wait()
                if fake._closing.wait(fake.delay if len(chunks) > 1 else 0):
                    return
                self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            if not response.drop:
                self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST

    def log_message(self, *_):
        pass
