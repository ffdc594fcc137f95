"""Serves the demo site on this machine only: python3 examples/demo/server.py [PORT]"""

import argparse
import contextlib
import re
import threading
from collections.abc import Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SITE = Path(__file__).parent / "site"
MOVED = {"/timetable.html": "/tides.html"}


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path in MOVED:
            self.send_response(301)
            self.send_header("Location", MOVED[self.path])
            self.send_header("Content-Length", "0")
            self.end_headers()
        else:
            self.path = re.sub(r"^/logbook\.html\?page=(\d+)$", r"/logbook-\1.html", self.path)
            super().do_GET()

    def log_message(self, *_: object) -> None:
        pass


@contextlib.contextmanager
def serving(port: int = 0) -> Iterator[str]:
    """Gives the site's URL. Port 0 is any free one."""
    with ThreadingHTTPServer(("127.0.0.1", port), partial(Handler, directory=SITE)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("port", nargs="?", type=int, default=8000)
    port = parser.parse_args().port
    try:
        with contextlib.suppress(KeyboardInterrupt), serving(port) as url:
            print(f"Serving {url} until Ctrl-C", flush=True)
            threading.Event().wait()
    except (OSError, OverflowError) as error:
        parser.error(f"cannot serve on port {port}: {error}")
