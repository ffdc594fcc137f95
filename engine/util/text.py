"""Makes untrusted text safe to show."""


def printable(text: str) -> str:
    """Text from outside, safe for one line of a log or a terminal: control characters are shown as escapes."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)
