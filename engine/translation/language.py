"""A language, and its catalogues. They are read from the .po files, so nothing has to be compiled."""

from functools import cached_property
from gettext import GNUTranslations, NullTranslations
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from toecrawl.engine.translation.rewording import Rewording

if TYPE_CHECKING:
    from babel.messages.catalog import Catalog


def marked(message: str) -> str:
    """Marks a message for the catalogue where it is written. It is translated later, when it is shown."""
    return message


class Language:
    def __init__(self, code: str, name: str) -> None:
        self.code, self.name = code, name

    def path(self, domain: str) -> Path:
        return Path(__file__).parent / self.code / f"{domain}.po"

    def catalogue(self, domain: str) -> "Catalog":
        from babel.messages.pofile import read_po  # a crawl in English need not load Babel

        with self.path(domain).open("rb") as file:
            return read_po(file, abort_invalid=True)

    def _compiled(self, domain: str) -> NullTranslations:
        if self is ENGLISH:
            return NullTranslations()
        from babel.messages.mofile import write_mo

        compiled = BytesIO()
        write_mo(compiled, self.catalogue(domain))
        return GNUTranslations(BytesIO(compiled.getvalue()))

    @cached_property
    def console(self) -> NullTranslations:
        return self._compiled("console")

    @cached_property
    def alerts(self) -> NullTranslations:
        return self._compiled("alerts")

    @cached_property
    def _rewording(self) -> Rewording:
        templates = {}
        for message in (*self.catalogue("engine"), *self.catalogue("alerts")):
            if not message.id or not message.string or message.fuzzy:
                continue
            if isinstance(message.id, str):
                templates[message.id] = str(message.string)
            else:
                forms = {message.id[0]: message.string[0], message.id[1]: message.string[-1]}
                templates |= {english: translation for english, translation in forms.items() if "{count" in english}
        return Rewording({english: translation for english, translation in templates.items() if translation})

    def reword(self, text: str) -> str:
        """Translate a finished English text, as far as the catalogues know its sentences."""
        return text if self is ENGLISH else self._rewording.of(text)


ENGLISH = Language("en", "English")
LANGUAGES = {each.code: each for each in (ENGLISH, Language("zh-CN", "中文"))}
