"""Pages of several differently built sites. Each function takes a product's number and gives its page."""

import json

NAMES = ["Heron Kettle", "Otter Lamp", "Plover Desk Fan", "Vole Toaster", "Wren Radio", "Stoat Mixer", "Newt Scales"]
CHINESE = [
    "青岚 星河手机",
    "远汀 平板电脑",
    "白鹭 智能手表",
    "青岚 蓝牙耳机",
    "栖木 电子书",
    "远汀 路由器",
    "白鹭 音箱",
]
MAKERS = ["Quillon", "Marrowby", "Tessaline"]


def name(n):
    return f"{NAMES[n % 7]} {n + 2}"


def chinese(n):
    return f"{CHINESE[n % 7]} {n + 2}代"


def price(n):
    return 1099 + 137 * n


def maker(n):
    return MAKERS[n % 3]


def photos(n):
    return [f"/img/{n}-{view}.jpg" for view in range(1 + (n + 1) % 3)]


def specs(n):
    return {"Colour": ["red", "teal", "grey"][n % 3], "Weight": f"{300 + n} g", "Power": f"{40 + n} W"} | (
        {"Cable": "2 m"} if n % 2 else {}
    )


def chinese_specs(n):
    return {"屏幕尺寸": f"6.{n}英寸", "电池容量": f"{4000 + n}mAh", "机身颜色": "黑白蓝"[n % 3] + "色", "产地": "中国"}


def _rotated(items, n):
    return items[n % len(items) :] + items[: n % len(items)]


def classic(n):
    """Telling class names, a sale on some pages, facts in a changing order, and other products beside it."""
    facts = [f"<li><b>Maker:</b> {maker(n)}</li>", f"<li><b>Item no.:</b> 00{n}7</li>", "<li>Free returns</li>"]
    facts += [f"<li><b>Released:</b> March {n + 1}, 2024</li>", "<li>Ships in a plain box</li>"]
    others = "".join(
        f'<li class="tile"><a href="/p/{k}"><img src="/img/{k}-0.jpg"><h3>{name(k)}</h3></a>'
        f'<span class="price">${price(k):,}.00</span></li>'
        for k in range(n + 1, n + 5)
    )
    sale = f'<span class="price old">${price(n) + 200:,}.00</span>' if n % 2 else ""
    return f"""<!doctype html><html lang="en"><title>{name(n)} | Reedmart</title>
    <link rel="canonical" href="https://shop.example/p/{n}">
    <header><a href="/"><img src="/logo.png"></a><nav><a href="/k">Kitchen</a><a href="/m">Maker</a></nav></header>
    <div class="breadcrumbs"><a href="/">Home</a> / {name(n)}</div>
    <div class="also"><h2>Others bought</h2><ul>{others}</ul></div>
    <div id="product-{n}" class="product"><h1>{name(n)}</h1>
    <div class="gallery">{"".join(f'<img src="/wait.gif" data-src="{each}">' for each in photos(n))}</div>
    <div class="buy">{sale}<span class="price now">${price(n):,}.00</span><button>Add to cart</button></div>
    <ul class="facts">{"".join(_rotated(facts, n))}</ul>
    <div class="description"><p>The {name(n)} is made to last.</p><p>It weighs {300 + n} grams.</p></div>
    <table class="data">{"".join(f"<tr><th>{k}</th><td>{v}</td></tr>" for k, v in specs(n).items())}</table></div>
    <footer>Orders over $50 ship free. Phone: 555 0100</footer>"""


def tables(n):
    """Laid out in tables, with no classes at all, in Chinese."""
    facts = [f"品　牌：{chinese(n)[:2]}", f"上市时间：2023年{n % 12 + 1}月8日", f"商品编号：A{n}09"]
    rows = "".join(f"<tr><td>{k}</td><td>{v}</td></tr>" for k, v in chinese_specs(n).items())
    notice = "<tr><td colspan=2>本周特惠</td></tr>" if n % 2 else ""
    return f"""<html><head><meta http-equiv="Content-Type" content="text/html; charset=gb2312">
    <title>{chinese(n)}_芦苇商城</title></head><body><table><tr><td><img src="/top.gif"><a href="/">首页</a></td></tr>
    </table><table>{notice}<tr><td>{"".join(f'<img src="{each}">' for each in photos(n))}</td>
    <td><font size=4><b>{chinese(n)}</b></font><br>市场价：<s>￥{price(n) + 300}</s><br>
    商城价：<font color=red>￥{price(n)}.00</font><br>{"<br>".join(_rotated(facts, n))}</td></tr></table>
    <table border=1>{rows}</table><p>版权所有 芦苇商城</p></body></html>"""


def generated(n):
    """Class names that change with each build, JSON-LD, and German prices."""
    tag = f"css-{n}x9k{n}"
    product = {"@type": "Product", "name": name(n), "sku": f"K-{n}", "brand": {"@type": "Brand", "name": maker(n)}}
    product |= {"image": photos(n), "offers": {"@type": "Offer", "price": f"{price(n)}.00", "priceCurrency": "EUR"}}
    rows = "".join(f"<div><dt>{k}</dt><dd>{v}</dd></div>" for k, v in specs(n).items())
    banner = f'<div class="{tag}"><span>Nur heute</span></div>' * (n % 3)
    graph = json.dumps({"@graph": [{"@type": "WebSite", "name": "Laden"}, product]})
    german = f"{price(n):,}".replace(",", ".")
    return f"""<html lang="de"><head><title>Schilfladen</title>
    <script type="application/ld+json">{graph}</script>
    <script>window.state = {{"stock": {n * 3 + 11}, "cart": []}}</script></head>
    <body><div id="root">{banner}<div class="{tag}"><h1 class="{tag}">{name(n)}</h1>
    <div class="{tag}"><span class="{tag}">{german},00 €</span></div><dl class="{tag}">{rows}</dl></div></div>"""


def portal(n):
    """A Chinese shop of today: an `h1` that is the logo, a price in pieces, and specifications in a list."""
    entries = "".join(f"<li>{k}：{v}</li>" for k, v in _rotated(list(chinese_specs(n).items()), n))
    pictures = "".join(f'<li><img data-lazy-img="{each}"></li>' for each in photos(n))
    reviews = "".join(
        f'<div class="comment"><span class="user">用户{n}{k}</span><p class="words">第{n}{k}次购买，包装完好，'
        f'用了{k + 2}天没有问题，家里人都说不错。</p><span class="time">2024-05-{k + 10}</span></div>'
        for k in range(6)
    )
    return f"""<html lang="zh-CN"><meta charset="utf-8"><title>【{chinese(n)}】报价 - 汀洲</title>
    <div id="header"><h1><a href="/">汀洲</a></h1></div><div class="w"><div id="preview"><ul>{pictures}</ul></div>
    <div class="info"><div class="sku-name">{chinese(n)}</div>
    <div class="summary"><div class="dt">价　格</div>
    <span class="p-price"><span>￥</span><span>{price(n)}.00</span></span></div>
    <div class="sales">已售 {n + 1}.2万 件</div></div></div>
    <ul class="parameter">{entries}</ul><div id="comments">{reviews}</div>"""


def grid(page):
    """A list of eight products, in rows of four."""

    def card(n):
        badge = '<span class="badge">New</span>' if n % 4 == 0 else ""
        return (
            f'<div class="col-3 card{" first" * (n % 4 == 0)}">{badge}<a href="/p/{n}"><img src="{photos(n)[0]}"></a>'
            f'<h3><a href="/p/{n}">{name(n)}</a></h3><span class="maker">{maker(n)}</span><b>£{price(n):,}</b></div>'
        )

    rows = "".join(f'<div class="row">{"".join(map(card, range(k, k + 4)))}</div>' for k in (page * 8, page * 8 + 4))
    menu = "".join(f'<li><a href="/{each}"><img src="/{each}.png">{each}</a></li>' for each in MAKERS)
    return f"<title>Page {page}</title><ul>{menu}</ul><h1>All products</h1><div id='results'>{rows}</div><p>Page {page}"


def board(page):
    """A Chinese list in a table with a heading row."""
    rows = "".join(
        f'<tr><td><a href="view.php?id={n}">{chinese(n)}</a></td><td>{maker(n)}</td><td>{price(n)}元</td>'
        f"<td>2024-03-{n % 28 + 1:02}</td></tr>"
        for n in range(page * 5, page * 5 + 5)
    )
    return f"<title>报价</title><table><tr><th>名称</th><th>厂商</th><th>报价</th><th>日期</th></tr>{rows}</table>"
