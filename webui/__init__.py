"""The web console: its pages (`pages/`), its JSON API (`api/`) and Heritrix's API (`heritrix/`), on aiohttp.

Begin with `app.py`. It may import `jobs` and everything below that."""
