"""What the `rel` of a `<link>` element or a Link header means to a crawler."""

from toecrawl.engine.link import Hop

_LOADED = frozenset({
    "apple-touch-icon", "apple-touch-icon-precomposed", "apple-touch-startup-image", "fluid-icon", "icon", "image_src",
    "import", "manifest", "mask-icon", "modulepreload", "prefetch", "preload", "stylesheet",
})  # fmt: skip
_FOLLOWED = frozenset({
    "alternate", "amphtml", "appendix", "archives", "author", "canonical", "chapter", "contents", "copyright", "feed",
    "first", "glossary", "help", "home", "index", "last", "license", "next", "prerender", "prev", "previous",
    "privacy-policy", "search", "section", "sitemap", "start", "subsection", "terms-of-service", "toc", "top", "up",
})  # fmt: skip


def hop_for_relation(rel: str) -> Hop | None:
    """A relation's hop. None unless it is known to name a document: the others name hosts, APIs and vocabularies."""
    relations = rel.lower().split()
    if not _LOADED.isdisjoint(relations):
        return Hop.EMBED
    return None if _FOLLOWED.isdisjoint(relations) else Hop.LINK
