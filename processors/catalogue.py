"""The processors that a job can name, each imported only if it is used."""

BUILT_IN = {
    name: f"toecrawl.processors.{path}"
    for name, path in {
        "preselect": "prefetch.preselect:Preselect",
        "dns": "prefetch.dns:Dns",
        "robots": "prefetch.robots:Robots",
        "http": "fetch.http:Http",
        "header_links": "extract.links.headers:HeaderLinks",
        "html_links": "extract.links.html:HtmlLinks",
        "css_links": "extract.links.css:CssLinks",
        "module_links": "extract.links.modules:ModuleLinks",
        "playlist_links": "extract.links.playlists:PlaylistLinks",
        "sitemap_links": "extract.links.sitemaps:SitemapLinks",
        "script_links": "extract.links.scripts:ScriptLinks",
        "json_links": "extract.links.scripts:JsonLinks",
        "pdf_links": "extract.links.pdf:PdfLinks",
        "article": "extract.article.processor:ArticleFinder",
        "posts": "extract.posts.processor:ForumPosts",
        "product": "extract.product.processor:ProductFinder",
        "fields": "extract.fields.processor:Fields",
        "keywords": "postprocess.keywords.processor:Keywords",
        "warc": "write.warc:Warc",
        "mirror": "write.mirror:Mirror",
        "mongodb": "write.mongodb:MongoDb",
        "link_graph": "postprocess.focus.link_graph:LinkGraph",
        "traps": "postprocess.traps.detector:Traps",
        "changes": "postprocess.changes.processor:Changes",
        "left_out": "postprocess.left_out.processor:LeftOut",
        "scope_links": "postprocess.scope_links:ScopeLinks",
    }.items()
}

DEFAULT_CHAIN = (
    "preselect",
    "dns",
    "robots",
    "http",
    "header_links",
    "html_links",
    "css_links",
    "module_links",
    "playlist_links",
    "sitemap_links",
    "warc",
    "traps",
    "changes",
    "left_out",
    "scope_links",
)
