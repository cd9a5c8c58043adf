"""Runs scripts in the engine. `src/python/scripts.rs` is the other side."""

from __future__ import annotations

import sys

from lit._fastlit import engine, export
from lit.LitConfig import LitConfig

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterable, Iterator

    from lit.Test import Test


class ScriptFatal(Exception):
    """A script cannot be run at all, so another attempt would not help."""


class ScriptOutput(tuple):  # type: ignore[type-arg]
    """Output, error output, exit code, timeout message and what an updater said.

    Older releases of lit lacked the last, so a format that unpacks four values is given four.
    """

    def __iter__(self) -> Iterator[Any]:
        import opcode

        frame = sys._getframe(1)
        instruction = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2]
        wants_four = instruction == bytes([opcode.opmap["UNPACK_SEQUENCE"], 4])
        return iter(self[: 4 if wants_four else 5])


def run(
    test: Test,
    lit_config: Any,
    lines: Iterable[str],
    temp_base: str,
    cwd: str,
    external_shell: bool,
    **options: object,
) -> Any:
    """Formats may pass any object for `lit_config`, so little is asked of it."""
    config = test.config
    # While configs load, the limit for all suites has not been copied into them yet.
    limit = config.maxIndividualTestTime or getattr(lit_config, "maxIndividualTestTime", 0)
    is_real = isinstance(lit_config, LitConfig)
    script = {
        "lines": list(lines),
        "name": test.getFullName(),
        "path": "/".join(test.path_in_suite),
        "cwd": engine.locate(cwd or "."),
        "temp_base": engine.locate(temp_base),
        "external_shell": bool(external_shell),
        "pipefail": bool(config.pipefail),
        "warm_tools": export.warm_tools(config),
        "timeout": export.whole_seconds(limit),
        "switches": export.switches(lit_config, external_shell) if is_real else None,
        **options,
    }
    environment = dict(config.environment), export.environment
    return engine.connected().call_sharing(
        "run_script", {"script": script}, environment=environment
    )
