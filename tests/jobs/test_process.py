import platform
import subprocess
import sys

import pytest

# A small block after each large one, as LevelDB's cache leaves them among the buffers of commits.
HOLES = """
import resource, sys
from toecrawl.jobs.process import keep_large_blocks_off_the_heap

def resident_mb():
    return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize() >> 20

if sys.argv[1] == "set up":
    keep_large_blocks_off_the_heap()
bytearray(16 << 20)  # freeing it raises glibc's own threshold
before = resident_mb()
blocks = [bytearray(size) for _ in range(10) for size in (8 << 20, 500_000)]
del blocks[::2]
print(resident_mb() - before)
"""


def megabytes_kept(how):
    return int(subprocess.run([sys.executable, "-c", HOLES, how], capture_output=True, check=True).stdout)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the setting is glibc's")
def test_large_blocks_go_back_to_the_system_when_freed():
    assert megabytes_kept("set up") < 20 < megabytes_kept("left alone")
