"""The scope rules that a job can name."""

BUILT_IN = {
    name: f"toecrawl.engine.scope.rules.{path}"
    for name, path in {
        "accept_all": "hops:AcceptAll",
        "reject_all": "hops:RejectAll",
        "surts": "places:Surts",
        "hosts": "places:Hosts",
        "domains": "places:Domains",
        "regex": "patterns:Regex",
        "hop_path": "patterns:HopPath",
        "max_hops": "hops:MaxHops",
        "embeds": "hops:Embeds",
        "transclusion": "hops:Transclusion",
        "sitemaps": "hops:Sitemaps",
        "path_depth": "paths:PathDepth",
        "repeated_segments": "paths:RepeatedSegments",
        "content_type": "responses:ContentType",
        "max_size": "responses:MaxSize",
        "prerequisite": "hops:Prerequisites",
    }.items()
}
