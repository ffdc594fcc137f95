"""The work queues: their rows on disk, which queues are active in memory, and which is served next.

Begin with `work_queue.py`, then `scheduler.py` and `active.py`. It imports `engine` and `frontier.politeness`."""
