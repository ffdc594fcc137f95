from support.site import links, reply, text


async def test_a_site_is_archived_with_its_embeds(serve, crawl):
    other = serve({"/logo.png": reply(b"png", "image/png"), "/": "never asked"}, address="127.0.0.2")
    site = serve(
        {
            "/robots.txt": text("User-agent: *\nDisallow: /private"),
            "/": links("/a", "/private", other.url("/")),
            "/a": f'<link rel=stylesheet href="s.css"><img src="{other.url("/logo.png")}">',
            "/s.css": reply("p { background: url(bg.gif) }", "text/css"),
            "/bg.gif": reply(b"gif", "image/gif"),
        }
    )
    output = await crawl(site.url())
    assert site.pages == ["/", "/a", "/s.css", "/bg.gif"]
    assert other.pages == ["/logo.png"]
    assert output.status(site.url("/private")) == -9998
    assert output.record(site.url("/bg.gif")).block.endswith(b"\r\n\r\ngif")
    assert output.controller.statistics.rejected == {"prefixes": 1}
