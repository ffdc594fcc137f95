"""Focused crawling: gives links a priority by their relevance to a topic, or by PageRank.

Begin with `scorer.py` or `link_graph.py`. It imports the engine and `extract`."""
