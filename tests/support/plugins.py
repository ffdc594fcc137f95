"""Processors made from plain functions."""

from toecrawl import Processor
from toecrawl.engine.run.service import Service


def plugin(name, stage, process=Processor.process, **members):
    """An entry for a job's `processors`. The functions take `self`, and may be async."""
    return {"use": type(name, (Processor,), {"stage": stage, "process": process, **members}), "name": name}


def add_service(controller, **hooks):
    """Give an open crawl a last service with these hooks. They take no `self`."""
    service = Service()
    vars(service).update(hooks)
    controller.services.append(service)
