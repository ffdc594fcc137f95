"""The run of a crawl: the controller, its toes, the processor chain and the commit.

Begin with `local_controller.py`, then `toe.py` and `committer.py`. It imports only `engine`."""
