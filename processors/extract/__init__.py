"""The extract stage: finds a response's links, article, forum posts and template fields.

Begin with `links/html.py`. It imports the engine, `prefetch.robots_rules` and the mirror of `write`."""
