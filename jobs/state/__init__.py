"""A crawl folder's saved state: passes, frozen settings, snapshots, committed lengths, action files and checkpoints.

Begin with `passes.py` and `reconcile.py`. Of `jobs` it imports `config`, `file_io`, `folder`, `rpc` and `views`."""
