"""The utility pages of common software that the general signs would miss. docs/wikis.md lists them for users."""

import re
from typing import NamedTuple

from toecrawl.processors.postprocess.utility.words import Kind


class Listed(NamedTuple):
    software: str
    kind: Kind
    target: str
    """A regular expression that is searched for in a link's decoded path and query."""
    page: str = ""
    """One that the linking page's URL must have too."""
    markup: str = ""
    """A text that the linking page must hold, where other sites use such URLs for content."""


_SPECIAL = r"(?:/|[?&]title=)Special:"
_TRANSLATED = r"(?:/|[?&]title=)(?:Spezial|Spécial|Especial|Speciale|Speciaal|Specjalna|Служебная|特殊|特別|특수):"
_LEADS_TO_PAGES = r"(?:AllPages|SpecialPages|Categories)(?:$|&(?:from|offset)=)|MyLanguage/|FilePath/|Redirect/"
_COMMIT = r"[0-9a-f]{40}"
_IN_A_REPOSITORY = r"^(?:/[^/]+){2,}/"
_GITEA = "assetUrlPrefix"
_CGIT = "id='cgit'"
_NO_FILE = r"^(?!.*/(?:tree|plain)/).*"

LISTED = (
    Listed("MediaWiki", Kind.TOOL, rf"{_SPECIAL}(?!{_LEADS_TO_PAGES})"),
    Listed("MediaWiki", Kind.TOOL, rf"{_TRANSLATED}[^/?&]+(?:/|[?&](?!from=))"),
    Listed("MediaWiki", Kind.HISTORY, r"[?&]title=.*&(?:oldid=|diff=|action=(?:history|info)\b)"),
    Listed("MediaWiki", Kind.COPY, r"[?&]title=.*&(?:redirect=no|mobileaction=|useskin=)"),
    Listed("DokuWiki", Kind.TOOL, r"[?&]do=(?:media|recent|admin|profile|export_\w+)\b", markup="DokuWiki"),
    Listed("MoinMoin", Kind.TOOL, r"\?action=(?!show\b|AttachFile&do=(?:get|view))", markup="/moin_static"),
    Listed("Trac", Kind.HISTORY, r"/wiki\b.*[?&]version=|/timeline\?|/(?:browser|log)\b.*[?&]rev=", markup="trac.css"),
    Listed("Trac", Kind.PRINT, r"/(?:wiki|ticket|query|report|log)\b.*[?&]format=", markup="trac.css"),
    Listed("WordPress", Kind.LOGIN, r"/wp-login\.php|/wp-admin/(?!admin-ajax)"),
    Listed("WordPress", Kind.TOOL, r"/xmlrpc\.php|/wp-trackback\.php"),
    Listed("WordPress", Kind.OEMBED, r"(?:/wp-json|[?&]rest_route=)/(?:$|wp/v2/\w+/\d+$)"),
    Listed("WordPress", Kind.COPY, r"/\d{4}/\d\d/.+/(?:feed|embed|trackback)/$|\?feed=rss2&p=", markup="/wp-"),
    Listed("Blogger", Kind.SHARE, r"/(?:share-post|email-post|post-edit|delete-comment)\.g\?"),
    Listed("Drupal", Kind.REPLY, r"(?:/|\?q=)comment/reply/(?:node/)?\d"),
    Listed("Drupal", Kind.EDIT, r"(?:/|\?q=)node/\d+/(?:edit|delete|revisions)\b"),
    Listed("phpBB", Kind.ACTION, r"/(?:posting|ucp|mcp|report)\.php\?(?:.*&)?(?:mode|i|p)=", markup="phpbb"),
    Listed("phpBB", Kind.TOOL, r"/search\.php\?|/memberlist\.php\?mode=(?:email|contact)", markup="phpbb"),
    Listed("phpBB", Kind.COPY, r"/viewtopic\.php\?(?:.*&)?(?:p=\d|view=(?:next|previous|unread))", r"/viewtopic\.php"),
    Listed("vBulletin", Kind.COPY, r"/show(?:thread|post)\.php\?(?:.*&)?(?:p=\d|goto=|mode=)", r"/showthread\.php"),
    Listed("MyBB", Kind.COPY, r"/showthread\.php\?tid=\d+&(?:pid=|action=(?:last|next|new))", r"/showthread\.php"),
    Listed("SMF", Kind.COPY, r"[?&;]topic=\d+\.(?:msg\d|new|\d+;prev_next=)", r"[?&;]topic=\d"),
    Listed("XenForo", Kind.COPY, r"[/?]threads/[^/]*\d/(?:post-\d+|latest|unread)$|[/?]goto/post\b", r"[/?]threads/"),
    Listed("XenForo", Kind.ACTION, r"[/?]posts/\d+/(?:$|react|bookmark|report|share|quote)", r"[/?]threads/"),
    Listed("Discourse", Kind.COPY, r"/t/[^/]+/\d+/\d+$", r"/t/[^/]+/\d+", "Discourse"),
    Listed("Discuz", Kind.ACTION, r"\.php\?mod=(?:post|logging|register|spacecp|misc)(?:&|$)", markup="Discuz"),
    Listed("Discuz", Kind.COPY, r"\?mod=(?:redirect&|viewthread&.*&(?:authorid|ordertype)=)", r"viewthread|/thread-\d"),
    Listed("Gitea, GitLab, GitHub", Kind.HISTORY, rf"{_IN_A_REPOSITORY}(?:\w+/commit|blob|tree|commits)/{_COMMIT}"),
    Listed("Gitea, GitLab, GitHub", Kind.HISTORY, r"/commits/(?:branch|tag)/[^/]+/.|/-/commits/[^/]+/."),
    Listed("Gitea, GitLab, GitHub", Kind.DIFF, r"/-/(?:blame|compare)/|/blame/(?:branch|tag|commit|main|master)/"),
    Listed("Gitea, GitLab, GitHub", Kind.DIFF, rf"/compare/[^/]+\.\.\.|/commit/{_COMMIT}(?:\.diff|\.patch|\?)"),
    Listed("Gitea", Kind.EDIT, r"/_(?:edit|new|upload|delete|diffpatch)/", markup=_GITEA),
    Listed("Gitea", Kind.COPY, r"/rss/(?:branch|tag)/[^/]+/.|\?display=(?:source|rendered)$", markup=_GITEA),
    Listed("Gitea", Kind.COPY, r"[?&](?:labels|assignee|milestone|project|poster)=[^&]", r"/issues|/pulls", _GITEA),
    Listed("cgit", Kind.DIFF, rf"{_NO_FILE}/(?:(?:diff|rawdiff|patch|blame|stats)/|commit/[^?])", markup=_CGIT),
    Listed("cgit", Kind.HISTORY, rf"{_NO_FILE}/(?:log|atom)/[^?]|/snapshot/.*{_COMMIT}", markup=_CGIT),
    Listed("cgit", Kind.HISTORY, r"[?&]showmsg=|/(?:tree|plain|log|refs|about)/.*[?&]id=", markup=_CGIT),
    Listed("gitweb", Kind.DIFF, r";a=(?:commitdiff|blobdiff|blame|patch|history|search)", r"\?p=[^;]+;a="),
    Listed("gitweb", Kind.COPY, r";a=(?:rss|atom|commit);(?:.*;)?(?:f|opt)=", r"\?p=[^;]+;a="),
    Listed("gitweb", Kind.HISTORY, rf";a=(?:tree|blob|snapshot|log|shortlog)\w*;.*\bhb?={_COMMIT}",
           r";a=(?!tree|blob)", "gitweb"),
)  # fmt: skip

_TARGETS = [(re.compile(each.target), each) for each in LISTED]
_MAY_BE_LISTED = re.compile(
    r"[?:]|\.php|/(?:wp-|comm|node/|threads/|posts/|t/|blame/|compare/|(?:raw)?diff/|patch/|stats/|log/|blob/|tree/"
    r"|_|rss/|atom/|snapshot/|feed/|embed/|trackback/|goto/)"
)


def listings_of(target: str) -> tuple[Listed, ...]:
    """The entries that a decoded path and query match, whatever page links to it."""
    if not _MAY_BE_LISTED.search(target):
        return ()
    return tuple(each for pattern, each in _TARGETS if pattern.search(target))
