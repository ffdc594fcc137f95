"""The manual, which the console serves from the Markdown pages that are installed with it.

Begin with `book.py`, then `routes.py`. It imports the console's `pages.rendering`."""
