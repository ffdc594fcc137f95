"""The posts of forum and comment pages, found by their structure."""

from toecrawl.processors.extract.posts.finding import Post, find_posts
from toecrawl.processors.extract.posts.processor import Posts

__all__ = ["Post", "Posts", "find_posts"]
