"""`toecrawl import`."""

import sys
from pathlib import Path

from toecrawl.engine.errors import JobError
from toecrawl.jobs.heritrix.importing import import_job
from toecrawl.jobs.heritrix.xml_tree import MAX_BYTES

_USUAL_NAMES = ("crawler-beans.cxml", "profile-crawler-beans.cxml", "order.xml", "crawler-beans.groovy")


def print_imported(path: Path) -> None:
    try:
        if path.is_dir():
            path = next((path / name for name in _USUAL_NAMES if (path / name).exists()), path / _USUAL_NAMES[0])
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise JobError(f"{path}: {error.strerror}") from None
    imported = import_job(content, path.name, path.parent, is_trusted=True)
    sys.stdout.buffer.write(imported.text.encode())  # a job file is best in UTF-8, whatever the terminal's charset
    sys.stdout.flush()
    for entry in imported.left_out:
        print(f"not carried over: {entry}", file=sys.stderr)
