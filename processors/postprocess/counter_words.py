"""The words that mark a nearby number as a counter of visits, as in "1,204 views".

Three features ignore such numbers, and each stores digests of the text that is left. Giving a feature another word
changes its digests, so that an existing crawl would report changes that did not happen.
"""

from enum import Flag, auto


class Feature(Flag):
    CHANGES = auto()
    RECRAWL = auto()
    TRAPS = auto()


# Who uses them, patterns that match only as whole words, and patterns that match anywhere.
_WORDS = (
    (Feature.CHANGES | Feature.RECRAWL | Feature.TRAPS, "views hits", "浏览 瀏覽 点击 點擊"),
    (Feature.CHANGES | Feature.RECRAWL, "view reads", "阅读 閱讀 查看 人气"),
    (
        Feature.CHANGES | Feature.TRAPS,
        r"page\x20?views viewed visit(?:ors?|s|ed)? online guests?",
        "访问 訪問 访客 在线",
    ),
    (Feature.CHANGES, r"page\x20?view", ""),
    (Feature.RECRAWL, "", "aufrufe"),
    (
        Feature.TRAPS,
        r"page\x20?viewed hit besucher aufrufe visit(?:as|es|eurs?)",
        "訪客 在線 アクセス посе[тщ] просмотр",
    ),
    (Feature.TRAPS, "counter requests? served queries uptime generated rendered processed", "耗时"),
)


def counter_pattern(feature: Feature) -> str:
    """A regular expression, in lower case and as one group, for any of the feature's counter words."""
    rows = [row for row in _WORDS if feature in row[0]]
    whole = "|".join(word for _, words, _ in rows for word in words.split())
    anywhere = "|".join(word for _, _, words in rows for word in words.split())
    return rf"(?:\b(?:{whole})\b|{anywhere})"
