"""A small web server on loopback for the benchmarks that make up their own responses."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

Response = tuple[dict[str, str], bytes]
HTML = {"Content-Type": "text/html; charset=utf-8"}


@contextlib.contextmanager
def serving(respond: Callable[[str], Response | None]) -> Iterator[str]:
    """Yields the server's origin. `respond` is given a path, and returns None for a 404."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            response = respond(self.path)
            headers, body = response or ({}, b"")
            self.send_response(200 if response else 404)
            for name, value in {**headers, "Content-Length": str(len(body))}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 1024

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
