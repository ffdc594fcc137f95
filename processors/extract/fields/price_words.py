"""The words by which shops say what an amount is, in Chinese, Japanese, Korean and the main European languages."""

import re


def any_of(spaced: str, unspaced: str = "", *, then: str = "") -> re.Pattern[str]:
    """A pattern for whole words, or for words of scripts that have no spaces. It is for text in lower case."""
    words = rf"(?<![^\W\d_\u3000-\ud7ff])(?:{spaced})(?![^\W\d_\u3000-\ud7ff])"
    return re.compile(f"(?:{words}|{unspaced}){then}" if unspaced else words + then)


PRICE = any_of(
    r"prices?|\w*preis|prix|precio|prezzo|preço|prijs|pris|cena|cijena|pre[țt]|ár|hinta|fiyat\w*|цена|ціна|τιμή",
    "[价價]|価格|가격|판매가",
)
CURRENT = any_of(
    r"now|only|(?:sale|our|your|special|current|deal|offer|new|final|discounted) price|jetzt|nur|maintenant|ahora|ora"
    r"|agora|nu|teraz|nyní|сейчас",
    "(?:现|現|售|促销|促銷|特|活动|活動|优惠|優惠|折扣|折后|到手|抢购|秒杀|商城|本店|网络|網路)[价價]格?|販売価格|판매가|할인가",
    then=r"[\W_]*$",
)
FORMER = any_of(
    r"was|were|rrp|msrp|m\.?r\.?p|srp|list(?: price)?|(?:old|original|previous|retail|market) price|originally"
    r"|previously|before|compare(?: at)?(?: price)?|instead of|(?:down|reduced) from|statt|uvp|vorher|bisher|ehemals"
    r"|(?:alter|ursprünglicher) preis|ursprünglich|avant|au lieu de|ancien prix|prix (?:initial|conseillé|barré)"
    r"|antes|pvpr?|precio (?:anterior|original)|prima|anziché|invece di|listino|adviesprijs|było|stara cena"
    r"|p[uůô]vodn\w+(?: cena)?|tidigare|førpris|старая цена|было",
    "(?:原|市场|市場|吊牌|划线|专柜|專櫃|建议零售|建議售|指导)[价價]格?|定価|通常価格|参考価格|정가|소비자가",
    then=r"[\W_]*$",
)
DOUBTFUL = any_of(
    r"regular(?: price)?|reg|normal\w*(?: price)?|regulärer preis|prix (?:habituel|normal)|precio habitual|members?"
    r"(?: price)?|exc?l?\.? (?:vat|tax|btw)|netto|bez dph|ht",
    "定[价價]|[会會][员員][价價]",
    then=r"[\W_]*$",
)
OTHER_BEFORE = any_of(
    r"sav(?:e|ings?)|discount|coupon|voucher|rebate|cashback|shipping|delivery|postage|deposit|fees?|subtotal"
    r"|orders? (?:over|above|of)|over|spend|(?:payments|instal?lments) of|per month|monthly|unit price|warranty"
    r"|spar(?:e|en|st)|ersparnis|rabatt?|gutschein|versand\w*|lieferung|pfand|grundpreis|raten|[ée]conomi\w+|remise"
    r"|réduction|livraison|frais de port|[ée]co-?part\w*|dont|ahorr\w+|descuento|envío|cuotas|risparmi\w*|sconto"
    r"|spedizione|desconto|frete|portes|bespaar\w*|korting|verzend\w+|oszczędz\w+|dostaw\w+|wysyłk\w+|rat[ay]|ušet\w+"
    r"|sleva|zľava|doprav\w+|frakt|kargo|скидка|экономия|выгода|доставка|\d+ ?[x×]"
    r"|(?:^|buy |any )\d for",
    "[节節]?省|立[减減]|直降|已降|[满滿]|[减減]|[优優]惠券?|[运運][费費]|[邮郵][费費]|快[递遞]|配送[费費]|定金|月供|[分每]期|送料|割引|배송비|적립",
    then=r"(?:[\W_]+(?:up to|an extra|from|of|costs?|sie|du|ab|von|bis zu|de|dès|à partir de|desde|da|od|от|sem juros"
    r"|sin interés))*[\W_]*$",
)
_MEASURE = (
    r"(?:\d+[.,]?\d* ?)?(?:k?g|[mc]?l|lb|oz|fl\.? ?oz|ounce|count|lit(?:re|er)|kilo\w*|m|sq\.? ?\w+|кг|л"
    r"|mo|mth|month|wk|week|monat|mois|mes|mese|mês|maand|mies\w*|měs\w*|мес\w*)(?![a-z])|[月期斤克]|千克|公斤"
)
OTHER_AFTER = re.compile(
    rf"[ *]*(?:(?:/|per |pro |par |por |al |a |je |le |в |每) ?(?:{_MEASURE})|[x×] ?\d+ ?(?:期|mo|rat)"
    r"|(?:off|back(?! ?(?:in|order))|discount|savings?|cheaper|coupon|voucher|cashback|gift card|deposit|monthly|mtl"
    r"|rabatt|gespart|gutschein|de (?:remise|réduction|descuento|desconto)|di sconto|korting|or more)\b"
    r"|(?:shipping|delivery|postage|versand\w*)\b(?! ?(?::|included|free|calculated|inkl|kostenlos|frei))(?<!frei)"
    r"|[优優]惠券|券(?![后後])|以上|[运運][费費](?!:))"
)
NET_AFTER = re.compile(r"[ (]*(?:exc?l?\.? (?:vat|tax|btw|mwst)|netto|bez dph|ht)\b")
BASKET = any_of(
    r"(?:my|your|shopping) (?:cart|basket|bag)|cart|basket|items?(?:\(s\))?|warenkorb|panier|carrito|cesta|carrello"
    r"|carrinho|winkelwagen|koszyk|košík|корзина",
    "[购購]物[车車]",
    then=r"[\W\d_]*(?:total|items?)?[\W_]*$",
)

# These are for what the markup calls an element.
PRICE_NAME = re.compile(
    r"price|preis|prix|precio|prezzo|preco|prijs|\b(?:pris|cena|fiyat|prc|cost|amount|money|jiage)\b"
)
FORMER_NAME = re.compile(
    r"\b(?:old|was|orig|original|former|previous|prev|before|compare|rrp|msrp|mrp|uvp|crossed|barre|del|market)\b"
    r"|strike|struck|line ?through|(?:old|was|list|retail) ?price|price ?(?:old|was)\b|streich"
)
DOUBTFUL_NAME = re.compile(r"\b(?:regular|standard|excl|excluding|netto|member)\b")
OTHER_NAME = re.compile(
    r"\b(?:sav(?:e|ed|ings?)|yousave|shipping|delivery|freight|postage|install?ments?|monthly|financ\w+|coupon"
    r"|ecotax|ppu|per unit|discount (?:amount|value))\b|(?<!price )\bunit price\b|price unit\b|grundpreis"
)
BASKET_NAME = re.compile(
    r"mini ?(?:cart|basket|bag)|\b(?:header|top|nav|block|shopping) ?(?:cart|basket)\b"
    r"|\b(?:cart|basket) (?:total|subtotal|summary|drawer|dropdown|contents?|preview|link|count)\b"
    r"|^(?:basket|warenkorb|panier)$"
)
