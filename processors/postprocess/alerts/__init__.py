"""Alerts: turns matches, changes and trouble into messages, and delivers them by webhook or email.

Begin with `processor.py`, then `outbox.py` and `sender.py`. It imports the engine and `extract`."""
