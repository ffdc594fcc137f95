"""The table of the API's routes."""

from aiohttp import web

from toecrawl.jobs.manager.manager import JobManager
from toecrawl.webui.api import handlers, search, watching
from toecrawl.webui.api.metrics import get_metrics
from toecrawl.webui.api.openapi import describe_api
from toecrawl.webui.api.routing import BYTES, YAML, Route, json_response

_JOB = "/api/jobs/{name}"


async def get_openapi(manager: JobManager) -> web.Response:
    """Get this API's OpenAPI document."""
    return json_response(describe_api(ROUTES))


ROUTES = (
    Route("GET", "/api/jobs", handlers.list_jobs),
    Route("GET", _JOB, handlers.get_job),
    Route("PUT", _JOB, handlers.put_job, takes=YAML),
    Route("PATCH", _JOB, handlers.change_job),
    Route("DELETE", _JOB, handlers.delete_job),
    Route("GET", _JOB + "/source", handlers.get_source, gives="text/plain"),
    Route("PUT", _JOB + "/files/{filename}", handlers.put_file, takes=BYTES),
    Route("POST", _JOB + "/start", handlers.control("start", "Start a job, or go on where it stopped.")),
    Route("POST", _JOB + "/again", handlers.control("again", "Begin a new pass.")),
    Route("POST", _JOB + "/full-pass", handlers.control("full_pass", "Begin a new pass that skips no known URL.")),
    Route("POST", _JOB + "/pause", handlers.control("pause", "Pause a running job.")),
    Route("POST", _JOB + "/resume", handlers.control("resume", "Resume a paused job.")),
    Route("POST", _JOB + "/stop", handlers.control("stop", "Stop a job. It can be started again.")),
    Route("POST", _JOB + "/restart", handlers.control("restart", "Stop a job and start it again.")),
    Route("POST", _JOB + "/reshard", handlers.reshard),
    Route("POST", _JOB + "/copy", handlers.copy),
    Route("GET", _JOB + "/log", handlers.get_log),
    Route("GET", _JOB + "/rejected", handlers.get_rejected),
    Route("GET", _JOB + "/queues", handlers.get_queues),
    Route("GET", _JOB + "/queued", handlers.get_queued),
    Route("GET", _JOB + "/exclude-preview", handlers.preview_exclude),
    Route("GET", _JOB + "/why", handlers.why),
    Route("GET", _JOB + "/items/{kind}", handlers.get_items),
    Route("GET", _JOB + "/items/{kind}/export", handlers.export_items, gives=BYTES),
    Route("GET", _JOB + "/matches", watching.get_matches),
    Route("POST", _JOB + "/matches/read", watching.mark_matches),
    Route("GET", _JOB + "/matches/export", watching.export_matches, gives=BYTES),
    Route("GET", _JOB + "/changes", watching.get_changes),
    Route("GET", _JOB + "/downloads", handlers.list_downloads),
    Route("GET", _JOB + "/downloads/{folder}/{filename}", handlers.download, gives=BYTES),
    Route("GET", "/api/search", search.search),
    Route("GET", "/api/search/export", search.export_search, gives=BYTES),
    Route("POST", "/api/check", handlers.check),
    Route("GET", "/api/openapi.json", get_openapi),
    Route("GET", "/metrics", get_metrics, gives="text/plain"),
)
