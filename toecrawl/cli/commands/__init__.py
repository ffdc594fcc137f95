"""The commands and their options. Each imports what it needs, so that `--help` is quick."""

import importlib
import pkgutil

from toecrawl.cli.commands.root import app as app

# Each module here adds its commands to `app`.
for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
