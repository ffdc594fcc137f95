"""Imports a Heritrix job that comes as a set of uploaded files."""

import tempfile
from pathlib import Path

from toecrawl.engine.errors import JobError
from toecrawl.jobs.config.job import as_name
from toecrawl.jobs.heritrix.importing import Imported, import_job
from toecrawl.jobs.heritrix.xml_tree import is_xml
from toecrawl.jobs.manager.job_store import Uploads, check_name

FILES = "files/"


def is_heritrix_file(name: str) -> bool:
    return name.lower().endswith((".cxml", "order.xml", "crawler-beans.groovy"))


def import_uploads(uploads: Uploads) -> tuple[Imported, dict[str, bytes]]:
    """The imported job, and the files that it still needs. The others may hold passwords, so must not be kept."""
    jobs = list(filter(is_heritrix_file, uploads)) or [name for name in uploads if is_xml(uploads[name])]
    if len(jobs) != 1:
        raise JobError("give one crawler-beans.cxml or order.xml, with the files that it names")
    others = {as_name(name): content for name, content in uploads.items() if name != jobs[0]}
    with tempfile.TemporaryDirectory() as folder:
        for name, content in others.items():
            check_name(name, "an uploaded file's name")
            Path(folder, name).write_bytes(content)
        try:
            imported = import_job(uploads[jobs[0]], as_name(jobs[0]), Path(folder), known_as=FILES)
        except JobError as error:
            raise JobError(str(error).replace(f"{folder}/", "")) from None
    return imported, {name: content for name, content in others.items() if FILES + name in imported.files}
