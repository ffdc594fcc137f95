import contextlib
import gc
import tracemalloc


@contextlib.contextmanager
def retaining_under(limit):
    """Fails if more than this many of the bytes that the block allocates are still in use at its end."""
    tracemalloc.start()
    try:
        yield
        gc.collect()
        retained = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert retained < limit, f"{retained:,} bytes are still in use"
