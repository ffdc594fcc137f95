"""File descriptors. A lack of them is the crawler's trouble, and must never be taken for a site's."""

import errno
import os
import resource

_PLENTY = 1 << 20


def descriptor_limit() -> int:
    soft, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return _PLENTY if soft == resource.RLIM_INFINITY else soft


def out_of_descriptors(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE)


def too_many_open_files() -> OSError:
    return OSError(errno.EMFILE, os.strerror(errno.EMFILE))


def require_a_descriptor() -> None:
    """Raise OSError if no file descriptor is free. For use beside libraries that report the lack as something else."""
    os.close(os.open(os.devnull, os.O_RDONLY))
