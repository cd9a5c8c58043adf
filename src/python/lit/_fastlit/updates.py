"""`--update-tests`: offers a script's failed commands to `lit_config.test_updaters`."""

from __future__ import annotations

import os

from lit._fastlit import errors

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from lit.Test import Test


class TestUpdaterException(Exception):
    """One of `lit_config.test_updaters` raised an exception."""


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
