"""Warns of a destination whose filter goes by something that the job's matches will not have."""

from collections.abc import Iterator

from toecrawl.jobs.config.job import Job
from toecrawl.jobs.config.problems import Problem


def filter_warnings(job: Job) -> Iterator[Problem]:
    """A job without `keywords` gets none, since its matches can only come from a plugin."""
    keywords = [each.model_extra or {} for each in job.order.processors if each.enabled and each.use == "keywords"]
    if not keywords:
        return
    has_tone = any(settings.get("tone") not in (None, False) for settings in keywords)
    has_warning_words = any(settings.get("warning_words") for settings in keywords)
    for index, alert in enumerate(job.order.alerts):
        if alert.min_negativity is not None and not has_tone:
            message = "no match has a negativity, so all of them are sent; add `tone: true` to `keywords`"
            yield job.problem(("alerts", index, "min_negativity"), message)
        if alert.matches == "attention" and not has_warning_words:
            message = "no match is ever marked for attention; add `warning_words` to `keywords`"
            yield job.problem(("alerts", index, "matches"), message)
