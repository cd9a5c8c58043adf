"""Notices when a suite replaces a part of this package. Rust can then no longer stand in for it."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Iterator

_originals: dict[object, dict[str, object]] = {}

# The engine reads lit's own directives without these.
_BYPASSED = ("parseIntegratedTestScriptCommands", "IntegratedTestKeywordParser")


def _is_code(value: object) -> bool:
    return callable(value) or isinstance(value, (staticmethod, classmethod))


def _callables(owner: object) -> dict[str, object]:
    return {name: value for name, value in vars(owner).items() if _is_code(value)}


def watch(*owners: object) -> None:
    """Remembers the functions and classes that these modules or classes hold now."""
    _originals.update((owner, _callables(owner)) for owner in owners)


def is_applied(owner: object, name: str) -> bool:
    return vars(owner).get(name) is not _originals[owner][name]


def applied_to(owner: object) -> list[str]:
    """The names that have been replaced."""
    return [name for name in _originals[owner] if is_applied(owner, name)]


def any_applied() -> bool:
    return any(map(applied_to, _originals))


def without_effect() -> list[str]:
    """What a suite has put into `lit.TestRunner` that lit would call, and that nothing here does."""
    return [f"lit.TestRunner.{name}" for name in _unused_in(sys.modules.get("lit.TestRunner"))]


def _unused_in(runner: object) -> Iterator[str]:
    if runner is not None:
        yield from (name for name in applied_to(runner) if name in _BYPASSED)
        parser = _originals[runner]["IntegratedTestKeywordParser"]
        yield from (f"IntegratedTestKeywordParser.{name}" for name in applied_to(parser))
        added = _callables(runner).keys() - _originals[runner].keys()
        yield from (name for name in added if name.lstrip("_").startswith("execute"))
