"""The price and the former price: what is declared, checked against what the page shows."""

import math
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from toecrawl.processors.extract.fields.numbers import Price
from toecrawl.processors.extract.fields.prices import Role, ShownPrice, prices_between
from toecrawl.processors.extract.product.layout import Layout
from toecrawl.processors.extract.product.stock import is_sold_out

# Scores of shown prices. One beside the heading that the markup calls a price has about 5.
_BELIEVABLE, _SURE = 0.0, 3.5
_PENALTIES = {Role.PRICE: 0, Role.DOUBTFUL: 1.5, Role.FORMER: 4, Role.OTHER: 5, Role.BASKET: 9}
_MAX_PRICES = 500
_BESIDE, _FAR = 80, 600
_SHARED_SIGNS = (None, "$", "¥", "kr")


@dataclass
class Offer:
    price: Price | None = None
    former: Price | None = None
    shown: ShownPrice | None = None
    """Where the page shows the price."""
    is_prominent: bool = False


def find_offer(layout: Layout, declared: list[Price], declared_former: Price | None, guess: Price | None) -> Offer:
    """`guess` is from the page's scripts, and may be in other units or for another quantity."""
    own = [each for each in layout.page.prices if each.price["amount"] > 0 and not layout.is_elsewhere(each.element)]
    own = sorted(own, key=lambda each: layout.distance(each.start))[:_MAX_PRICES]
    counts = Counter(each.price["amount"] for each in own if each.role <= Role.DOUBTFUL)
    scores = {each: _score(each, layout) + 0.3 * min(counts[each.price["amount"]] - 1, 2) for each in own}
    for each in own:
        scores[each] += 1.5 * bool(guess and _agree(guess, each.price))
    plain = (each for each in own if each.role == Role.PRICE and scores[each] > _BELIEVABLE)
    if first := next((each for each in plain if not layout.is_hidden(each.element)), None):
        scores[first] += 0.7
    ranked = sorted(own, key=lambda each: -scores[each])
    best = ranked[0] if ranked and scores[ranked[0]] > _BELIEVABLE and ranked[0].role < Role.OTHER else None
    if best and layout.distance(best.start) > _FAR and is_sold_out(layout):
        best = None  # of something that is offered in its place
    borne_out = [
        each for each in ranked if each.role < Role.FORMER and any(_agree(one, each.price) for one in declared)
    ]
    if best and scores[best] > _SURE + 1:
        borne_out = [each for each in borne_out if not layout.is_hidden(each.element)]
        own = [each for each in own if not layout.is_hidden(each.element)]
    if best and borne_out and not _is_reduced(borne_out[0], best):
        best = borne_out[0]
    elif declared and not (best and _overrules(best, scores[best], declared[0], own)):
        best = next((each for each in ranked if _agree(declared[0], each.price)), None)
        if best is None:
            return Offer(_with_currency(declared[0], own), _higher(declared_former, declared[0]))
    if best is None:
        return Offer(guess, _higher(declared_former, guess)) if guess and not own else Offer()
    price = _with_stated_currency(best.price, [*declared, *filter(None, [guess])])
    former = _shown_former(layout, best) or declared_former
    return Offer(price, _higher(former, price), best, scores[best] >= _SURE - 1.5)


def _score(price: ShownPrice, layout: Layout) -> float:
    score = 5 - 1.2 * math.log2(1 + layout.distance(price.start) / 200) - 0.25 * min(layout.steps(price.element), 6)
    score += 1.5 * price.is_called_price - _PENALTIES[price.role] - 3 * layout.is_hidden(price.element)
    score -= 1.0 * (not price.price["currency"])
    start, end = layout.shown.line_at(price.start)
    if price.start - start < 3:  # words may follow a price on its line, but it does not stand within a sentence
        end = min(end, layout.shown.spans[price.element][1])
    score -= min(3, max(0, min(end, len(layout.lower)) - start - (price.end - price.start) - 20) / 25)
    near = [price.element, *islice(price.element.iterancestors(), 2)]
    score -= 1.5 * any(each.tag in ("a", "option", "label") for each in near)
    spans = layout.shown.spans
    return score + any(-100 < spans[button][0] - price.start < 400 for button in layout.buy_buttons[:20])


def _agree(declared: Price, shown: Price) -> bool:
    """Whether they are one amount. A declared `1.299` may be 1,299, written as it is shown."""
    amount = declared["amount"]
    return abs(amount - shown["amount"]) < 0.0075 or (amount != int(amount) and round(amount * 1000) == shown["amount"])


def _is_reduced(declared: ShownPrice, best: ShownPrice) -> bool:
    """Whether the declared price is the regular one, and the page shows a lower one beside it."""
    is_lower = best.price["amount"] < declared.price["amount"]
    return is_lower and declared.role > best.role and abs(declared.start - best.start) < _BESIDE


def _overrules(best: ShownPrice, score: float, declared: Price, own: list[ShownPrice]) -> bool:
    """Whether the shown price wins over a declared one that the page does not show as its price."""
    places = [each for each in own if _agree(declared, each.price)]
    if best.role > Role.DOUBTFUL:
        return False
    if any(each.role in (Role.DOUBTFUL, Role.FORMER) for each in places):
        return best.price["amount"] < declared["amount"] and any(abs(each.start - best.start) < 200 for each in places)
    return score >= _SURE and not places and bool(best.price["currency"])


def _with_currency(price: Price, own: list[ShownPrice]) -> Price:
    shown = next((each.price["currency"] for each in own if each.price["currency"]), None)
    return {"amount": price["amount"], "currency": price["currency"] or shown}


def _with_stated_currency(shown: Price, declared: list[Price]) -> Price:
    """The shown price, with the code that is declared for a sign such as `$`."""
    codes = (each["currency"] for each in declared if each["currency"] and 0.5 < each["amount"] / shown["amount"] < 2)
    code = next(codes, None) if shown["currency"] in _SHARED_SIGNS else None
    if shown["currency"] == "CNY":  # 元 is also the dollar of Taiwan and of Hong Kong
        code = next((each["currency"] for each in declared if each["currency"] in ("TWD", "HKD")), None)
    return {"amount": shown["amount"], "currency": code or shown["currency"]}


def _shown_former(layout: Layout, price: ShownPrice) -> Price | None:
    near = prices_between(layout.page.prices, price.start - _BESIDE, price.end + _BESIDE)
    near.sort(key=lambda each: (-each.role, abs(each.start - price.start)))
    for each in near:
        is_former = each.role == Role.FORMER or (each.role == Role.DOUBTFUL and price.role == Role.PRICE)
        is_own = not layout.is_hidden(each.element) and not layout.is_elsewhere(each.element)
        if is_former and is_own and each.price["amount"] > price.price["amount"]:
            return each.price
    return None


def _higher(former: Price | None, price: Price) -> Price | None:
    is_higher = former and former["amount"] > price["amount"]
    return {"amount": former["amount"], "currency": price["currency"]} if former and is_higher else None
