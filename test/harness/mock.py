"""A scriptable HTTP server on loopback that records what it is sent, and a client for callbacks."""

import http.client
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Callable, Mapping
from urllib.parse import parse_qsl, urlsplit

from .support import DEADLINE, dumps, loads, wait_until


@dataclass
class Request:
    method: str
    path: str  # as sent, so still percent-encoded
    query: dict[str, str]
    headers: dict[str, str]  # names in lower case
    raw: bytes

    @property
    def body(self) -> Any:
        return _decode(self.raw)


@dataclass
class Response:
    status: int = 200
    body: Any = None  # text and bytes go as they are, anything else as JSON
    headers: dict[str, str] = field(default_factory=dict)
    delay: float = 0  # seconds before the answer
    drop: bool = False  # close the connection instead of answering


Responder = Response | Callable[[Request], Response]


class Mock(ThreadingHTTPServer):
    """Serves inside a `with` block. A request that has no route gets 404."""

    request_queue_size = 1024

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        self._routes: dict[str, list[Responder]] = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def __enter__(self) -> "Mock":
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self.shutdown()
        self.server_close()

    def on(self, route: str, *responders: Responder) -> None:
        """Answer "/path" or "METHOD /path" with each responder in turn; the last one repeats."""
        self._routes[route] = list(responders or [Response()])

    def wait(self, count: int = 1, seconds: float = DEADLINE) -> list[Request]:
        """Wait until at least `count` requests have come, and return all."""
        wait_until(lambda: len(self.requests) >= count, seconds, f"request {count}")
        return list(self.requests)

    def respond(self, request: Request) -> Response:
        with self._lock:
            self.requests.append(request)
            queue = (self._routes.get(f"{request.method} {request.path}")
                     or self._routes.get(request.path) or [Response(404)])
            responder = queue.pop(0) if len(queue) > 1 else queue[0]
        response = responder(request) if callable(responder) else responder
        self._closed.wait(float(response.delay))
        return response


class _Handler(BaseHTTPRequestHandler):
    server: Mock
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:
            pass  # clients time out and servers get killed on purpose

    def serve(self) -> None:
        url = urlsplit(self.path)
        response = self.server.respond(Request(
            self.command, url.path, dict(parse_qsl(url.query, keep_blank_values=True)),
            {name.lower(): value for name, value in self.headers.items()},
            self.rfile.read(int(self.headers.get("content-length", 0)))))
        if response.drop:
            self.close_connection = True
            return
        body, headers = _encode(response.body, response.headers)
        if "transfer-encoding" not in headers:
            headers.setdefault("content-length", str(len(body)))
        self.send_response(response.status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = serve

    def log_message(self, format: str, *args: Any) -> None:
        pass


def send(url: str, body: Any = None, method: str = "POST",
         headers: Mapping[str, str] = {}) -> Response:
    """Make a request to a server on loopback, such as flowengine's listener."""
    parts = urlsplit(url)
    assert parts.hostname == "127.0.0.1", f"{url} is not on loopback"
    connection = http.client.HTTPConnection(parts.netloc, timeout=DEADLINE)
    try:
        target = parts._replace(scheme="", netloc="").geturl()
        connection.request(method, target, *_encode(body, headers))
        answer = connection.getresponse()
        return Response(answer.status, _decode(answer.read()),
                        {name.lower(): value for name, value in answer.getheaders()})
    finally:
        connection.close()


def _encode(body: Any, headers: Mapping[str, str]) -> tuple[bytes, dict[str, str]]:
    given = {name.lower(): value for name, value in headers.items()}
    if body is None or isinstance(body, bytes):
        return body or b"", given
    if isinstance(body, str):
        return body.encode(), {"content-type": "text/plain", **given}
    return dumps(body).encode(), {"content-type": "application/json", **given}


def _decode(raw: bytes) -> Any:
    """JSON if it parses, else text; None if there is nothing."""
    try:
        return loads(raw) if raw else None
    except ValueError:
        return raw.decode(errors="replace")
