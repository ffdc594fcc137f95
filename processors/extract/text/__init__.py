"""What the extractors share for reading a page: its blocks, inline markup, dates, JSON-LD and address, and PDFs.

Begin with `blocks.py`. It imports the engine, and `links` for what the headers tell robots."""
