"""The product's photos, each in the largest size that the page names. No address is made up."""

import re
from collections import defaultdict
from itertools import islice
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from lxml.html import HtmlElement

from toecrawl.processors.extract.fields.images import full_size_reference
from toecrawl.processors.extract.fields.shown import called
from toecrawl.processors.extract.product import words
from toecrawl.processors.extract.product.layout import Layout, likeness

MAX_PHOTOS = 50
_MAX_IMAGES = 1000
_SMALL, _UNSTATED = 200, 10_000
_REACH = 2500
_SIZE_KEYS = frozenset({"w", "h", "width", "height", "wid", "hei", "sw", "sh", "imwidth", "size"})
_NAMING_KEYS = frozenset({"url", "src", "id", "image", "img", "file", "path"})
_SIZE_IN_PATH = re.compile(
    r"[-_/]s?(\d{2,4})x\d{0,4}(?=[-_./@])|(?:\._[A-Z_]*|[/,](?:w|width|size|img)[-_=](?=\d+[/,]))(\d{2,4})[\w,]*"
    r"|[-_/](thumb(?:nail)?s?|small|mini|tiny|cart)(?:_default)?(?=[-_./])"
    r"|[-_/](?:medium|large|big|zoom|full|original|grande|home|thickbox)(?:_default)?(?=[-_./])|/cache/\w+"
)


class Photo(NamedTuple):
    url: str
    element: HtmlElement


def _size_and_identity(url: str) -> tuple[int, str]:
    """The width that an address hints at, and what is left of it without such hints."""
    parts = urlsplit(url)
    query = parse_qsl(parts.query[:1000])
    sizes = [int(value) for key, value in query if key.lower() in _SIZE_KEYS and re.fullmatch("[0-9]{1,5}", value)]
    for hint in _SIZE_IN_PATH.finditer(parts.path):
        sizes.append(
            int(hint[1] or hint[2] or (100 if hint[3] else 400 if re.search("medium|home", hint[0]) else 1000))
        )
    path = re.sub(r"(?:\.(?:jpe?g|png|webp|avif))+$", "", _SIZE_IN_PATH.sub("", parts.path))
    return max(sizes, default=_UNSTATED), path + "".join(value for key, value in query if key.lower() in _NAMING_KEYS)


def largest_photos(urls: list[str]) -> list[str]:
    """One address for each picture, in order. Thumbnails are left out unless there is nothing else."""
    best: dict[str, tuple[int, str]] = {}
    for url in urls[:_MAX_IMAGES]:
        size, identity = _size_and_identity(url)
        if size > best.get(identity, (-1, ""))[0]:
            best[identity] = size, url
    large = [url for size, url in best.values() if size > _SMALL]
    return (large or [url for _, url in best.values()])[:MAX_PHOTOS]


def find_gallery(layout: Layout, name: str, declared: list[str]) -> list[Photo]:
    """The pictures in the box that is likeliest to be the product's gallery."""
    identities = {_size_and_identity(url)[1] for url in declared[:MAX_PHOTOS]}
    boxes: dict[HtmlElement, list[Photo]] = defaultdict(list)
    scores: dict[HtmlElement, float] = {}
    thumbnails = set()
    for image in islice(layout.page.dom.iter("img", "amp-img"), _MAX_IMAGES):
        if image not in layout.shown.spans:
            continue
        distance = layout.distance(layout.shown.spans[image][0])
        if distance > _REACH or not (photo := _photo(image, layout)):
            continue
        box, is_called_gallery = _box(image, layout)
        is_small = _is_thumbnail(photo, layout)
        thumbnails.update([photo] if is_small else [])
        score = 2 * is_called_gallery + 3 * (_size_and_identity(photo.url)[1] in identities) - 1.5 * is_small
        score += 2 * likeness(image.get("alt", ""), name) - distance / 500
        boxes[box].append(photo)
        scores[box] = max(score, scores.get(box, score))
    best = max(scores, key=lambda box: scores[box] + 0.2 * min(len(boxes[box]), 4), default=None)
    if best is None or scores[best] < (1 if declared else -1):
        return []
    return [photo for photo in boxes[best] if photo not in thumbnails] or ([] if declared else boxes[best])


def _photo(image: HtmlElement, layout: Layout) -> Photo | None:
    url = layout.page.resolve(full_size_reference(image) or "")
    if not url or layout.is_elsewhere(image):
        return None
    names = [called(each) for each in (image, *islice(image.iterancestors(), 1))]
    file = urlsplit(url).path.rpartition("/")[2].lower()
    is_decoration = words.DECORATION_NAME.search(" ".join([*names, file]).replace("lazyloading", ""))
    return None if is_decoration else Photo(url, image)


def _is_thumbnail(photo: Photo, layout: Layout) -> bool:
    if _size_and_identity(photo.url)[0] <= _SMALL:
        return True
    image = photo.element
    if photo.url != layout.page.resolve(image.get("src", "")):
        return False  # the page names a larger one
    width = image.get("width", "").removesuffix("px")
    if re.fullmatch("[0-9]{1,5}", width):
        return int(width) <= _SMALL * 0.75
    return any("thumb" in called(each) for each in (image, *islice(image.iterancestors(), 3)))


def _box(image: HtmlElement, layout: Layout) -> tuple[HtmlElement, bool]:
    """The widest element around the image that has next to no text, and whether any of it is called a gallery."""
    box, is_called_gallery = image, bool(words.GALLERY_NAME.search(called(image)))
    for each in islice(image.iterancestors(), 8):
        start, end = layout.shown.spans[each]
        is_gallery = bool(words.GALLERY_NAME.search(called(each)))
        if end - start > (300 if is_gallery else 20) or each.tag == "body":
            break
        box = each
        is_called_gallery |= is_gallery
    return box, is_called_gallery
