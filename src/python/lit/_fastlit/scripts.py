"""Runs scripts in the engine. `src/python/scripts.rs` is the other side."""

from __future__ import annotations

import os
import sys

from lit._fastlit import engine, errors, export

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterable, Iterator

    from lit.Test import Test


class ScriptFatal(Exception):
    """A script cannot be run at all, so another attempt would not help."""


class TestUpdaterException(Exception):
    """One of `lit_config.test_updaters` raised an exception."""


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
    limit = config.maxIndividualTestTime or getattr(lit_config, "maxIndividualTestTime", 0)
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
        **options,
    }
    environment = dict(config.environment), export.environment
    return engine.connected().call_sharing(
        "run_script", {"script": script}, environment=environment
    )


def may_update(test: Test, lit_config: Any, external_shell: bool) -> bool:
    wanted = getattr(lit_config, "update_tests", False)
    return wanted and not external_shell and not test.isExpectedToFail()


def update(test: Test, lit_config: Any, lines: list[str], cwd: str, ran: Any) -> str | None:
    """Offers each failed command of an attempt to the updaters. Returns the last answer."""
    from types import SimpleNamespace

    answer = None
    folders = [cwd or ""]
    for words, stdout, stderr, exit_code in ran["commands"] if ran["timeout"] is None else ():
        if exit_code == 0:
            _follow_folder_change(words, folders)
            continue
        result = SimpleNamespace(
            command=SimpleNamespace(args=words),
            cwd=folders[-1],
            stdout=stdout,
            stderr=stderr,
            exitCode=exit_code,
            timeoutReached=False,
            outputFiles=[],
        )
        try:
            answers = (updater(result, test, lines) for updater in lit_config.test_updaters)
            answer = next(filter(None, answers), answer)
        except Exception:
            problem = f"Exception occurred in test updater:\n{errors.describe_current()}"
            raise TestUpdaterException(ran["stdout"] + problem) from None
    return answer


def _follow_folder_change(words: list[str], folders: list[str]) -> None:
    if words[0] == "popd":
        folders.pop()
    elif words[0] in ("cd", "pushd"):
        target = os.path.join(folders.pop() if words[0] == "cd" else folders[-1], words[-1])
        folders.append(target)
