import random

import pytest

from toecrawl.engine.web.urls import split_url
from toecrawl.processors.postprocess.utility.signs import Strength, sign_of
from toecrawl.processors.postprocess.utility.software import LISTED, listings_of

SITE = "http://site.test"


@pytest.mark.parametrize(
    ("target", "strength", "plain"),
    [
        ("/doku.php?id=tea&do=edit", Strength.SURE, "/doku.php?id=tea"),
        ("/doku.php?id=tea&rev=17&do=diff", Strength.SURE, "/doku.php?id=tea"),
        ("/?title=Tea&diff=9&oldid=8", Strength.SURE, "/?title=Tea"),
        ("/shop/?add-to-cart=7", Strength.SURE, "/shop/"),
        ("/login?next=/a", Strength.SURE, "/?next=/a"),
        ("/index.php?action=printpage;topic=5.0", Strength.LIKELY, "/index.php?topic=5.0"),
        ("/pub/?C=M;O=A", Strength.VARIANT, "/pub/"),
        ("/list?page=2&order=price&utm_source=x", Strength.VARIANT, "/list?page=2"),
        ("/tea/edit", Strength.WEAK, "/tea"),
        ("/w/Tools:Backlinks/Tea", Strength.WEAK, "/w/Tea"),
        ("/print", Strength.WEAK, "/"),
        ("/?action=watch&id=7", Strength.WEAK, "/?id=7"),
        ("/beetles?order=Coleoptera", Strength.WEAK, "/beetles"),
    ],
)
def test_a_sign_has_a_strength_and_a_plain_url(target, strength, plain):
    sign = sign_of(SITE + target)
    assert (sign.strength, sign.plain) == (strength, SITE + plain)


@pytest.mark.parametrize(
    "target", ["/?title=Print", "/?action=view&id=7", "/?page=history", "/?dir=photos", "/edit/plan.pdf", "/editorial"]
)
def test_content_has_no_sign(target):
    assert sign_of(SITE + target) is None


def test_lists_spare_what_leads_to_content():
    assert listings_of("/wiki/Special:WhatLinksHere/Tea")
    assert listings_of("/repo/log/src/main.c")
    for target in ("/wiki/Special:AllPages", "/wiki/Special:MyLanguage/Tea", "/repo/tree/src/log/print.c"):
        assert not listings_of(target)


def test_every_listed_program_is_documented(pytestconfig):
    page = (pytestconfig.rootpath / "docs/wikis.md").read_text(encoding="utf-8")
    assert {each.software for each in LISTED if each.software not in page} == set()


def test_the_plain_form_of_any_url_is_a_url():
    chance, parts = random.Random(1), ["/", "?", "&", ";", "=", "edit", "print", ".php", ".rss", "do", "sort", "%", "-"]
    signs = [sign_of(f"{SITE}/{''.join(chance.choices(parts, k=6))}") for _ in range(3000)]
    assert {split_url(sign.plain)[0] for sign in signs if sign} == {SITE}
