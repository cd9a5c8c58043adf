"""Notices when a suite replaces a part of this package. Rust can then no longer stand in for it."""

from __future__ import annotations

_originals: list[tuple[object, dict[str, object]]] = []


def watch(*owners: object) -> None:
    """Remembers the functions and classes that these modules or classes hold now."""
    for owner in owners:
        members = vars(owner).items()
        _originals.append((owner, {name: value for name, value in members if callable(value)}))


def any_applied() -> bool:
    return any(
        vars(owner).get(name) is not value
        for owner, members in _originals
        for name, value in members.items()
    )
