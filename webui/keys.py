"""What the console's handlers find on the application and the request."""

from aiohttp import web

from toecrawl.jobs.manager.manager import JobManager

MANAGER = web.AppKey("manager", JobManager)
CSRF = web.RequestKey("csrf", str)
"""What a page must send back, in `X-CSRF-Token` or the form field `csrf`. Absent unless a browser is logged in."""
