"""Takes action files into a running crawl.

Begin with `action_folder.py`. Of `jobs` it imports `config`, `state`, `folder` and `rpc`."""
