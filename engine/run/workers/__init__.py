"""The worker processes that run pure functions for `offload`.

Begin with `pool.py`, then `worker.py` and `child.py`, the two ends of a socket. It imports only `engine`."""
