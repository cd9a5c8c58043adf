"""What discovery has made. The runner refers to each object by its index."""

from __future__ import annotations

from lit.Test import Test

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lit.LitConfig import LitConfig
    from lit.Test import TestSuite
    from lit.TestingConfig import TestingConfig


class Store:
    def __init__(self, lit_config: LitConfig) -> None:
        self.lit_config = lit_config
        self.configs: list[TestingConfig] = []
        # By the index of the root config.
        self.suites: dict[int, TestSuite] = {}
        # Only those that a format's own discovery made.
        self.tests: list[Test] = []

    def test(self, suite: int, config: int, index: int | None, path: str) -> Test:
        if index is None:
            return Test(self.suites[suite], components(path), self.configs[config])
        return self.tests[index]


def components(path: str) -> tuple[str, ...]:
    return tuple(path.split("/")) if path else ()
