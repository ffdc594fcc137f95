"""What the extractors share for reading a page: its blocks of text, dates and JSON-LD, and signs of a CAPTCHA.

Begin with `blocks.py`. It imports only the engine."""
