"""The words of shop pages, in Chinese, Japanese, Korean and the main European languages. They match lower case."""

import re

from toecrawl.processors.extract.fields.price_words import any_of

BUY = any_of(
    r"add(?: item)? to (?:my |shopping )?(?:cart|basket|bag|trolley|order)|buy(?: it)? now|^buy|order now|place bid"
    r"|in den (?:warenkorb|einkaufswagen)|zum warenkorb hinzufügen|(?:jetzt|sofort)[ -]kaufen|^kaufen"
    r"|ajout\w+ (?:au|à mon) panier|j'achète|^acheter|(?:añadir|agregar) al? (?:la )?(?:carr(?:it)?o|cesta|bolsa)"
    r"|^comprar|aggiungi al carrello|^acquista|adicionar (?:ao|à) (?:carrinho|cesto|sacola)|in (?:mijn )?winkel\w+"
    r"|aan winkelwagen|^bestel(?:len)?|do koszyka|kup teraz|do košík[ua]|^koupit|^kúpiť|i (?:varu|kund)korg\w*|^köp"
    r"|^kjøp|i (?:handle)?kurv\w*|ostoskoriin|kosárba|adaug[aă] [iî]n co[sșş]|sepete ekle|в корзину|^купити?|^купить"
    r"|до кошика|στο καλάθι|thêm vào giỏ",
    "[加放]入[购購]物[车車袋]|立即[购購抢搶订訂][买買购購]|直接購買|[马馬]上[购購抢搶]"
    "|我要[购購]?[买買]|カート[にへ](?:入れる|追加)|かごに|購入手続き|구매하기|바로 ?구매|장바구니 ?담기",
)
BUY_NAME = re.compile(r"add ?(?:to ?)?(?:cart|basket|bag)\b|\bbuy ?(?:now|button|btn)|\bbtn (?:buy|cart)\b")
BUY_ACTION = re.compile(r"(?:cart|basket)[/_-]?add|add[_-]?(?:to[_-]?)?(?:cart|basket)", re.IGNORECASE)
NOT_BUYING = any_of(r"pay later|gift (?:card|voucher)s?|(?:notify|e-?mail|remind) me|wish ?list|get \d|and save")
CHOOSE = any_of(
    r"(?:select|choose|pick) (?:an? |your )?(?:size|colou?r|option)|größe (?:aus)?wählen|choisi\w+ (?:\w+ )?taille"
    r"|(?:elige|selecciona) (?:\w+ )?talla|(?:scegli|seleziona) (?:\w+ )?taglia|выберите размер",
    "[请請][选選][择擇]",
)
OUT_OF_STOCK = any_of(
    r"out[ -]of[ -]stock|sold[ -]?out|(?:currently|temporarily|is) (?:unavailable|not available)|^unavailable$"
    r"|^not available$|no longer (?:available|sold|stocked)|not in stock|^discontinued|been discontinued"
    r"|(?:cannot|can't) be (?:bought|purchased|ordered)|not available (?:for (?:sale|purchase)|online)"
    r"|^sold$|(?:ad|offer|deal|listing) (?:has |is )?expired|(?:notify|email) me when (?:available|(?:back )?in stock)"
    r"|(?:listing|sale|auction) (?:has|was) ended|ausverkauft|vergriffen"
    r"|nicht (?:mehr )?(?:verfügbar|lieferbar|vorrätig|auf lager|erhältlich)|rupture de stock|en rupture|épuisée?"
    r"|indisponible|(?:plus|non|pas) disponible|agotad[oa]|sin (?:stock|existencias)|no (?:está )?disponible"
    r"|fuera de stock|esaurit[oa]|non (?:è )?(?:più )?disponibile|esgotad[oa]|indisponível|fora de estoque|uitverkocht"
    r"|niet (?:meer )?(?:op voorraad|leverbaar|beschikbaar)|niedostępn\w+|brak (?:w magazynie|towaru|na stanie)"
    r"|wyprzedan\w+|v[yi]pr[oe]d[aá]n\w+|nedostupn\w+|nen[ií] skladem|nie je (?:na sklade|skladom)|slutsåld"
    r"|slut i lager|(?:ej|ikke) (?:i|på) lager|u[dt]solgt|loppuunmyyty|elfogyott|nincs készleten|stoc epuizat"
    r"|indisponibil|tükendi|stokta yok|нет в наличии|нет на складе|(?:товар )?(?:закончился|распродан)|не в наличии"
    r"|немає в наявності|изчерпан|εξαντλ\w+|hết hàng",
    "[缺无無断][货貨]|售[罄完]|已下[架柜]|[卖賣][光完]|[补補][货貨]中"
    "|暂无库存|在庫切れ|在庫なし|売り?切れ?|完売|販売終了|품절|판매 ?종료",
)
IN_STOCK = any_of(
    r"in[ -]stock|^available(?: now| online)?$|ready to ship|auf lager|lieferbar|vorrätig|sofort verfügbar|en stock"
    r"|^disponible|disponibile|disponibilità immediata|em (?:stock|estoque)|op voorraad|^dostępny|w magazynie"
    r"|sklad[eo]m|na sklade|i lager|på lager|varastossa|raktáron|[iî]n stoc|stokta|в наличии|в наявності",
    "[有现現][货貨]|[库庫]存充足|在庫あり",
)
PRE_ORDER = any_of(
    r"(?:^|(?<=: ))pre-?order(?: now)?$|available (?:for|to) pre-?order"
    r"|^(?:jetzt )?vorbestell\w+|^précommande\w*|^preordina",
    "(?:^|:|立即)[预預][售订訂購购]",
)
BACK_ORDER = any_of(r"(?:^|(?<=: )|on )back-?order(?:ed)?$")
STOCK_LABEL = any_of(
    r"availability|stock(?: status)?|status|verfügbarkeit|disponibili(?:té|dad|dade|tà)|beschikbaarheid|dostępność"
    r"|dostupnos[tť]|наличие|доступность|наявність",
    "[库庫]存(?:[状狀][态態])?|在庫状況",
    then=" ?:",
)
ONLY_SOMETIMES = any_of(
    r"if|when|once|unless|stores?|collection|pick-?up|delivery|sizes?|colou?rs?|some|wenn|wann|falls|filiale\w*|markt"
    r"|größe|si|magasins?|tailles?|tiendas?|tallas?|negozio|se|sklep\w*|p[rř][oe]d[ae]j\w+|магазин\w*"
    r"|combination|selected|selection|similar|soon|hide|image[mn]?|photo|foto|bild|v[ií]deo|preview|gift|wrap\w*|coupon"
    r"|shipping|express|financ\w+|paypal|reviews?|chat|lieferung|versand|abholung|livraison|retrait|envío|entrega",
    r"\{\{|[如若]|\?|登[记記]|通知|門市|门店|為止|为止|即止|場合|경우",
)
"""What makes a line on stock one about a size, a branch, a service or a case that may arise."""

_NUMBER = r"(?:number|num|no|nr|n[°o]|code|id|ref|#)"
SKU_LABEL = any_of(
    rf"sku(?: ?{_NUMBER})?|asin|(?:item|product|article|art|listing|ad"
    rf"|catalog(?:ue)?|cat|stock|style|order|web)\.?[ -]?{_NUMBER}"
    r"|referentie|our (?:code|ref)|style(?=:)|šifra(?: artikla| proizvoda)?"
    r"|(?:katalogov[ée]|objednac[ií]e?) číslo|číslo (?:produktu|výrobku|zboží)|mã (?:sản phẩm|sp|hàng)|kode produk"
    r"|(?:n[°oº]\.?|número) de(?:l)? (?:artículo|producto|artigo)|(?:каталожен|продуктов) (?:номер|код)|מק.ט"
    r"|r[eé]f(?:[eé]rence|er[eê]ncia|erenz)?"
    r"(?:\.? (?:produit|article|number|no))?|(?:artikel|art|bestell|produkt|vare)\.?-? ?"
    r"(?:nummer|nr|code)|productcode|(?:code|n[°o]|numéro) (?:du |d')?(?:produit|article)|rif(?:erimento)?"
    r"|c[oó]d(?:igo|ice)?\.?(?: d[eo]l?)? (?:produ[ck]?to|prodotto|art[ií]c[uo]lo|produs)|k[oó]d (?:produktu|towaru"
    r"|zboží|tovaru)|(?:nr|numer)\.? (?:ref\w*|katalogowy|artykułu|produktu)|indeks|tuotenumero|cikkszám|termékkód"
    r"|(?:ürün|stok) kodu|арт(?:икул)?|код (?:товара|товару|продукта)|κωδικός(?: προϊόντος)?",
    "(?:商品|产品|產品)(?:[编編][号號码碼]|[货貨][号號]|代[码碼]|番号|コード)|[货貨][号號]|品番|상품 ?(?:번호|코드)",
)
CODE_LABEL = any_of(
    r"code|id|item|art|article|artikel|c[oó]d(?:igo)?|codice|k[oó]d|код|nr|number", "[编編料][号號]|番号|번호"
)
"""A label that may be for any kind of code."""
MODEL_LABEL = any_of(
    rf"mpn|(?:model|modell|modèle|modelo|modello|модель)(?:[ -]?{_NUMBER})?|part ?{_NUMBER}|herstellernummer",
    "型[号號番]|모델명?",
)
MAKERS = any_of(r"manufacturer(?:'?s)?|mfr|mfg|supplier|vendor|hersteller", then=r"[ .-]*$")
"""What makes the label after it that of the maker's code."""
COUPON = any_of(r"off|checkout|coupon|promo\w*|voucher|discount|gutschein\w*|rabatt\w*|cup[oó][nm]", "%")
GTIN_LABEL = any_of(r"(?:gtin|ean|upc|isbn|jan)(?:[ -]?(?:8|12|13|14|code))?|bar ?code|штрих-?код", "[条條]形?[码碼]")
BRAND_LABEL = any_of(
    r"brand(?: name)?|manufacturer|maker|marke|hersteller|marque|fabricant|marca|fabricante|produttore|merk|marka"
    r"|producent|značka|výrobc[ea]|varumärke|бренд|производитель",
    "品牌|[厂廠]商|ブランド|メーカー|브랜드|제조사",
)
DESCRIPTION = any_of(
    r"(?:product )?(?:description|overview)|about this (?:item|product)|(?:produkt|artikel)?beschreibung|descriptif"
    r"|descripción|descrizione|descrição|(?:product)?(?:be|om)schrijving|opis(?: produktu)?|popis|описание",
    "(?:商品|产品|產品)(?:描述|介[绍紹]|[详詳]情|[简簡]介|[说說説]明)",
)
NOT_SPECS = any_of(
    r"deliver\w*|shipping|postage|returns?|payment|dispatch|courier|collect|stars?|monday|mon|saturday|sunday|subtotal"
    r"|you save|quantity|qty|versand\w*|liefer(?:ung|zeit)|zahlung|montag|livraison|retours?|paiement|lundi|envío"
    r"|entrega|spedizione|consegna|verzend\w+|levering|dostaw\w+|kurier|doprav\w+|доставка|cookies?|apr",
    "[运運][费費]|配送|快[递遞]|物流|付款|退[货貨]|送料|배송|환불|교환|반품",
)
NOT_A_PRODUCT = re.compile(
    r"(?:(?:my|your|shopping|mein|ihr|dein|mon|votre|mi|tu|il tuo|我的) ?)*(?:cart|basket|bag|checkout|wish ?list"
    r"|warenkorb|kasse|panier|carrito|cesta|carrello|carrinho|winkelwagen|koszyk|košík|корзина|[购購]物[车車])"
    r"(?: ?\(.*\))?|(?:search results|results for|suchergebnis|résultats de|resultados de|搜索结果).*"
)
"""The whole heading of a basket or of a search."""

# These are for what the markup calls an element.
ELSEWHERE_NAME = re.compile(
    r"\b(?:related|recommend\w*|similar|(?:up|cross) ?sells?|also (?:bought|like|viewed)|recently|bestsellers?"
    r"|accessories|bought together|sponsored|footer|nav|navbar|navigation|(?:mega ?)?menu|bread ?crumbs?|cookies?"
    r"|newsletter|mini ?cart|comments?|reviews)\b"
)
OPTION_NAME = re.compile(r"swatch|tooltip|\bsizes\b|\bsize (?:list|select|option|item|picker|box)|product size\b")
DIALOG_NAME = re.compile(r"\b(?:modal|pop ?up|popover|dialog|lightbox|toast)\b")
DISABLED_CLASS = re.compile(r"(?:(?:is|btn|button)-|[\w-]+--)?disabled")
TITLE_NAME = re.compile(r"title|name|\btit\b")
SKU_NAME = re.compile(r"\bsku\b|\b(?:product|item|article|prd|goods) ?(?:code|number|no|ref|reference)\b|artikul")
SPECS_NAME = re.compile(r"spec(?!ial)|attribut|param|propert|characteris|caracteris|feature|\btech|data ?sheet|detail")
GALLERY_NAME = re.compile(
    r"galler|carousel|slide|swiper|zoom|fotorama|thumb|\bpreview|\b(?:product|main|goods|item|big|pdp|primary) ?"
    r"(?:image|img|photo|pic|media|visual)"
)
DECORATION_NAME = re.compile(
    r"logo|icon|avatar|banner|sprite|badge|\bstars?\b|rating|qrcode|payment|swatch|\bflags?\b|placeholder|loading"
    r"|spinner|spacer|blank|pixel|\.svg|\.gif"
)
