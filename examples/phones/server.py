"""Serves a made-up phone shop on this machine only: python3 examples/phones/server.py [PORT]"""

import argparse
import contextlib
import struct
import threading
import zlib
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import product
from typing import Any

BRANDS = ["Quillon", "Marrowby", "Tessaline", "青岚"]
MODELS = ["Lite", "One", "Plus", "Pro", "Max", "Fold"]
VIEWS = ["front", "back", "side", "box"]
PER_PAGE = 10
HTML = "text/html; charset=utf-8"


def make_phone(number: int, brand: str, model: str) -> dict[str, Any]:
    specs = {
        "Screen": f"{5.8 + number % 7 * 0.15:.2f} in",
        "Memory": f"{4 + number % 4 * 4} GB",
        "Storage": f"{64 << number % 5} GB",
        "Battery": f"{3800 + number * 70} mAh",
        "Weight": f"{158 + number * 3} g",
    }
    if model in ("Pro", "Max"):
        specs["Wireless charging"] = f"{15 + number % 3 * 10} W"
    return {
        "path": f"/mobile/{1000 + number}.html",
        "name": f"{brand} {model}",
        "brand": brand,
        "price": 899 + number * 250,
        "specs": specs,
        "photos": [f"/media/{1000 + number}-{view}.png" for view in VIEWS[: 2 + number % 3]],
    }


PHONES = [make_phone(number, *names) for number, names in enumerate(product(BRANDS, MODELS))]


def picture(name: str) -> bytes:
    """A PNG of a phone's outline, in a colour of its own."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    paper, case, screen = b"\xf4\xf4\xf4", b"\x22\x22\x22", zlib.crc32(name.encode()).to_bytes(4)[:3]
    edge, middle = paper * 26 + case * 44 + paper * 26, paper * 26 + case * 3 + screen * 38 + case * 3 + paper * 26
    rows = [paper * 96] * 6 + [edge] * 5 + [middle] * 72 + [edge] * 7 + [paper * 96] * 6
    header, pixels = struct.pack(">IIBBBBB", 96, 96, 8, 2, 0, 0, 0), b"".join(b"\0" + row for row in rows)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(pixels)) + chunk(b"IEND", b"")


def page(title: str, content: str) -> tuple[str, bytes]:
    menu = '<a href="/mobile/">Phones</a> <a href="/laptops/">Laptops</a> <a href="/mobile/prices.xls">Price list</a>'
    head = f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title} - The phone shop</title>'
    return HTML, f"{head}<nav>{menu}</nav><main><h1>{title}</h1>{content}</main></html>".encode()


def phone_page(phone: dict[str, Any]) -> tuple[str, bytes]:
    first, *others = phone["photos"]
    lazy = "".join(f'<img src="/media/loading.png" data-src="{photo}" alt="">' for photo in others)
    rows = "".join(f"<tr><th>{name}</th><td>{value}</td></tr>" for name, value in phone["specs"].items())
    return page(
        phone["name"],
        f'<div class="gallery"><img src="{first}" alt="">{lazy}</div><p class="price">¥{phone["price"]:,}.00</p>'
        f'<p>Brand: {phone["brand"]}</p><table class="specs">{rows}</table>'
        f'<p><a href="{phone["path"].replace(".html", ".pdf")}">Manual</a> <a href="driver.zip">USB driver</a></p>',
    )


def list_page(number: int) -> tuple[str, bytes]:
    entries = "".join(
        f'<li><a href="{phone["path"]}"><img src="{phone["photos"][0]}" alt="">{phone["name"]}</a>'
        f' <span class="price">¥{phone["price"]:,}.00</span></li>'
        for phone in PHONES[(number - 1) * PER_PAGE : number * PER_PAGE]
    )
    more = f'<a href="?page={number + 1}">Next</a>' if number * PER_PAGE < len(PHONES) else ""
    return page("Phones", f'<ul class="phones">{entries}</ul>{more}')


def make_site() -> dict[str, tuple[str, bytes]]:
    site = {"/": page("Welcome", ""), "/laptops/": page("Laptops", "<p>None today.</p>"), "/mobile/": list_page(1)}
    site |= {f"/mobile/?page={number}": list_page(number) for number in range(2, len(PHONES) // PER_PAGE + 2)}
    site |= {phone["path"]: phone_page(phone) for phone in PHONES}
    photos = ["/media/loading.png", *(photo for phone in PHONES for photo in phone["photos"])]
    site |= {photo: ("image/png", picture(photo)) for photo in photos}
    downloads = [
        "/mobile/prices.xls",
        "/mobile/driver.zip",
        *(each["path"].replace(".html", ".pdf") for each in PHONES),
    ]
    return site | dict.fromkeys(downloads, ("application/octet-stream", b"A large download would be here.\n"))


SITE = make_site()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        kind, body = SITE.get(self.path) or page("Not found", "")
        self.send_response(200 if self.path in SITE else 404)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextlib.contextmanager
def serving(port: int = 0) -> Iterator[str]:
    """Gives the shop's URL. Port 0 is any free one."""
    with Server(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("port", nargs="?", type=int, default=8001)
    port = parser.parse_args().port
    try:
        with contextlib.suppress(KeyboardInterrupt), serving(port) as url:
            print(f"Serving {url}mobile/ until Ctrl-C", flush=True)
            threading.Event().wait()
    except (OSError, OverflowError) as error:
        parser.error(f"cannot serve on port {port}: {error}")
