"""The main text of public, labelled pages: F1 over runs of four words, a Chinese character being a word."""

import gzip
import json
import re
from collections import Counter
from datetime import UTC, datetime
from statistics import fmean, harmonic_mean

import pytest

from support.data import shared_data
from toecrawl.engine.web.dom import parse_page
from toecrawl.processors.extract.article import find_article


def runs(text):
    words = re.findall(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+", text)
    return Counter(zip(words, words[1:], words[2:], words[3:], strict=False))


@pytest.mark.parametrize(("name", "least"), [("articles-zyte", 0.965), ("articles-zh-magic", 0.95)])
def test_main_text(name, least):
    folder, precisions, recalls = shared_data(name), [], []
    for page, label in json.loads((folder / "gold.json").read_bytes()).items():
        dom = parse_page(gzip.decompress((folder / f"html/{page}.html.gz").read_bytes()), "")[0]
        found = runs(find_article(dom, "", datetime.now(UTC)).text)
        wanted = runs(label.get("articleBody") or label["content"])
        shared = (found & wanted).total()
        precisions += [shared / found.total()] if found else []
        recalls.append(shared / wanted.total())
    assert harmonic_mean([fmean(precisions), fmean(recalls)]) >= least
