from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toecrawl.processors.extract.fields.page import TemplatePage
from toecrawl.processors.extract.fields.reading import read_field
from toecrawl.processors.extract.fields.template import Source


def amount(html, **keys):
    page = TemplatePage(f"<body>{html}", "https://shop.example/", "utf-8", datetime.now(UTC))
    price = read_field([Source(**(keys or {"css": ".price"}), type="price")], page, page.dom)
    return price and price["amount"]


@pytest.mark.parametrize(
    "markup",
    [
        "$24<sup>95</sup>",
        "$24<sup>.95</sup>",
        "$24.<sup>95</sup>",
        "$24⁹⁵",
        "$24<sup>95¢</sup>",
        "$24 <small>95</small>",
        '$24 <span style="vertical-align: super">95</span>',
        "$24<span class=hidden>.</span><sup>95</sup>",
        "<div>$</div><div>24</div><div>95</div>",
        "<sup>$</sup>24<sup>95</sup>",
        '<span>$24</span><span class="cents">95</span>',
        '<span>$24</span> <span class="price-decimals">95</span>',
        "<span>$</span><span>24</span><span>95</span>",
        "<b>$24</b><small>95</small>",
        '<div>$</div><div class="whole">24</div><div class="fraction">95</div>',
        '<span class="fraction">24</span><span class="cents">95</span> €',
        "24€<sup>95</sup>",
        "24<sup>€95</sup>",
        "24<sup>95 €</sup>",
        "24€95",
        "24<span>,</span><sup>95</sup> zł",
        "<i>¥</i><i>2</i><i>4</i><i>.95</i>",
        "$24.95<sup>1</sup>",
        "<span>$24.95</span><span>20% off</span>",
        '<span class="sr-only">$24.95</span><span aria-hidden="true">$24<sup>95</sup></span>',
    ],
)
def test_cents_that_are_set_apart(markup):
    assert amount(f"<div class=price>{markup}</div>") == 24.95


@pytest.mark.parametrize(
    "markup",
    ["$24<sup>$30</sup>", "2 for $40 or $24 each", "Get $5 back. $24", '<span style="opacity: 0">$9</span>$24'],
)
def test_an_amount_beside_the_price_is_neither_it_nor_its_cents(markup):
    assert amount(f"<div class=price>{markup}</div>") == 24


@pytest.mark.parametrize(
    ("markup", "expected"),
    [("$1,299<sup>95</sup>", 1299.95), ("1.299<sup>95</sup> €", 1299.95), ("<b>1</b><b>299</b> €", 1299)],
)
def test_thousands(markup, expected):
    assert amount(f"<div class=price>{markup}</div>") == expected


@pytest.mark.parametrize(
    "markup",
    [
        "Save $5! Now $24.95",
        "Save $5! $24.95",
        "$5 off: $24.95",
        "-$5 $24.95",
        "Was $30, now $24.95",
        "$24.95 was $30",
        "$24.95 (save $5)",
        "$24.95 Save $5",
        "RRP £30 £24.95",
        "$30.00 $24.95",
        "20% off 24.95",
        "Regular price $30 Sale price $24.95",
        "<del>$30</del><ins>$24.95</ins>",
        "<del>30</del><ins>24.95</ins>",
        '<span style="text-decoration: line-through">$30</span> <b>$24.95</b>',
        '<style>.x{text-decoration:line-through}</style><p class="x">$30</p><p>$24.95</p>',
        '<p class="oldPrice">$30</p><p>$24.95</p>',
        '<p class="savings">$5</p><p>$24.95</p>',
        '<span style="display:none">$9</span>$24.95',
        '<span hidden>$9</span><span class="d-none">$8</span><span class="hidden md:inline">$24.95</span>',
        "$2.50/kg $24.95",
        "($0.50 per 100 ml) $24.95",
        "4 payments of $6.24 or $24.95",
        "$2.08/month or $24.95",
        "12x R$ 2,08 ou R$ 24,95",
        "Delivery $3.99 $24.95",
        "$3.99 shipping, $24.95",
        "$24.95 shipping $3.99",
        "$24.95 + $3.99 shipping",
        "Free shipping over $50. $24.95",
        "Free shipping $24.95",
        "Sie sparen 5,00 € 24,95 €",
        "statt 30,00 € nur 24,95 €",
        "24,95 € inkl. MwSt., zzgl. 4,95 € Versand",
        "Économisez 5 € 24,95 €",
        "原价¥30 现价¥24.95",
        "立减5元 到手价24.95元",
        "满100元减10元 ¥24.95",
        "<table><tr><td>You save:</td><td>$5</td></tr><tr><td>Price:</td><td>$24.95</td></tr></table>",
    ],
)
def test_only_what_a_shopper_takes_for_the_price_wins_within_an_element(markup):
    assert amount(f"<div class=price>{markup}</div>") == 24.95


@pytest.mark.parametrize(
    "decoy",
    [
        '<a href="/cart"><span class="price">$0.00</span></a>',
        '<div class="minicart"><span class="price">$80.00</span></div>',
        '<p>Basket: <span class="price">$0.00</span></p>',
        '<del><span class="price">$30</span></del>',
        '<p class="price old">$30</p>',
        '<div style="display: none"><span class="price">$9</span></div>',
        '<template><span class="price">$9</span></template>',
        '<p>You save <span class="price">$5</span></p>',
    ],
)
def test_a_decoy_that_matches_first_does_not_win(decoy):
    assert amount(f'{decoy}<form class="cart"><p class="price">$24.95</p></form>') == 24.95


def test_a_regular_price_gives_way_only_to_a_price_beside_it():
    regular = '<p class="regular-price"><span class="price">$30</span></p>'
    assert amount(f'{regular}<p class="price">$24.95</p>') == 24.95
    assert amount(f'{regular}<p>{"Made to last. " * 10}</p><p class="price">$9</p>') == 30


def test_an_empty_basket_or_a_struck_price_alone_is_no_price():
    assert amount('<a href="/cart"><span class="price">$0.00</span></a><p>Sold out</p>') is None
    assert amount('<p class="price"><del>$30</del> Sold out</p>') is None
    assert amount('<p class="price">$0.00</p>') == 0


def test_a_template_may_still_ask_for_another_amount():
    html = '<del>$30</del><p class="saving">Save $5</p><p>Delivery: $3.99</p><p>Price: $24<sup>95</sup> each</p>'
    assert [amount(html, css="del"), amount(html, css=".saving"), amount(html, label="Delivery")] == [30, 5, 3.99]
    assert amount(html, label="Price") == 24.95


@settings(max_examples=200, deadline=None)
@given(
    st.lists(
        st.sampled_from(
            [
                "<b>",
                "</b>",
                "<sup>",
                "<del>",
                "<p>",
                "</p>",
                "$",
                "€",
                "24",
                "95",
                "1",
                ".",
                ",",
                " ",
                "%",
                "万",
                "Save",
                "⁹⁵",
                "\ue000",
            ]
        )
    )
)
def test_no_markup_raises(pieces):
    found = amount(f"<div class=price>{''.join(pieces)}</div><i class=price></i>")
    assert found is None or any(character.isdigit() for character in "".join(pieces))
