"""Tone: how negative the sentences around a mention are, by a sentence model or by the user's own classifier.

Begin with `judge.py`; `train.py` makes `head.json`. It imports the engine alone."""
