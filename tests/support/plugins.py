"""Processors made from plain functions."""

from toecrawl import Processor


def plugin(name, stage, process=Processor.process, **members):
    """An entry for a job's `processors`. The functions take `self`, and may be async."""
    return {"use": type(name, (Processor,), {"stage": stage, "process": process, **members}), "name": name}
