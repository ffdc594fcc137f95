"""The gettext catalogues of the console and the alerts, and their languages.

Begin with `language.py`; `rewording.py` translates what was worded in English elsewhere. It imports nothing of ours."""
