import json

from support import shops
from support.crawling import toecrawl
from support.site import links, reply


async def test_a_crawl_gives_each_product_once_and_fetches_its_photos(serve, crawl):
    cdn = serve({"*": lambda asked: reply(asked.target, "image/jpeg")}, host="cdn.test")
    page = f'<h1>Kettle</h1><p class=gallery><a href="{cdn.url("/big.jpg")}"><img src="{cdn.url("/s.jpg")}"></a></p>'
    page += "<p class=price>$5</p><button>Add to cart</button>"
    site = serve({"/": links("/a/kettle", "/b/kettle"), "/a/kettle": page, "/b/kettle": page})
    output = await crawl(site.url(), processors=[{"use": "product", "fetch_images": True}, "mirror"])
    first, second = sorted(output.items("products"), key=lambda item: bool(item["duplicate"]))
    assert (first["duplicate_of"], second["duplicate_of"]) == (None, first["url"])
    assert (first["images"], first["canonical"]) == ([cdn.url("/big.jpg")], first["url"])
    assert (output.folder / first["images_file"][0]).read_bytes() == b"/big.jpg"


def test_extract_prints_a_line_for_every_page(tmp_path):
    (tmp_path / "a.html").write_bytes(shops.tables(1).encode("gbk"))
    (tmp_path / "b.html").write_bytes(shops.grid(1).encode())
    product, nothing = map(json.loads, toecrawl("extract", "--as", "product", tmp_path).stdout.splitlines())
    assert (product["name"], product["sku"], product["images"]) == (shops.chinese(1), "A109", shops.photos(1))
    assert (nothing["name"], nothing["price"], nothing.keys()) == (None, None, product.keys())
