"""Tells a processor's hook from a helper of its own that has the same name."""

import inspect
from collections.abc import Iterator

from toecrawl.engine.processor import Processor

_PLAIN_HOOKS = ("before_fetch", "uri_finished", "recrawl_priority", "report_lines", "explain_url", "merge_state")


def _parameters(hook: str) -> list[str]:
    return list(inspect.signature(getattr(Processor, hook)).parameters)


def _is_overridden(processor: Processor, hook: str) -> bool:
    return getattr(type(processor), hook) is not getattr(Processor, hook)


def _fits(processor: Processor, hook: str) -> bool:
    try:
        inspect.signature(getattr(processor, hook)).bind(*_parameters(hook)[1:])
    except (TypeError, ValueError, AttributeError):
        return False
    return not inspect.iscoroutinefunction(getattr(processor, hook))


def has_hook(processor: Processor, hook: str) -> bool:
    return _is_overridden(processor, hook) and (hook not in _PLAIN_HOOKS or _fits(processor, hook))


def hook_warnings(processor: Processor) -> Iterator[str]:
    for hook in ("should_process", *_PLAIN_HOOKS):
        if _is_overridden(processor, hook) and not _fits(processor, hook):
            form = f"def {hook}({', '.join(_parameters(hook))})"
            yield f"{processor.name}.{hook} does not work as a hook; for that, write `{form}`, without `async`"
