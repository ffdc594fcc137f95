"""Opens a shard, and holds the services beside it: control commands, queries, action files and the disk space check.

Begin with `open_shard.py`. Of `jobs` it imports `config`, `state`, `output`, `folder`, `rpc` and `views`."""
