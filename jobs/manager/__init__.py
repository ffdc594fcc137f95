"""The job manager behind the console: it stores, schedules and runs many jobs, each in a worker process.

Begin with `manager.py`. It may import the engine, the processors, the frontier and all of `jobs` but `heritrix`."""
