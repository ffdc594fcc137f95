"""The frontier: which URL is fetched next, how politely, and which URLs the crawl already includes.

Begin with `frontier.py`, then `planner.py` for what a commit changes. It imports only `engine`."""
