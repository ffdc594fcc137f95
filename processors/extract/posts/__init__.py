"""The posts of forum and comment pages, found by their structure.

Begin with `finding.py`. It imports the engine and other modules of `extract`, chiefly `text`."""

from toecrawl.processors.extract.posts.finding import Post, find_posts
from toecrawl.processors.extract.posts.processor import Posts

__all__ = ["Post", "Posts", "find_posts"]
