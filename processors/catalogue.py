"""The processors that a job can name, each imported only if it is used."""

BUILT_IN = {
    name: f"toecrawl.processors.{path}"
    for name, path in {
        "preselect": "prefetch.preselect:Preselect",
        "dns": "prefetch.dns:Dns",
        "robots": "prefetch.robots:Robots",
        "http": "fetch.http:Http",
        "header_links": "extract.header_links:HeaderLinks",
        "html_links": "extract.html_links:HtmlLinks",
        "css_links": "extract.css_links:CssLinks",
        "sitemap_links": "extract.sitemap_links:SitemapLinks",
        "script_links": "extract.script_links:ScriptLinks",
        "json_links": "extract.json_links:JsonLinks",
        "pdf_links": "extract.pdf_links:PdfLinks",
        "article": "content.article.processor:ArticleFinder",
        "posts": "content.posts.processor:ForumPosts",
        "fields": "content.fields.processor:Fields",
        "keywords": "keywords.processor:Keywords",
        "warc": "write.warc:Warc",
        "mirror": "write.mirror:Mirror",
        "mongodb": "write.mongodb:MongoDb",
        "link_graph": "focus.link_graph:LinkGraph",
        "traps": "traps.detector:Traps",
        "changes": "changes.processor:Changes",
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
    "sitemap_links",
    "warc",
    "traps",
    "changes",
    "scope_links",
)
