"""The posts of forum and comment pages, found by their structure."""

from toecrawl.processors.content.posts.finding import Post, find_posts
from toecrawl.processors.content.posts.processor import Posts

__all__ = ["Post", "Posts", "find_posts"]
