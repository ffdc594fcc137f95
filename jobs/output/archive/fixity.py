"""Checks one record against the digests that it carries."""

import hashlib

from toecrawl.engine.warc.reader import WarcRecord
from toecrawl.engine.web.capture import digest_label, sha1_label


def check_record(record: WarcRecord) -> tuple[WarcRecord, list[str]]:
    """Read a record to its end, and return it with a fault for each digest that does not match."""
    block, faults = hashlib.sha1(), []
    record.on_read = block.update
    payload = None
    if record.kind == "response":
        payload = sha1_label(record.payload(head) if (head := record.head()) else ())
    record.finish()
    for name, found in ("WARC-Block-Digest", digest_label(block.digest())), ("WARC-Payload-Digest", payload):
        if found and found != (stated := record.fields.get(name, "missing")):
            faults.append(f"the {name} of the {record.kind} record of {record.url or '-'} is {stated}, not {found}")
    return record, faults
