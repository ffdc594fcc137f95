"""The addresses of the pages."""

from urllib.parse import quote, urlencode

MAX_QUERY = 7000
"""aiohttp refuses a request line of over 8,190 bytes."""


def job_path(name: str, page: str = "", /, **query: object) -> str:
    """The address of one of a job's pages. Empty parameters are left out."""
    filled = {key: value for key, value in query.items() if value not in ("", None)}
    given = urlencode(filled, safe=":/", errors="replace")
    return f"/jobs/{quote(name, safe='')}{f'/{page}' if page else ''}{f'?{given}' if given else ''}"


def why_path(name: str, url: str) -> str:
    path = job_path(name, "why", url=url)
    return path if len(path) <= MAX_QUERY else job_path(name, "why", too_long=1)


def download_path(name: str, path: str) -> str:
    return f"/api/jobs/{quote(name, safe='')}/downloads/{quote(path, errors='surrogateescape')}"


def export_path(name: str, kind: str, format_name: str) -> str:
    """The address of an export of every item, as the files have them."""
    items = f"/api/jobs/{quote(name, safe='')}/items/{quote(kind, errors='replace')}"
    return f"{items}/export?format={format_name}&duplicates=true"
