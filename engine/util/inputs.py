"""Finds a file that a job reads, where the job says or among its uploads."""

import os
import re
from pathlib import Path


def safe_name(text: str) -> str:
    """The text as the name of a job or an upload: spaces and other signs become dashes."""
    return re.sub(r"[^\w.-]+", "-", text).strip(".-")[:100]


def input_path(job_folder: Path, named: str | Path) -> Path:
    """The file that a job names. If it is not there, an upload of the same name in `files/` stands for it."""
    path = job_folder / os.path.expanduser(named)  # noqa: PTH111 - Path's own raises on an unknown user
    upload = job_folder / "files" / safe_name(re.split(r"[/\\]", str(named))[-1])
    return upload if not os.path.lexists(path) and os.path.isfile(upload) else path  # noqa: PTH113
