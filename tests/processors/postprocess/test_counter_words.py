"""Digests of text without its counters are stored, so each feature must keep exactly the words that it has."""

import re
from itertools import product

import pytest

from toecrawl.processors.postprocess.counter_words import Feature, counter_pattern

RELEASED = {
    Feature.CHANGES: r"\b(?:(?:page[ ]?)?views?|viewed|visit(?:or)?s?|visited|hits|reads|online|guests?)\b"
    r"|浏览|瀏覽|访问|訪問|访客|阅读|閱讀|查看|点击|點擊|人气|在线",
    Feature.RECRAWL: r"\b(?:views?|hits|reads)\b|浏览|瀏覽|查看|点击|點擊|阅读|閱讀|人气|aufrufe",
    Feature.TRAPS: r"\b(?:visit(?:s|ors?|ed)?|(?:page ?)?view(?:s|ed)|hits?|counter|requests?|served|online|guests?"
    r"|queries|uptime|generated|rendered|processed|besucher|aufrufe|visit(?:as|es|eurs?))\b"
    r"|访问|訪問|访客|訪客|浏览|瀏覽|点击|點擊|在线|在線|耗时|アクセス|посе[тщ]|просмотр",
}


@pytest.mark.parametrize("feature", Feature)
def test_each_feature_matches_what_it_matched_in_stored_crawls(feature):
    patterns = " ".join([*RELEASED.values(), *map(counter_pattern, Feature)])
    stems = {*re.findall(r"\w+", patterns), "посет", "посещ"}
    forms = product(["", "x", "page", "page "], stems, ["", "s", "ed", "or", "ors", "as", "es", "eur", "eurs"])
    text = ", ".join(map("".join, forms))
    assert re.sub(counter_pattern(feature), "#", text) == re.sub(RELEASED[feature], "#", text)
