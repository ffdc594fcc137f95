import pytest
from hypothesis import given
from hypothesis import strategies as st

from toecrawl.processors.extract.fields.numbers import parse_number
from toecrawl.processors.extract.fields.prices import parse_price


@pytest.mark.parametrize(
    ("text", "number"),
    [
        *[("1,299", 1299), ("1.299", 1.299), ("1.299.000", 1299000), ("1 299,5", 1299.5), ("1'299.50", 1299.5)],
        *[("12,34,567", 1234567), ("0,125", 0.125), ("4,5 of 5", 4.5), (".5", 0.5), ("1234.567", 1234.567)],
        *[("1.2万", 12000), ("3亿", 300000000), ("1万2千", 12000), ("1万2", 12000), ("1亿2000万", 120000000)],
        *[("已售１，２３４件", 1234), ("１２．５", 12.5), ("1.5千克", 1.5), ("1.2k views", 1200), ("2kg", 2)],
        *[("5000mAh", 5000), ("64MB", 64), ("-3.5°C", -3.5), ("−2", -2), ("X-200", 200), ("10-20", 10), ("80m²", 80)],
        *[("version 1.2.3", 1.2), ("1, 2, 3", 1), ("none", None), ("", None), ("9" * 400, None)],
    ],
)
def test_numbers(text, number):
    assert parse_number(text) == number


@pytest.mark.parametrize(
    ("text", "amount", "currency"),
    [
        *[("¥1,299.00", 1299, "¥"), ("￥ １２９９", 1299, "¥"), ("1.299,00 €", 1299, "EUR"), ("1.299 €", 1299, "EUR")],
        *[
            ("€1,299", 1299, "EUR"),
            ("1\u202f299,95\xa0€", 1299.95, "EUR"),
            ("49,- €", 49, "EUR"),
            ("$1.299", 1.299, "$"),
        ],
        *[("1.2万元", 12000, "CNY"), ("US$19.99", 19.99, "USD"), ("CHF 1'299.–", 1299, "CHF"), ("99美元", 99, "USD")],
        *[("2 for £5", 5, "GBP"), ("iPad 2 $30", 30, "$"), ("$10 - $20", 10, "$"), ("$19. 99", 19.99, "$")],
        *[("R$ 1.299", 1299, "BRL"), ("Price:$5", 5, "$"), ("1299", 1299, None), ("ENTRY 5", 5, None)],
    ],
)
def test_prices(text, amount, currency):
    assert parse_price(text) == {"amount": amount, "currency": currency}


def test_the_language_decides_three_digits_after_a_mark():
    assert [parse_number(text, decimal_comma=True) for text in ("1.299", "1,299", "1.5")] == [1299, 1.299, 1.5]


@given(st.integers(0, 10**12), st.sampled_from([",.", ".,", " ,", "'."]))
def test_any_amount_comes_back_in_any_notation(cents, marks):
    text = f"{cents // 100:,}.{cents % 100:02}".translate(str.maketrans(",.", marks))
    assert parse_price(f"{text} €")["amount"] == cents / 100


@given(st.text("0123456789.,' -万千k€$٣²", max_size=30))
def test_no_text_raises(text):
    assert (parse_price(text) is None) == (parse_number(text) is None)
