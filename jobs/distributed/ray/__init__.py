"""Shards on a Ray cluster, each an actor on the node that holds its disk. The driver runs the coordinator.

Begin with `launcher.py`. It imports what `distributed` does, and Ray: call `connect.py` before importing the rest."""
