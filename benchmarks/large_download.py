"""Peak memory while crawling one large, incompressible download from a loopback server, plain and chunked.

python benchmarks/large_download.py [--size 2GB]

It needs free disk for four times the size, and fails if the crawl takes 300 MB or the archive is not whole.
"""

import argparse
import hashlib
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
from base64 import b32encode
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from toecrawl.engine.order.units import format_size, parse_size

LIMIT = 300_000_000
SMALL = 100_000
_BLOCK = random.Random(0).randbytes(1 << 20)  # repeated, but too far apart for gzip to notice


def _pieces(size: int) -> Iterator[bytes]:
    return (_BLOCK[: size - start] for start in range(0, size, len(_BLOCK)))


class _Downloads(BaseHTTPRequestHandler):
    """Serves /plain/SIZE and /chunked/SIZE."""

    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        _, framing, size = self.path.split("/")
        chunked = framing == "chunked"
        self.send_response(200)
        self.send_header("Content-Type", "application/octet-stream")
        self.send_header(*(("Transfer-Encoding", "chunked") if chunked else ("Content-Length", size)))
        self.end_headers()
        for piece in _pieces(int(size)):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece) if chunked else piece)
        self.wfile.write(b"0\r\n\r\n" if chunked else b"")

    def log_message(self, format: str, *arguments: object) -> None:
        pass


def _require_whole(folder: Path, size: int) -> None:
    digest = hashlib.sha1()
    for piece in _pieces(size):
        digest.update(piece)
    line = (folder / "logs/crawl.log").read_text().split()
    archived = sum(path.stat().st_size for path in folder.glob("warcs/*.warc.gz"))
    if line[9] != "sha1:" + b32encode(digest.digest()).decode() or archived < size:
        sys.exit(f"the download is not whole: {' '.join(line)}")


def peak_memory(port: int, framing: str, size: int) -> int:
    job = {
        "seeds": [f"http://127.0.0.1:{port}/{framing}/{size}"],
        "politeness": {"robots": "ignore"},
        "fetch": {"user_agent": "benchmark", "max_bytes": 2 * size},
    }
    # Not in /tmp, which is often memory.
    Path("crawls").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="benchmark-", dir="crawls") as scratch:
        job_file, folder = Path(scratch, "benchmark.yaml"), Path(scratch, "out")
        job_file.write_text(json.dumps(job))
        command = [sys.executable, "-m", "toecrawl", "crawl", str(job_file), "--dir", str(folder)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as crawl:
            messages = crawl.stderr.read() if crawl.stderr else ""
            _, status, usage = os.wait4(crawl.pid, 0)
        if status:
            sys.exit(f"the crawl failed:\n{messages}")
        _require_whole(folder, size)
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--size", type=parse_size, default="2GB")
    large = parser.parse_args().size
    with ThreadingHTTPServer(("127.0.0.1", 0), _Downloads) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for framing, size in (("plain", SMALL), ("plain", large), ("chunked", large)):
            peak = peak_memory(server.server_port, framing, size)
            print(f"{format_size(size):>9} {framing:8} peak memory {format_size(peak)}", flush=True)
            if peak >= LIMIT:
                sys.exit(f"that is over {format_size(LIMIT)}")


if __name__ == "__main__":
    main()
