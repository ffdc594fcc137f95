"""The commands and their options, in the groups that `--help` shows.

Begin with `root.py`. A command imports what it needs only when it runs, so that `--help` is quick."""

import importlib
import pkgutil

from toecrawl.cli.commands.root import app as app

# Each module here adds its commands to `app`.
for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
