"""Checks one record against the digests that it carries."""

import hashlib
from typing import NamedTuple

from multidict import CIMultiDict

from toecrawl.engine.warc.reader import WarcRecord
from toecrawl.engine.web.capture import digest_label, sha1_label


class Checked(NamedTuple):
    kind: str
    url: str
    fields: CIMultiDict[str]
    faults: list[str]


def check_record(record: WarcRecord) -> Checked:
    block, faults = hashlib.sha1(), []
    record.on_read = block.update
    payload = None
    if record.kind == "response":
        payload = sha1_label(record.payload(head) if (head := record.head()) else ())
    record.finish()
    for name, found in ("WARC-Block-Digest", digest_label(block.digest())), ("WARC-Payload-Digest", payload):
        if found and found != (stated := record.fields.get(name, "missing")):
            faults.append(f"the {name} of the {record.kind} record of {record.url or '-'} is {stated}, not {found}")
    return Checked(record.kind, record.url, record.fields, faults)
