"""A crawl folder's saved state: passes, frozen settings, snapshots, committed lengths, action files and checkpoints.

Begin with `passes.py` and `reconcile.py`. Of `jobs` it imports `config`, `folder`, `rpc` and `views`."""
