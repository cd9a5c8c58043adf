"""The format of tests with RUN lines. Unless a suite changes it, the runner runs it in Rust."""

from __future__ import annotations

import sys

from lit._fastlit import launcher, patches
from lit.formats.base import FileBasedTest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from lit.LitConfig import LitConfig
    from lit.Test import Result, Test


class ShTest(FileBasedTest):
    def __init__(
        self,
        execute_external: bool = False,
        extra_substitutions: list[Any] | None = None,
        preamble_commands: list[str] | None = None,
        force_execute_external: bool = False,
    ) -> None:
        self.execute_external = execute_external
        self.extra_substitutions = [] if extra_substitutions is None else extra_substitutions
        self.preamble_commands = [] if preamble_commands is None else preamble_commands
        if execute_external and not force_execute_external:
            _offer_shell_feature()

    def execute(self, test: Test, litConfig: LitConfig) -> Result:
        import lit.TestRunner

        return lit.TestRunner.executeShTest(
            test, litConfig, self.execute_external, self.extra_substitutions, self.preamble_commands
        )


def _offer_shell_feature() -> None:
    """lit 23 refuses this config, so it was written for a `lit.llvm` that had the feature."""
    llvm_config = getattr(sys.modules.get("lit.llvm"), "llvm_config", None)
    if llvm_config is not None and not llvm_config.use_lit_shell and launcher.tree is None:
        llvm_config.config.available_features.add("shell")


patches.watch(ShTest)
