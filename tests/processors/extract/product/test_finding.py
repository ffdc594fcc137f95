import html
import json
from datetime import UTC, datetime

import msgspec
import pytest

from support import shops
from toecrawl.processors.extract.fields.page import TemplatePage
from toecrawl.processors.extract.product.finding import find_product

SITE = "https://shop.example"
NAME = "Heron Kettle"
BUY = "<button>Add to cart</button>"
CARDS = "".join(
    f'<li><a href="/p/{n}"><img src="/{n}.jpg">{shops.name(n)}</a><span class="price">${n}9.00</span>{BUY}</li>'
    for n in range(1, 5)
)


def read(markup, path="/p/kettle"):
    finding = find_product(TemplatePage(markup, SITE + path, "utf-8", datetime.now(UTC)))
    return finding and msgspec.to_builtins(finding.product)


def page(body, head="", name=NAME):
    return f"<html><head><title>{name} | Reedmart</title>{head}</head><body><main><h1>{name}</h1>{body}</main>"


def linked(kind="Product", **keys):
    return f'<script type="application/ld+json">{json.dumps({"@type": kind, "name": NAME, **keys})}</script>'


def offer(price, availability="InStock", **keys):
    return {"price": price, "priceCurrency": "USD", "availability": f"https://schema.org/{availability}", **keys}


def usd(amount):
    return {"amount": amount, "currency": "USD"}


def has(record, **expected):
    assert {name: record[name] for name in expected} == expected


def test_a_page_that_declares_nothing():
    assert read(shops.classic(1)) == {
        "name": shops.name(1),
        "price": {"amount": 1236, "currency": "$"},
        "former_price": {"amount": 1436, "currency": "$"},
        "sku": "0017",
        "gtin": None,
        "brand": "Marrowby",
        "availability": "InStock",
        "images": [SITE + each for each in shops.photos(1)],
        "description": f"The {shops.name(1)} is made to last. It weighs 301 grams.",
        "specs": shops.specs(1),
        "variants": [],
    }


@pytest.mark.parametrize(("make", "currency"), [(shops.tables, "¥"), (shops.portal, "CNY")])
def test_chinese_pages(make, currency):
    price = {"amount": shops.price(1), "currency": currency}
    images = [SITE + each for each in shops.photos(1)]
    has(read(make(1)), name=shops.chinese(1), price=price, specs=shops.chinese_specs(1), images=images)


@pytest.mark.parametrize(
    ("body", "former"),
    [
        ("<p>UVP 1.499,00 €</p><p>1.299,00 €</p><p>Art.-Nr.: K-77</p><p>Ausverkauft</p>", 1499),
        ("<p>1 299€00</p><p>dont 2,50 € d'éco-participation</p><p>Réf. K-77</p><p>Rupture de stock</p>", None),
        ("<p>Antes 1.499 €</p><p>Ahora 1.299 €</p><p>Referencia: K-77</p><p>Agotado</p>", 1499),
        ("<p>Prezzo: € 1.299,00</p><p>Codice prodotto: K-77</p><p>Non disponibile</p>", None),
        ("<p>原價：1499元</p><p>售價：1299元</p><p>商品編號：K-77</p><p>已售完</p>", 1499),
    ],
)
def test_other_languages(body, former):
    record = read(page(body))
    assert (record["price"]["amount"], record["sku"], record["availability"]) == (1299, "K-77", "OutOfStock")
    assert (record["former_price"] or {}).get("amount") == former


@pytest.mark.parametrize(
    "markup",
    [
        linked(sku="K-77", brand={"name": "Quillon"}, gtin13="4006381333931", offers=offer("24.95")),
        f"""<div itemscope itemtype="http://schema.org/Product"><meta itemprop=name content="{NAME}">
        <meta itemprop=sku content=K-77><meta itemprop=gtin13 content=4006381333931>
        <p itemprop=brand itemscope><i itemprop=name>Quillon</i></p><p itemprop=offers itemscope>
        <i itemprop=price>$24<sup>95</sup></i><meta itemprop=priceCurrency content=USD>
        <link itemprop=availability href="http://schema.org/InStock"></p></div>""",
        f"""<div vocab="https://schema.org/" typeof=Product><i property=name>{NAME}</i><i property=sku>K-77</i>
        <i property=gtin13>4006381333931</i><i property=brand>Quillon</i><p property=offers typeof=Offer>
        <i property=price content=24.95></i><i property=priceCurrency content=USD></i>
        <link property=availability href="https://schema.org/InStock"></p></div>""",
        """<meta property=og:type content=product><meta property=product:price:amount content=24.95>
        <meta property=product:price:currency content=USD><meta property=product:retailer_item_id content=K-77>
        <meta property=product:ean content=4006381333931><meta property=product:brand content=Quillon>
        <meta property=product:availability content="in stock">""",
        f"""<script>window.state = {{"other": {{"name": "Otter Lamp", "price": 3}}, "item": {{"name": "{NAME}",
        "price": {{"value": 24.95, "currency": "USD"}}, "sku": "K-77", "ean": "4006381333931", "inStock": true,
        "brand": {{"name": "Quillon"}}}}}};</script>""",
    ],
    ids=["JSON-LD", "microdata", "RDFa", "OpenGraph", "script"],
)
def test_each_way_of_declaring(markup):
    has(read(page(markup)), price=usd(24.95), sku="K-77", gtin="4006381333931", brand="Quillon", availability="InStock")


@pytest.mark.parametrize(
    ("declared", "shown", "price", "former"),
    [
        ("30.00", "<del>$30.00</del> $24.95", 24.95, usd(30)),
        ("19.00", "$24.95", 24.95, None),
        ("0", "$24.95", 24.95, None),
        ("1.299", "$1,299", 1299, None),
        ("24.95", "", 24.95, None),
        ("24.95", "Save $5", 24.95, None),
    ],
)
def test_a_declared_price_is_checked_against_the_page(declared, shown, price, former):
    record = read(page(f"<p class=price>{shown}</p>{BUY}<ul>{CARDS}</ul>", linked(offers=offer(declared))))
    assert (record["price"]["amount"], record["former_price"]) == (price, former)


@pytest.mark.parametrize(
    ("declared", "body", "expected"),
    [
        ("InStock", "<p>Out of stock</p><button disabled>Add to cart</button>", "OutOfStock"),
        ("InStock", f"<p>Sold out</p>{BUY}", "InStock"),
        ("InStock", "<p hidden>Sold out</p><select><option>XL - sold out</select>", "InStock"),
        ("OutOfStock", f"<p>In stock</p>{BUY}", "InStock"),
        ("SoldOut", BUY, "OutOfStock"),
        ("PreOrder", BUY, "PreOrder"),
        ("InStock", "<p>Out of stock</p><p>Select a size</p><button disabled>Add to cart</button>", "InStock"),
        ("InStock", "<p>Out of stock</p><p>In stock</p>", "InStock"),
        ("InStock", '<p v-if="!stock">Out of stock</p><div class=modal><p>Sold out</p></div>', "InStock"),
        ("InStock", "<ul><li>S</li><li>M - sold out</li><li>L</li></ul>", "InStock"),
        ("InStock", "<p>Gift wrap is not available</p><p>Imagen no disponible</p>", "InStock"),
        ("InStock", "<p>Sold out</p><form action=/cart/add><button type=submit>Beli</button></form>", "InStock"),
        (None, f"<p>Availability: Out Of Stock</p>{BUY}", "OutOfStock"),
        (None, f"<p>Availability: Pre-Order</p>{BUY}", "PreOrder"),
        (None, f"<p>库存：预售</p>{BUY}", "PreOrder"),
        (None, f"<p>Available on backorder</p>{BUY}", "BackOrder"),
        (None, '<input type=submit value="Sold Out" disabled>', "OutOfStock"),
        (None, "<p>Out of stock</p><button aria-disabled=true>Add to cart</button>", "OutOfStock"),
        (None, "<p>Out of stock</p><button class=btn--disabled>Add to cart</button>", "OutOfStock"),
        (None, "<p>Out of stock</p><p>Buy now, pay later</p>", "OutOfStock"),
    ],
)
def test_declared_stock_is_checked_against_the_page(declared, body, expected):
    assert read(page(body, linked(offers=offer(5, declared))))["availability"] == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<span>SKU: <span>tea-kettle</span></span> <span>Category: Tea</span>", "tea-kettle"),
        ("<dl><dt>SKU:</dt><dd>KETTLEBLK</dd></dl>", "KETTLEBLK"),
        ("<p>SKU: N/A</p><p>Code: SAVE20 for 20% off</p>", None),
        ("<p>SKU - 12345 24 reviews</p>", "12345"),
        ("<p>Артикул: АБ-1234</p>", "АБ-1234"),
        ("<p>(Cód. 12345)</p>", "12345"),
        ("<p>Model: HK-200</p>", "HK-200"),
        ("<p>Manufacturer SKU: AB-12</p><p>Model: HK-200</p><p>Item #12345</p>", "12345"),
        ("<input type=hidden name=sku value=HK1>", "HK1"),
        ("<i data-sku=HK1></i><i data-sku=HK2></i>", None),
        ("<script>track({sku: 'HK1'})</script>", "HK1"),
        ("<i data-product-id=1111111></i><i data-product-id=7654321></i>", "7654321"),
        (linked(mpn="HK-200"), "HK-200"),
    ],
)
def test_what_is_taken_for_the_sku(body, expected):
    assert read(page(f"<p class=price>$5</p>{body}<p>{BUY}"), "/kettle-7654321")["sku"] == expected


def test_the_shown_code_beats_a_hidden_key_and_a_gtin_must_add_up():
    record = read(page("<p>Product code: 141677</p>", linked(sku="9", gtin="4006381333932", offers=offer(5))))
    has(record, sku="141677", gtin=None)


def test_the_pages_language_says_which_currency_a_yen_sign_is():
    markup = page(f"<p class=price>¥98</p>{BUY}")
    found = [read(markup.replace("<html", f"<html lang={tag}"))["price"]["currency"] for tag in ("zh-CN", "ja", "en")]
    assert found == ["CNY", "JPY", "¥"]


def test_variants():
    sizes = [
        {"name": "S", "sku": "K-S", "offers": offer(5, "OutOfStock")},
        {"name": "L", "sku": "K-L", "offers": offer(7)},
    ]
    record = read(page("", linked("ProductGroup", productGroupID="K", hasVariant=sizes)))
    has(record, sku="K", price=usd(7), availability="InStock")
    found = [(each["name"], each["sku"], each["price"], each["availability"]) for each in record["variants"]]
    assert found == [("S", "K-S", usd(5), "OutOfStock"), ("L", "K-L", usd(7), "InStock")]


def test_the_variants_of_shopify_and_woocommerce():
    sizes = [{"title": "S", "price": 2495, "available": True}, {"title": "L", "price": 2995, "available": False}]
    shopify = f"<script type=application/json>{json.dumps({'title': NAME, 'handle': 'k', 'variants': sizes})}</script>"
    sizes = [{"attributes": {"size": each["title"]}, "display_price": each["price"] / 100} for each in sizes]
    woocommerce = f'<form data-product_variations="{html.escape(json.dumps(sizes))}"></form>'
    for markup in (shopify, woocommerce):
        variants = read(page(f"<p class=price>$24.95</p>{BUY}{markup}"))["variants"]
        assert [(each["name"], each["price"]["amount"]) for each in variants] == [("S", 24.95), ("L", 29.95)]


def test_photos_are_the_largest_that_the_page_names():
    gallery = """<div class=gallery><a href="/a.jpg"><img src="/a-600x600.jpg"></a><img src="/a-100x100.jpg">
    <img src="/s/b.jpg" data-zoom-image="/z/b.jpg"><img src="/c1.jpg" srcset="/c1.jpg 300w, /c2.jpg 900w">
    <img src="/thumbs/d.jpg"><img class=icon src="/zoom.png"><noscript><img src="/a.jpg"></noscript></div>"""
    record = read(page(f"{gallery}<p class=price>$5</p>{BUY}<ul>{CARDS}</ul>"))
    assert record["images"] == [f"{SITE}/a.jpg", f"{SITE}/z/b.jpg", f"{SITE}/c2.jpg"]


def test_a_delivery_table_is_no_specification():
    tables = """<table><tr><td>Standard</td><td>$3.99</td></tr><tr><td>Express</td><td>$9.99</td></tr></table>
    <dl><dt>Power</dt><dd>40 W</dd><dt>Colour</dt><dd>teal</dd></dl>"""
    record = read(page(f"<p class=price>$24.95</p>{BUY}{tables}"))
    has(record, specs={"Power": "40 W", "Colour": "teal"}, price={"amount": 24.95, "currency": "$"})


def test_a_long_cookie_notice_does_not_hide_the_product():
    notice = f'<div id="cookie-consent"><p>{"We and our partners. " * 40_000}</p></div>'
    assert read(page(f"<p class=price>$5</p>{BUY}").replace("<main>", notice))["price"]["amount"] == 5


@pytest.mark.parametrize(
    "markup",
    [
        shops.grid(1),
        shops.board(1),
        page(f"<ul>{CARDS}</ul>", name="Kettles"),
        page(f"<div class=filter><p class=price>$10 - $90</p></div><ul>{CARDS}</ul>", name="Kettles"),
        page(f"<p>Kettles from $19.00</p><ul>{CARDS}</ul>", name="Kettles"),
        page(f"<ul>{CARDS}</ul>", linked(offers={"@type": "AggregateOffer", "lowPrice": 19})),
        page(f"<ul>{CARDS}</ul>", "".join(linked(name=shops.name(n), offers=offer(n)) for n in (1, 2, 3)), "Sale"),
        page(f"<ul>{CARDS}</ul>", linked(name=shops.name(1), offers=offer(19)), "Sale"),
        page(f"<p>{NAME}</p><p class=price>$24.95</p><p>SKU: K-77</p><button>Buy now</button>", name="Your basket"),
        page("<p>It costs $24.95, which is a lot for a kettle that leaks.</p>", linked("Review", itemReviewed={})),
        page("".join(f"<li><a href=/{n}>Tea {n}</a> <b class=price>$1{n}</b>{BUY}" for n in range(4)), name="All"),
        page("<p>Standard: <b class=price>$3.99</b></p>", name="Delivery and returns"),
        "",
    ],
)
def test_a_page_that_is_no_product_gives_nothing(markup):
    assert read(markup) is None


@pytest.mark.parametrize(
    "value", [None, True, -1, 1e999, "", "\ud800", "9" * 5000, [], [[{}]], {"@id": 3}, {"a": None}]
)
def test_declared_data_of_any_shape_is_borne(value):
    keys = ("sku", "brand", "image", "gtin", "hasVariant", "additionalProperty", "description", "variants", "price")
    odd = dict.fromkeys(keys, value)
    script = f"<script>x = {json.dumps({'title': NAME, 'handle': 'k', **odd})}</script>"
    for offers in (value, {"price": value, "priceCurrency": value, "availability": value, "url": value}):
        record = read(page(f"<p class=price>$5</p>{BUY}{script}", linked(**odd, offers=offers)))
        assert msgspec.json.decode(msgspec.json.encode(record))["price"]["amount"] == 5
