"""The postprocess stage: decides which links are queued and how soon, and reports changes, matches and alerts.

Begin with `scope_links.py`, which ends every chain. It imports the engine and `extract`."""
