"""The console's JSON API under /api, with its OpenAPI document and the metrics for Prometheus.

Begin with `routes.py`. It imports the engine, `jobs`, and the console's `errors`, `keys` and `security`."""
