"""The posts of forum and comment pages, found by their structure."""

from toecrawl.processors.content.posts.finding import Post, find_posts

__all__ = ["Post", "find_posts"]
