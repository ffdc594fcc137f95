import pytest

from support.crawling import toecrawl, write_job
from toecrawl.processors.extract.posts import Post, Posts
from toecrawl.processors.postprocess.keywords.excerpts import mark_of
from toecrawl.processors.postprocess.keywords.processor import Keywords
from toecrawl.testing import run_processor

PROSE = "<p>The harbour was quiet this morning, and the boats went out with the tide as they always do.</p>" * 3


class GivenPosts(Keywords):
    posts = ()

    async def process(self, curi):
        curi.results[Posts] = Posts(self.posts)
        await super().process(curi)


class Watch:
    """Visits that share their state. Each returns the changes that it reports."""

    def __init__(self, *terms):
        self.terms, self.state = list(terms), {}

    def visit(self, processor, body, url):
        result = run_processor(processor, body, url=url, state=self.state)
        self.state, self.matches = result.state, result.items["matches"]
        return [match["change"] for match in self.matches]

    def post(self, words, quote="", date=None, page=1):
        processor = GivenPosts(terms=self.terms, warning_words=["fraud", "骗"])
        text, quotes = (f"{quote}\n{words}", [(0, len(quote))]) if quote else (words, [])
        processor.posts = [Post("p1", None, "user1", None, date, text, quotes)]
        return self.visit(processor, "<p>", f"https://example.org/t?page={page}")

    def page(self, words, sidebar=""):
        body = f"<title>News</title><article>{PROSE}<p>{words}</p>{PROSE}</article><aside>{sidebar}</aside>"
        return self.visit(Keywords(terms=self.terms), body, "https://example.org/")


def test_a_match_has_its_fields():
    watch = Watch("Acme | 艾克")
    watch.post("艾克騙人", quote="Acme is a fraud", date="2026-03-01")
    (match,) = watch.matches
    assert match.pop("found").endswith("Z")
    assert match == {
        "id": "p1",
        "terms": ["Acme"],
        "url": "https://example.org/t?page=1",
        "author": "user1",
        "date": "2026-03-01",
        "thread_title": None,
        "thread_url": None,
        "board": None,
        "text": "Acme is a fraud\n艾克騙人",
        "snippet": "艾克騙人",
        "highlights": [[0, 2]],
        "attention": ["骗"],
        "change": "new",
        "baseline": False,
        "pass": 1,
    }


def test_a_post_is_reported_again_only_if_its_own_words_change():
    watch = Watch("acme")
    assert watch.post("I agree", quote="Acme is slow") == []
    assert watch.post("I agree about Acme", quote="Acme is slow") == ["new"]
    assert watch.post("I agree about Acme", quote="[removed]", date="2026-03-02", page=2) == []
    assert watch.post("I agree about Acme", page=2) == []
    assert watch.post("I disagree about Acme", page=2) == ["edited"]


def test_a_post_that_two_pages_show_differently_settles():
    watch = Watch("acme")
    passes = [watch.post("Acme is…", page=1) + watch.post("Acme is slow", page=2) for _ in range(2)]
    assert passes == [["new", "edited"], []]


@pytest.mark.parametrize("kind", [Watch.post, Watch.page])
def test_a_term_added_later_gives_a_baseline(kind):
    reported, missed = Watch("acme"), Watch("other")
    words = "Acme opened a shop by the harbour. Zenith closed its own shop on the same day."
    assert (kind(reported, words), kind(missed, words)) == (["new"], [])
    reported.terms.append("zenith")
    missed.terms.append("zenith")
    assert (kind(reported, words), kind(missed, words)) == (["updated"], ["new"])
    assert [(one["terms"], one["baseline"]) for one in reported.matches + missed.matches] == [
        (["acme", "zenith"], True),
        (["zenith"], True),
    ]


def test_a_post_that_an_earlier_release_reported_is_not_reported_again():
    watch = Watch("acme")
    watch.state = {"post:p1": [(1, mark_of("Acme is slow"))]}
    assert watch.post("Acme is slow") == []
    assert watch.post("Acme is slower") == ["edited"]


def test_a_page_is_judged_on_what_matched():
    watch = Watch("acme", r"/QF-\d+/")
    assert watch.page("Nothing of note has happened here today.", sidebar="Acme") == []
    assert watch.page("<b>Ac</b>me sells the QF-1, say 9 readers. It is Monday.") == ["new"]
    assert watch.page("Acme sells the QF-1, say 1,024 readers. It is Tuesday.") == []
    assert watch.page("Acme sells the QF-2, say 1,025 readers. It is Tuesday.") == ["edited"]
    assert watch.page("Acme recalls the QF-2, say 1,025 readers. It is Tuesday.") == ["edited"]


def test_a_slow_regex_is_cut_short_with_a_warning():
    processor = Keywords(terms=["/(a|aa)+$/", "acme"])
    result = run_processor(processor, "acme " + "a" * 80 + "!", headers={"Content-Type": "text/plain"})
    assert [match["terms"] for match in result.items["matches"]] == [["acme"]]
    assert result.warnings == ["/(a|aa)+$/ ran out of time and may have missed a match; simplify it"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [({}, "needs `terms` or `terms_file`"), ({"terms_file": "terms.txt"}, "terms.txt:2: a ( is never closed")],
)
def test_a_bad_job_is_refused_before_the_crawl(tmp_path, settings, message):
    (tmp_path / "terms.txt").write_text("a\n(b OR c\n")
    job = write_job(tmp_path / "job.yaml", "https://example.org/", processors=[{"use": "keywords", **settings}])
    result = toecrawl("check", job)
    assert result.returncode == 2
    assert message in result.stderr


@pytest.mark.parametrize("keywords_first", [True, False])
async def test_with_posts_only_their_own_words_match_in_either_order(serve, crawl, keywords_first):
    said = [
        "I bought it from <b>Ac</b>me last week.",
        "<blockquote>I bought it from Acme</blockquote>Was it cheap?",
        "No.",
    ]
    posts = "".join(
        f'<div class="post" id="p10{n}"><a class="username" href="http://other.test/member?u={n}">user{n}</a>'
        f'<p>2026-03-01 10:0{n}</p><div class="content">{words} That is all I have to say about it.</div></div>'
        for n, words in enumerate(said)
    )
    site = serve(
        {"/": f'<main>{posts}</main><aside><a href="/about">Acme</a></aside>', "/about": f"<p>Acme</p>{PROSE}"}
    )
    processors = [{"use": "keywords", "terms": ["acme"]}, "posts"]
    output = await crawl(site.url("/"), processors=processors if keywords_first else processors[::-1])
    assert [match["author"] for match in output.items("matches")] == ["user0", None]
    assert output.items("matches")[1]["url"] == site.url("/about")
