"""The one way in which an alert's sentences are filled in. Each is a whole template, so that it can be translated."""


def say(template: str, /, **values: object) -> str:
    return template.format(**values)


def say_counted(singular: str, plural: str, /, count: int, **values: object) -> str:
    return (singular if count == 1 else plural).format(count=count, **values)
