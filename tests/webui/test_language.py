"""The console and the alerts in Chinese."""

import re
from urllib.parse import urlencode

import pytest

from support.alerting import alerts_of
from support.console import Console
from support.site import text
from toecrawl.webui.language import accepted_language

CHINESE = {"Accept-Language": "zh-CN,zh;q=0.9,en;q=0.8"}


@pytest.fixture
def console(tmp_path):
    with Console(tmp_path) as console:
        yield console


@pytest.mark.parametrize(
    ("header", "code"),
    [
        *[(header, "zh-CN") for header in ("zh", "ZH-Hant-TW", "fr, zh-CN;q=0.5", "en;q=0.3, zh ; q=0.7", "zh,en")],
        *[(header, "en") for header in ("", "*", "de", "en-US,zh;q=0.9", "zh;q=0", "zh;q=nan", "zhx", "en,zh")],
    ],
)
def test_the_browsers_best_liked_language_is_taken(header, code):
    assert accepted_language(header).code == code


def test_the_switch_works_before_the_login_and_outweighs_the_browser(console):
    login = console.get("/secrets", token=None, headers=CHINESE).text
    assert '<html lang="zh-CN">' in login and "访问令牌" in login
    switched = console.get(re.search(r'href="(/language[^"]*)"', login)[1].replace("&amp;", "&"), token=None)
    assert switched.headers["Location"] == "/secrets" and "Max-Age" in switched.headers["Set-Cookie"]
    page = console.get("/secrets", headers=CHINESE | {"Cookie": switched.headers["Set-Cookie"].partition(";")[0]}).text
    assert '<html lang="en">' in page and "No secret is kept yet." in page
    odd = console.get("/language?to=xx&next=//example.org/", token=None)
    assert odd.headers["Location"] == "/" and "Set-Cookie" not in odd.headers


def test_a_lower_layers_words_are_translated_on_pages_but_not_in_the_api(console, serve):
    site = serve({"/": '<a href="/a">a</a><a href="/b">b</a>', "/a": "a", "/b": "b"})
    console.create("j", site.url(), limits={"max_documents": 1}, toe_threads=1)
    console.act("j", "start")
    console.wait("j", "finished")
    assert re.search("已达到 limits.max_documents，仍有 . 个 URL 待抓取", console.get("/jobs/j", headers=CHINESE).text)
    assert console.get("/api/jobs/j", headers=CHINESE).json["reason"] == "reached limits.max_documents"
    assert "没有名为" in console.get("/jobs/none", headers=CHINESE).text
    assert "there is no job" in console.get("/api/jobs/none", headers=CHINESE).text
    typed = console.get("/jobs/j/queued?" + urlencode({"queue": "<b>%(x)s\u202e"}), headers=CHINESE).text
    assert "队列 <code>&lt;b&gt;%(x)s\\u202e</code>" in typed


def test_a_watch_made_in_chinese_sends_chinese_alerts_with_the_same_ids(console, serve):
    site, chinese, english = serve({"/": "<p>Acme</p>"}), serve({"*": text("ok")}), serve({"*": text("ok")})
    form = {"use": "watch", "seeds": site.url(), "keywords.terms": "Acme", "name": "made", "then": "rest"}
    headers = CHINESE | {"Content-Type": "application/x-www-form-urlencoded"}
    assert console.request("POST", "/new", urlencode(form), headers).status == 303
    assert console.manager.order("made").alerts[0].language == "zh-CN"

    hooks = [{"use": "webhook", "url": chinese.url(), "language": "zh-CN"}, {"use": "webhook", "url": english.url()}]
    console.create("w", site.url(), alerts=[*hooks, {"use": "feed", "language": "zh-CN"}])
    console.act("w", "start")
    console.wait("w", "finished")
    [ours], [theirs] = alerts_of(chinese.requests), alerts_of(english.requests)
    assert (ours["title"], theirs["title"]) == ("基线已建立", "Baseline taken")
    assert ours["text"].startswith("已读取 1 个页面。") and not re.search("[A-Za-z]", ours["text"])
    assert ours | {"title": "", "text": ""} == theirs | {"title": "", "text": ""}
    page = console.get("/jobs/w/alerts").text
    assert "Baseline taken" in page and "基线已建立" in console.get(re.search(r'href="(/feeds/[^"]*)"', page)[1]).text
