"""The `browser` section: which pages are rendered, and within which limits."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from toecrawl.engine.order import types
from toecrawl.engine.order.types import Section
from toecrawl.engine.order.units import PositiveDuration, Size

Mode = Literal["never", "auto", "always"]
_Text = Annotated[str, Field(min_length=1)]


class BrowserStep(Section):
    """One thing to do on a page. Give one of the keys."""

    wait_for: _Text | None = None
    """Wait until an element matches this CSS selector."""
    click: _Text | None = None
    """Wait for an element that matches this CSS selector, and click it."""
    run: _Text | None = None
    """Run this JavaScript in the page, as the body of an async function."""

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if [self.wait_for, self.click, self.run].count(None) != 2:
            raise ValueError("a step needs exactly one of wait_for, click and run; quote a selector that begins with #")
        return self


class BrowserPages(Section):
    """Settings for chosen URLs. Of several that match, the later `mode` wins, and `steps` add up."""

    when: types.Pattern
    """The URLs in which this regular expression is found."""
    mode: Mode | None = None
    """In place of the job's or the site's mode. With `steps`, the default is `always`."""
    steps: list[BrowserStep] = []
    """What to do once the page is quiet, before it is scrolled."""

    @property
    def own_mode(self) -> Mode | None:
        return self.mode or ("always" if self.steps else None)


class BrowserOrder(Section):
    """Rendering pages in Chromium or Chrome, for sites that scripts build."""

    mode: Mode = "never"
    """Which HTML pages are rendered. `auto` renders those that gain by it."""
    pages: list[BrowserPages] = []
    """A mode and steps for chosen URLs."""
    executable: types.Line | None = None
    """The browser's program. The default is Chromium or Chrome from PATH."""
    tabs: Annotated[int, Field(ge=1, le=256), types.NOT_BOOLEAN] = 4
    """How many pages each process renders at once."""
    max_time: PositiveDuration = 30
    """How long one page may take. Time spent waiting for politeness is not counted."""
    max_requests: Annotated[int, Field(ge=1, le=10_000), types.NOT_BOOLEAN] = 500
    """How many requests one page may make."""
    max_bytes: Size = 100_000_000
    """How many bytes of responses one page may be given."""
    max_scrolls: Annotated[int, Field(ge=0, le=10_000), types.NOT_BOOLEAN] = 30
    """How often one page may grow by being scrolled, or by a press of "load more". With `0`, neither is done."""
    screenshot: bool = False
    """`true` stores a picture of each rendered page."""
