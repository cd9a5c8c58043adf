"""The classes that suites derive their own formats from."""

from __future__ import annotations

import os

import lit.Test
import lit.util
from lit._fastlit import patches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Iterator

    from lit.LitConfig import LitConfig
    from lit.Test import Result, Test, TestSuite
    from lit.TestingConfig import TestingConfig


class TestFormat:
    def getTestsForPath(
        self,
        testSuite: TestSuite,
        path_in_suite: tuple[str, ...],
        litConfig: LitConfig,
        localConfig: TestingConfig,
    ) -> Iterator[Test]:
        """The tests that one file stands for, which may be none or many."""
        yield lit.Test.Test(testSuite, path_in_suite, localConfig)


class FileBasedTest(TestFormat):
    """Each file with one of the config's suffixes is a test."""

    def getTestsForPath(
        self,
        testSuite: TestSuite,
        path_in_suite: tuple[str, ...],
        litConfig: LitConfig,
        localConfig: TestingConfig,
    ) -> Iterator[Test]:
        name = path_in_suite[-1]
        is_left_out = name.startswith(".") or name in localConfig.excludes
        if name.endswith(tuple(localConfig.suffixes)) and not is_left_out:
            yield lit.Test.Test(testSuite, path_in_suite, localConfig)

    def getTestsInDirectory(
        self,
        testSuite: TestSuite,
        path_in_suite: tuple[str, ...],
        litConfig: LitConfig,
        localConfig: TestingConfig,
    ) -> Iterator[Test]:
        for entry in list(os.scandir(testSuite.getSourcePath(path_in_suite))):
            if not entry.is_dir():
                path = (*path_in_suite, entry.name)
                yield from self.getTestsForPath(testSuite, path, litConfig, localConfig)


class ExecutableTest(FileBasedTest):
    """Each test is a program, which passes by exiting with 0."""

    def execute(self, test: Test, litConfig: LitConfig) -> Result:
        if test.config.unsupported:
            return lit.Test.Result(lit.Test.UNSUPPORTED, "Test is unsupported")
        limit = test.config.maxIndividualTestTime
        try:
            out, err, status = lit.util.executeCommand([test.getSourcePath()], timeout=limit)
        except lit.util.ExecuteCommandTimeoutException as late:
            return lit.Test.Result(lit.Test.TIMEOUT, late.out + late.err + late.msg)
        return (
            lit.Test.Result(lit.Test.FAIL, out + err) if status else lit.Test.Result(lit.Test.PASS)
        )


patches.watch(FileBasedTest)
