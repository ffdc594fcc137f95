"""Makes, lists and restores checkpoints.

Begin with `create.py`, then `restore.py`. It imports the rest of `state`, and whatever that may import."""
