"""Makes a thumbnail. Only pixels pass from the crawled file into it."""

import io
import warnings
from pathlib import Path

from PIL import Image, ImageOps

from toecrawl.engine.warc.reader import DamagedWarc, GzipMember
from toecrawl.engine.web.codings import read_at_most

MAX_BYTES = 20 << 20
MAX_PIXELS = 25_000_000
MAX_JPEG_PIXELS = 64_000_000
"""Higher than `MAX_PIXELS`, since a JPEG is decoded at a fraction of its size."""
SIDE = 192
LARGE_SIDE = 2048
CONTENT_TYPE = "image/webp"
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "AVIF", "BMP")

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # the limits here are lower


def thumbnail(data: bytes, side: int = SIDE) -> bytes | None:
    """A WebP thumbnail of an image, or None if the image is too large or cannot be read."""
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            if image.width * image.height > (MAX_JPEG_PIXELS if image.format in ("JPEG", "MPO") else MAX_PIXELS):
                return None
            image.draft(None, (2 * side, 2 * side))
            small = image if image.mode in ("RGB", "RGBA", "L") else image.convert("RGBA")
            small.thumbnail((side, side))
            small = ImageOps.exif_transpose(small)
            small.info.clear()
            small.save(out := io.BytesIO(), "WEBP", quality=80)
    except Exception:  # Pillow raises errors of many kinds for a damaged file
        return None
    return out.getvalue()


def archived_thumbnail(path: Path, offset: int, side: int) -> bytes | None:
    try:
        with path.open("rb") as file:
            response = GzipMember(file, offset).record.response(MAX_BYTES)
    except (OSError, EOFError, DamagedWarc):
        return None
    if response is None or response.truncated:
        return None
    content, has_more = read_at_most(response.content(), MAX_BYTES)
    return None if has_more else thumbnail(content, side)
