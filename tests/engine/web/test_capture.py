import base64
import random

from toecrawl.engine.web.capture import digest_label


def test_a_digest_is_written_in_base_32():
    chance = random.Random(0)
    for digest in [bytes(20), b"\xff" * 20, *(chance.randbytes(20) for _ in range(200))]:
        assert digest_label(digest) == "sha1:" + base64.b32encode(digest).decode()
