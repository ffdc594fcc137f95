"""A small forum in GBK, served on this machine only. Replies last until it is stopped."""

import argparse
import contextlib
import html
import json
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlencode
from urllib.request import ProxyHandler, build_opener

POSTS_A_PAGE = 3
MAX_REPLY_BYTES = 10_000


@dataclass
class Post:
    number: int
    date: datetime
    body: str

    def __str__(self) -> str:
        return (
            f'<div class="post" id="post_{1000 + self.number}">'
            f'<a class="username" href="/user-{self.number}.html">网友{self.number}</a> '
            f'<em>发表于 {self.date:%Y-%m-%d %H:%M}</em><div class="content">{self.body}</div></div><hr>'
        )


class Forum(ThreadingHTTPServer):
    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        threads = json.loads(Path(__file__).with_name("threads.json").read_bytes())
        self.titles = dict(enumerate(threads, 1))
        self.posts: dict[int, list[Post]] = {thread: [] for thread in self.titles}
        self.count = self.visits = 0
        for thread, title in self.titles.items():
            for body in threads[title]:
                self.add(thread, body, datetime(2026, 3, 1, 9) + timedelta(minutes=47 * self.count))

    def add(self, thread: int, body: str, date: datetime) -> None:
        self.count += 1
        self.posts[thread].append(Post(self.count, date, body))

    def last_page(self, thread: int) -> int:
        return -(-len(self.posts[thread]) // POSTS_A_PAGE)

    def index(self) -> str:
        rows = "".join(
            f'<tr><td><a href="/thread-{thread}-1.html">{self.titles[thread]}</a></td><td>{len(posts) - 1} 回复</td>'
            f"<td>{100 * thread + self.visits} 查看</td><td>{posts[-1].date:%Y-%m-%d %H:%M}</td></tr>"
            for thread, posts in sorted(self.posts.items(), key=lambda each: -each[1][-1].number)
        )
        return self.page("数码论坛", f"<table>{rows}</table>")

    def thread(self, thread: int, page: int) -> str:
        posts = "".join(map(str, self.posts[thread][(page - 1) * POSTS_A_PAGE : page * POSTS_A_PAGE]))
        others = (n for n in range(1, self.last_page(thread) + 1) if n != page)
        pages = " ".join(f'<a href="/thread-{thread}-{n}.html">{n}</a>' for n in others)
        form = f'<form method="post" action="/reply-{thread}"><input name="text"><button>回复</button></form>'
        return self.page(self.titles[thread], f'<main>{posts}</main><div class="pages">{pages}</div>{form}')

    def page(self, title: str, body: str) -> str:
        self.visits += 1
        return (
            f'<!doctype html><html lang="zh"><title>{title}</title><nav><a href="/">首页</a></nav>'
            f"<h1>{title}</h1>{body}<aside>广告：青峰科技招聘工程师。本站已被访问 {self.visits} 次。</aside></html>"
        )


class Handler(BaseHTTPRequestHandler):
    server: Forum

    def do_GET(self) -> None:
        forum, asked = self.server, re.fullmatch(r"/thread-(\d)-([1-9]\d{0,3})\.html", self.path)
        if self.path == "/robots.txt":
            self.answer("User-agent: *\nDisallow: /user-\nDisallow: /reply-\n", "text/plain")
        elif self.path == "/":
            self.answer(forum.index())
        elif asked and int(asked[1]) in forum.posts and int(asked[2]) <= forum.last_page(int(asked[1])):
            self.answer(forum.thread(int(asked[1]), int(asked[2])))
        else:
            self.send_error(404)

    def do_POST(self) -> None:
        asked, length = re.fullmatch(r"/reply-(\d)", self.path), self.headers.get("Content-Length", "")
        if not (asked and int(asked[1]) in self.server.posts):
            return self.send_error(404, "No such thread")
        if not length.isdecimal() or int(length) > MAX_REPLY_BYTES:
            return self.send_error(413, "The reply is too long")
        form = parse_qs(self.rfile.read(int(length)).decode("latin-1"), encoding="gbk")
        if "text" not in form:
            return self.send_error(400, "The reply is empty")
        thread = int(asked[1])
        self.server.add(thread, html.escape(html.unescape(form["text"][0])), datetime.now())
        self.send_response(303)
        self.send_header("Location", f"/thread-{thread}-{self.server.last_page(thread)}.html")
        return self.end_headers()

    def answer(self, text: str, kind: str = "text/html") -> None:
        body = text.encode("gbk", "xmlcharrefreplace")
        self.send_response(200)
        self.send_header("Content-Type", f"{kind}; charset=gbk")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def reply(port: int, thread: int, text: str) -> str:
    form = urlencode({"text": text}, encoding="gbk", errors="xmlcharrefreplace").encode()
    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/reply-{thread}", form, 10) as response:
        return str(response.url)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8441)
    parser.add_argument("--reply", metavar="TEXT", help="add a reply to the forum that is running")
    parser.add_argument("--thread", type=int, default=2, help="the thread that gets the reply")
    options = parser.parse_args()
    try:
        if options.reply is not None:
            print(reply(options.port, options.thread, options.reply))
        else:
            with Forum(options.port) as forum, contextlib.suppress(KeyboardInterrupt):
                print(f"http://127.0.0.1:{forum.server_port}/", flush=True)
                forum.serve_forever()
    except (OSError, OverflowError) as error:
        parser.exit(1, f"port {options.port}: {error}\n")


if __name__ == "__main__":
    main()
