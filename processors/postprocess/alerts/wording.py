"""The one way in which an alert's sentences are filled in. Each is a whole template, so that it can be translated.

Alerts are stored in English, once for all destinations. `format.py` puts them into a destination's language."""

from toecrawl.engine.translation.language import ENGLISH, Language


def say(template: str, language: Language = ENGLISH, /, **values: object) -> str:
    return language.alerts.gettext(template).format(**values)


def say_counted(singular: str, plural: str, /, count: int, language: Language = ENGLISH, **values: object) -> str:
    return language.alerts.ngettext(singular, plural, count).format(count=count, **values)


def marked_counted(singular: str, plural: str) -> tuple[str, str]:
    """Marks the two templates of a later `say_counted` for the catalogue."""
    return singular, plural
