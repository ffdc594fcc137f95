"""The words by which URLs name utility pages, in lower case and without `-` and `_`."""

import re
from enum import StrEnum


class Kind(StrEnum):
    EDIT = "an edit form"
    LOGIN = "a login or account page"
    REPLY = "a reply form"
    QUOTE = "a quote form"
    ACTION = "an action"
    CART = "a cart or wish list"
    SHARE = "a page for sharing"
    HISTORY = "a history or an old version"
    DIFF = "a diff"
    TOOL = "a tool"
    PRINT = "a print or export version"
    FEED = "a feed of one page"
    SORT = "another sort order"
    TRACKING = "a copy with tracking parameters"
    OEMBED = "an oEmbed or API copy"
    COPY = "a copy of another page"


NEVER_CONTENT = (Kind.EDIT, Kind.LOGIN, Kind.REPLY, Kind.CART)


def _by_word(words: dict[Kind, str]) -> dict[str, Kind]:
    return {word: kind for kind, its_words in words.items() for word in its_words.split()}


ACTS = _by_word({
    Kind.EDIT: "edit editpost editpage editsection editcomment veedit formedit delete deletepage rename renamepage "
    "revert rollback undo newthread newtopic newpost",
    Kind.LOGIN: "login logon logout logoff signin signout signup register lostpassword lostpw forgotpassword "
    "resetpassword passwordreset sendpassword resendpwd createaccount",
    Kind.REPLY: "reply newreply postreply addreply replyto addcomment multiquote quotepost",
    Kind.ACTION: "subscribe unsubscribe unwatch upvote downvote purge markread markasread reportpost addbookmark",
    Kind.CART: "addtocart addtobasket addtobag addtowishlist addtocompare removefromcart viewcart",
    Kind.SHARE: "sharer sendtofriend tellafriend emailfriend sendthread sendtopic mailto",
    Kind.HISTORY: "revisions recall",
    Kind.DIFF: "diff blame annotate",
    Kind.TOOL: "backlink backlinks whatlinkshere fullsearch",
})  # fmt: skip
"""As the value of `action=`, these leave no doubt."""

VIEWS = _by_word({
    Kind.QUOTE: "quote",
    Kind.CART: "cart basket checkout wishlist",
    Kind.SHARE: "share",
    Kind.HISTORY: "history revision",
    Kind.PRINT: "print printable printpage printview printthread printtopic printpdf printmail printerfriendly raw "
    "viewsource exportraw exportpdf exportxhtml",
})  # fmt: skip
"""These may name content too, as `?action=history` does on a club's site."""

HINTS = _by_word({
    Kind.ACTION: "watch vote like flag report bookmark",
    Kind.SHARE: "email",
    Kind.HISTORY: "versions info",
    Kind.DIFF: "compare",
    Kind.TOOL: "search",
    Kind.PRINT: "source export",
    Kind.FEED: "feed rss rss2 atom",
})  # fmt: skip
"""These name content as often as not."""

WORDS = ACTS | VIEWS | HINTS
ACTION_PARAMETERS = frozenset({"action", "act", "do", "op", "cmd", "command", "task", "func", "mode", "veaction"})
MANUALS_PARAMETERS = frozenset({"cmd", "command", "func"})
"""With nothing to act on, these may name a manual's page, as in `/help?cmd=diff`."""
VIEW_PARAMETERS = frozenset({"view", "format", "output", "layout", "display", "tmpl", "template"})
"""These name a subject as often as a manner, so their words always need a second sign."""

ACTING_PARAMETERS = _by_word({
    Kind.REPLY: "replytocom replytocomment",
    Kind.CART: "addtocart addtobasket addtowishlist addtocompare removeitem",
})  # fmt: skip
HINTING_PARAMETERS = _by_word({
    Kind.EDIT: "edit",
    Kind.REPLY: "reply replyto",
    Kind.QUOTE: "quote",
    Kind.ACTION: "like likecomment vote",
    Kind.SHARE: "share",
    Kind.HISTORY: "oldid rev revision version",
    Kind.DIFF: "diff",
    Kind.SORT: "order ordering ord sort sorttype",
})  # fmt: skip
NETWORKS = frozenset({
    "email", "facebook", "linkedin", "mastodon", "pinterest", "pocket", "reddit", "telegram", "tumblr", "twitter",
    "whatsapp", "x",
})  # fmt: skip
RETURN_PARAMETERS = frozenset({
    "next", "redirect", "redirectto", "redirecturl", "redirecturi", "return", "returnto", "returnurl", "destination",
    "continue", "camefrom", "back", "referer",
})  # fmt: skip
ACCOUNT_FOLDERS = frozenset({"user", "users", "account", "accounts", "myaccount", "member", "members", "customer"})

LANGUAGE = re.compile(r"\w{0,20}lang\w*|locale|hl")
SESSION = re.compile(r"s|sid|\w{0,20}sess(?:ion)?(?:id)?")
JOINED = re.compile(r"(?:[a-z]|wiki|page|file|ticket|commit|post|user|show|view)(history|diff|edit|login)")
"""A word with its subject before it, as in `/wikiedit?name=Tea`."""

_ORDERS = (
    r"(?:[-+]?(?:(?:a|de)sc(?:ending)?|id|date|time|name|title|author|owner|status|priority|price|size|newest|oldest"
    r"|latest|recent|created|updated|modified|popular|popularity|rating|votes|views|relevance)|\w+[-_.:+](?:a|de)sc)"
)
_VARIANTS = {
    Kind.TRACKING: r"(?:utm_\w+|(?:pk|mtm|piwik)_(?:campaign|source|medium|kwd|keyword|content)|[gw]braid|igshid"
    r"|(?:fb|g|d|y|tt|tw)clid|msclkid|srsltid|mc_[ce]id|_ga|_gl|_hsenc|_hsmi|mkt_tok|ref_src|spm|wt[._]mc(?:_id)?)=.*",
    # Where `sort` is a number or a name in another script, it often means a category.
    Kind.SORT: r"(?!sort(?:[-_]?type)?=[\d%])"
    r"(?:\w*sort[-_]?(?:by|dir|direction|order|field|key|type)|order[-_]?(?:by|dir|way)|sort|sorting"
    rf"|product_list_(?:order|dir))=.*|(?:order|ordering)={_ORDERS}|(?:dir|direction)=(?:asc|desc)(?:ending)?"
    r"|(?:asc|desc)(?:=[01])?|(?-i:C=[NMSD]|O=[AD])",
    Kind.PRINT: r"(?:print|printable|printview|printer[-_]?friendly)(?:=(?:1|y|yes|true|on|print|pdf|page)?)?",
    Kind.COPY: r"(?:highlight|hilit|showcomment)=.*|(?:action|do)=",
}
VARIANTS = {kind: re.compile(field, re.IGNORECASE) for kind, field in _VARIANTS.items()}
"""Whole fields of a query that change how a page is shown or counted, and not which page it is."""


def as_word(text: str) -> str:
    return text.lower().replace("-", "").replace("_", "")
