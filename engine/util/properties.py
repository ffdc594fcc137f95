"""Properties that an assignment replaces, since a plugin may keep values of its own on a CrawlURI under any name."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from functools import cached_property as cached_property

    overridable_property = property
else:

    class overridable_property:
        def __init__(self, make):
            self._make, self._name, self.__doc__ = make, make.__name__, make.__doc__

        def __get__(self, instance, owner=None):
            return self if instance is None else self._make(instance)

    class cached_property(overridable_property):
        """`functools.cached_property` without the lock that it has in Python 3.11, which all instances share."""

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            value = instance.__dict__[self._name] = self._make(instance)
            return value
