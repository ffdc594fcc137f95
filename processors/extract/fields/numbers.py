"""Numbers and prices as pages write them: `¥1,299.00`, `1.299,00 €`, `1.2万`, `１２９９元`."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple, TypedDict

MAX_CHARACTERS = 1000
CENTS = "\ue000"
"""Put before cents that the markup sets apart from their amount, with no point."""
_MAX_DIGITS = 18
_DECIMAL_COMMA = frozenset("bg cs da de el es fi fr hr hu id it nb nl no pl pt ro ru sk sl sv tr uk vi".split())  # noqa: SIM905
_FACTORS = {
    "千": 10**3, "万": 10**4, "萬": 10**4, "百万": 10**6, "千万": 10**7, "亿": 10**8, "億": 10**8, "万亿": 10**12,
    "k": 10**3, "K": 10**3, "M": 10**6, "million": 10**6, "billion": 10**9,
}  # fmt: skip
_CODES = "AED AUD BRL CAD CHF CNY CZK DKK EUR GBP HKD HUF IDR INR JPY KRW MXN MYR NOK NZD PHP PLN RUB SEK SGD THB TRY"
_MORE_CODES = "ARS BDT BGN BYN CLP COP EGP HRK ILS ISK KES KWD KZT LKR NGN PKR QAR RON RSD SAR TWD UAH USD VND ZAR"
_CURRENCIES = {
    **{code: code for code in f"{_CODES} {_MORE_CODES}".split()},
    "€": "EUR", "£": "GBP", "₹": "INR", "₽": "RUB", "₩": "KRW", "₺": "TRY", "₫": "VND", "฿": "THB", "zł": "PLN",
    "US$": "USD", "HK$": "HKD", "NT$": "TWD", "R$": "BRL", "A$": "AUD", "C$": "CAD", "S$": "SGD", "Kč": "CZK",
    "RMB": "CNY", "元": "CNY", "人民币": "CNY", "円": "JPY", "日元": "JPY", "美元": "USD", "欧元": "EUR",
    "港元": "HKD", "港币": "HKD", "英镑": "GBP", "Euro": "EUR", "euros": "EUR", "원": "KRW",
    "US $": "USD", "AU $": "AUD", "AU$": "AUD", "CA$": "CAD", "CDN$": "CAD", "NZ$": "NZD", "MX$": "MXN", "Rs": "INR",
    "Rs.": "INR", "Rp": "IDR", "RM": "MYR", "₱": "PHP", "₪": "ILS", "đ": "VND", "TL": "TRY", "Ft": "HUF", "lei": "RON",
    "Lei": "RON", "лв": "BGN", "руб": "RUB", "р.": "RUB", "грн": "UAH", "₴": "UAH", "Fr.": "CHF", "kr.": "kr",
    "₸": "KZT", "тг": "KZT", "тенге": "KZT", "рублей": "RUB", "Руб": "RUB", "kn": "HRK", "din": "RSD", "дин": "RSD",
    "₦": "NGN", "৳": "BDT", "Tk": "BDT", "KSh": "KES", "S/": "PEN", "S/.": "PEN", "บาท": "THB", "VNĐ": "VND",
    "ر.س": "SAR", "د.إ": "AED", "جنيه": "EGP", "Kr": "kr", "Kr.": "kr", "Zł": "PLN", "Eur": "EUR",
    # Several currencies share each of these.
    "$": "$", "¥": "¥", "kr": "kr",
}  # fmt: skip
_WRITTEN_WITH_COMMA = frozenset(
    {"EUR", "BRL", "TRY", "VND", "IDR", "PLN", "CZK", "RUB", "DKK", "kr", "RON", "HUF", "CLP"}
)
SIGN = "|".join(map(re.escape, sorted(_CURRENCIES, key=len, reverse=True)))
_BEFORE = re.compile(rf"(?:(?<![A-Za-zа-я])|(?=\W))({SIGN}) ?$")
_AFTER = re.compile(rf"(?:[.,][-–]+)? ?({SIGN})(?![A-Za-zа-я])")
_SIGNED_AFTER = re.compile(rf"[\d.,]+ ?(?:{SIGN})(?!\d)")
_RAISED_CENTS = re.compile("(?<=[\\d€.,])[²³¹⁰⁴-⁹]{2}(?![²³¹⁰⁴-⁹])")
# `24€95` is how French shops write it.
_CENTS_AFTER = re.compile(rf"[.,]? ?({SIGN})? ?{CENTS}({SIGN})? ?(\d\d)|(€)()(\d\d)(?![\d€%]|[.,]\d| [€%])")
_DIGITS = (
    r"(?:[1-9]\d{0,2}(?:[ '’]\d{3}(?!\d))+(?:[.,]\d+)?"
    r"|[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3}(?!\d))+(?:\.\d+)?(?!,\d)"
    r"|[1-9]\d{0,2}(?:\.\d{3}(?!\d))+(?:,\d+)?"
    r"|\d+(?:[.,]\d+)?|(?<![\w.])\.\d+)"
)
_FACTOR = r"(?: ?(万亿|百万|千万|[万萬亿億]|千(?![克米瓦卡焦赫])|[mb]illion)|([kKM])(?![^\W\u3400-\u9fff]))"
_TERM = re.compile(rf"({_DIGITS}){_FACTOR}?")
_MINUS = re.compile(rf"(?<![\w-])[-−](?:{SIGN})?$")


class Price(TypedDict):
    amount: int | float
    currency: str | None


class Amount(NamedTuple):
    """A number in a text. `start` and `end` take in its currency."""

    price: Price
    start: int
    end: int


def as_price(amount: Decimal, currency: str | None) -> Price:
    return {"amount": int(amount) if amount == int(amount) else float(amount), "currency": currency}


def uses_decimal_comma(language: str) -> bool:
    return language.lower().replace("_", "-").partition("-")[0] in _DECIMAL_COMMA


def parse_number(text: str, decimal_comma: bool = False) -> int | float | None:
    """The first number. `decimal_comma` decides `1.299` and `1,299`, unless a currency beside the number does."""
    amounts = amounts_in(plain(text[:MAX_CHARACTERS]), decimal_comma)
    return next((each.price["amount"] for each in amounts), None)


def plain(text: str) -> str:
    """The text as `amounts_in` needs it: with ordinary digits and single spaces."""
    if not text.isascii():
        text = _RAISED_CENTS.sub(
            lambda raised: CENTS + unicodedata.normalize("NFKC", raised[0]), text.replace(CENTS, "")
        )
        # NFKC would turn the ² of m² into a digit.
        text = unicodedata.normalize("NFKC", re.sub("[²³¹⁰⁴-⁹¼½¾]", "|", text))
        text = re.sub("[\u200b-\u200f\ufeff\xad]", "", text)
    text = " ".join(text.split())
    return re.sub(r"(?<=\d) ?\. (?=\d\d(?!\d))|(?<=\d) \.(?=\d\d(?!\d))", ".", text) if "." in text else text


def amounts_in(text: str, decimal_comma: bool) -> Iterator[Amount]:
    end = 0
    while first := _TERM.search(text, end):
        terms = [first]
        while (factor := _factor(terms[-1])) >= 1000 and (more := _TERM.match(text, terms[-1].end())):
            if _factor(more) >= factor:
                break
            terms.append(more)
        start = first.start()
        before = _BEFORE.search(text, max(end, start - 8), start)
        is_negative = _MINUS.search(text, max(0, start - 8), start)
        sign = before[1] if before else None
        end = terms[-1].end()
        cents = _CENTS_AFTER.match(text, end)
        if cents and not (sign and cents[4]):
            sign = sign or cents[1] or cents[2] or cents[4]
            end = cents.end()
        else:
            cents = None
        if not sign and (after := _sign_after(text, end)):
            sign, end = after[1], after.end()
        if len(first[1]) > _MAX_DIGITS:
            continue
        currency = _CURRENCIES[sign] if sign else None
        if cents:
            total = Decimal(re.sub(r"\D", "", first[1]) + "." + (cents[3] or cents[6]))
        else:
            total = _sum(terms, decimal_comma, currency)
        yield Amount(as_price(-total if is_negative else total, currency), before.start() if before else start, end)


def _sign_after(text: str, position: int) -> re.Match[str] | None:
    sign = _AFTER.match(text, position)
    # In `2 $30`, the sign is the second number's.
    if sign and sign[0][0] == " " and text[sign.end() : sign.end() + 1].isdecimal():
        return sign if _SIGNED_AFTER.match(text, sign.end()) else None
    return sign


def _factor(term: re.Match[str]) -> int:
    return _FACTORS.get(term[2] or term[3], 1)


def _sum(terms: list[re.Match[str]], decimal_comma: bool, currency: str | None) -> Decimal:
    values = [_decimal(term[1], decimal_comma, currency, _factor(term) > 1) * _factor(term) for term in terms]
    if len(terms) > 1 and len(terms[-1][0]) == 1:  # 1万2 is 12,000
        values[-1] *= _factor(terms[-2]) // 10
    return sum(values, Decimal())


def _decimal(digits: str, decimal_comma: bool, currency: str | None, has_factor: bool) -> Decimal:
    marks = re.findall(r"\D", digits)
    *groups, last = re.split(r"\D", digits)
    if not marks or marks[-1] not in ".," or marks.count(marks[-1]) > 1:
        is_fraction = False
    elif len(marks) > 1 or len(last) != 3 or not 1 <= len(groups[0]) <= 3 or groups[0][0] == "0":
        is_fraction = True
    elif marks[0] == ",":
        is_fraction = decimal_comma and not currency
    else:
        is_fraction = has_factor or not (decimal_comma or currency in _WRITTEN_WITH_COMMA)
    return Decimal("".join(groups) + ("." if is_fraction else "") + last)
