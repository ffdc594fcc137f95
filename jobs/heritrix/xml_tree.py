"""XML as a small tree with line numbers. Nothing in it is fetched or expanded."""

import io
import re
from dataclasses import dataclass, field
from xml.parsers import expat

from toecrawl.engine.errors import JobError
from toecrawl.engine.util.textfile import as_text

MAX_BYTES = 4_000_000
MAX_DEPTH = 60
MAX_ELEMENTS = 50_000
_DECLARATION = re.compile(r"\A\s*<\?xml\s[^>]*\?>")
# In a document that stands alone, an unknown entity is an error even if a DTD is named.
_STANDS_ALONE = '<?xml version="1.0" standalone="yes"?>'
_HINTS = {
    expat.errors.XML_ERROR_INVALID_TOKEN: "; write & as &amp; and < as &lt;, and no -- inside a comment",
    expat.errors.XML_ERROR_NO_ELEMENTS: "; the file is empty or cut short",
}


@dataclass
class XmlElement:
    tag: str
    """The element's name, without its namespace prefix."""
    attributes: dict[str, str]
    place: str
    """The file and line."""
    children: list["XmlElement"] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    def get(self, *names: str) -> str | None:
        return next((self.attributes[name] for name in names if name in self.attributes), None)


def is_xml(content: bytes) -> bool:
    try:
        return bool(re.match(r"\s*<[?!A-Za-z]", as_text(io.BytesIO(content[:4096]), "").read()))
    except JobError:
        return False


def read_xml(content: bytes, name: str) -> XmlElement:
    if len(content) > MAX_BYTES:
        raise JobError(f"{name}: larger than {MAX_BYTES:,} bytes; move long lists of seeds to a file of their own")
    text = as_text(io.BytesIO(content), name).read().rstrip("\x1a")
    text = _STANDS_ALONE + _DECLARATION.sub(lambda found: "\n" * found[0].count("\n"), text)
    parser = expat.ParserCreate()
    parser.buffer_text = parser.specified_attributes = True
    opened, count = [XmlElement("", {}, name)], 0

    def place() -> str:
        return f"{name}:{parser.CurrentLineNumber}"

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal count
        count += 1
        if count > MAX_ELEMENTS:
            raise JobError(f"{place()}: more than {MAX_ELEMENTS:,} elements")
        if len(opened) > MAX_DEPTH:
            raise JobError(f"{place()}: nested deeper than {MAX_DEPTH} levels")
        element = XmlElement(tag.rpartition(":")[2], attributes, place())
        opened[-1].children.append(element)
        opened.append(element)

    def refuse_entity(*_: object) -> None:
        raise JobError(f"{place()}: XML entities are never expanded; write the text in their place")

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: opened.pop()
    parser.CharacterDataHandler = lambda data: opened[-1].pieces.append(data)
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        raise JobError(f"{name}:{error.lineno}: not valid XML: {cause}{_HINTS.get(cause or '', '')}") from None
    return opened[0].children[0]
