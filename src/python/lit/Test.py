"""Tests, suites and results."""

from __future__ import annotations

import os

from lit._fastlit import patches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar, Iterable, Sequence

    from lit.TestingConfig import TestingConfig


class ResultCode:
    """There is one object for each name, even across copies: formats compare codes with `is`."""

    _declared: ClassVar[dict[str, ResultCode]] = {}

    name: str
    label: str
    isFailure: bool

    def __new__(cls, name: str, label: str, isFailure: bool) -> ResultCode:  # noqa: PYI034
        code = ResultCode._declared.setdefault(name, object.__new__(cls))
        code.name, code.label, code.isFailure = name, label, isFailure
        return code

    def __reduce__(self) -> tuple[object, ...]:
        return ResultCode, (self.name, self.label, self.isFailure)

    def __repr__(self) -> str:
        return f"ResultCode({self.name!r}, {self.isFailure!r})"

    @staticmethod
    def all_codes() -> list[ResultCode]:
        return list(ResultCode._declared.values())


EXCLUDED = ResultCode("EXCLUDED", "Excluded", False)
SKIPPED = ResultCode("SKIPPED", "Skipped", False)
UNSUPPORTED = ResultCode("UNSUPPORTED", "Unsupported", False)
PASS = ResultCode("PASS", "Passed", False)
FLAKYPASS = ResultCode("FLAKYPASS", "Passed With Retry", False)
FIXED = ResultCode("FIXED", "Passed After Update", False)
XFAIL = ResultCode("XFAIL", "Expectedly Failed", False)
UNRESOLVED = ResultCode("UNRESOLVED", "Unresolved", True)
TIMEOUT = ResultCode("TIMEOUT", "Timed Out", True)
FAIL = ResultCode("FAIL", "Failed", True)
XPASS = ResultCode("XPASS", "Unexpectedly Passed", True)


class MetricValue:
    value: Any

    def format(self) -> str:
        """The value as the console shows it."""
        return str(self.todata())

    def todata(self) -> Any:
        """The value as a JSON report holds it."""
        return self.value


class IntMetricValue(MetricValue):
    def __init__(self, value: int) -> None:
        self.value = value


class RealMetricValue(MetricValue):
    def __init__(self, value: float) -> None:
        self.value = value

    def format(self) -> str:
        return f"{self.value:.4f}"


class JSONMetricValue(MetricValue):
    def __init__(self, value: object) -> None:
        import json

        json.dumps(value)  # A value that no report could hold is refused where it is made.
        self.value = value

    def format(self) -> str:
        import json

        return json.dumps(self.value, indent=2, sort_keys=True)


def toMetricValue(value: object) -> MetricValue:
    if isinstance(value, float):
        return RealMetricValue(value)
    if isinstance(value, int):
        return IntMetricValue(value)
    return value if isinstance(value, MetricValue) else JSONMetricValue(value)


class Result:
    def __init__(
        self,
        code: ResultCode,
        output: str = "",
        elapsed: float | None = None,
        attempts: int = 1,
        max_allowed_attempts: int | None = None,
        test_updater_outputs: Iterable[str | None] = (),
    ) -> None:
        self.code = code
        self.output = output
        self.elapsed = elapsed
        self.start: float | None = None
        self.pid: int | None = None
        self.attempts = attempts
        self.max_allowed_attempts = max_allowed_attempts
        self.test_updater_outputs = list(test_updater_outputs)
        self.metrics: dict[str, MetricValue] = {}
        self.microResults: dict[str, Result] = {}

    def addMetric(self, name: str, value: MetricValue) -> None:
        _add_once(self.metrics, name, value, MetricValue)

    def addMicroResult(self, name: str, microResult: Result) -> None:
        _add_once(self.microResults, name, microResult, Result)


def _add_once(table: dict[str, Any], name: str, value: object, kind: type) -> None:
    if name in table:
        raise ValueError(f"the result already has a {kind.__name__} named {name!r}")
    if not isinstance(value, kind):
        raise TypeError(f"expected a {kind.__name__} for {name!r}, not {value!r}")
    table[name] = value


class TestSuite:
    def __init__(
        self,
        name: str,
        source_root: str,
        exec_root: str,
        config: TestingConfig,
        lit_config: object = None,
    ) -> None:
        self.name = name
        self.source_root = source_root
        self.exec_root = exec_root
        self.config = config
        # The runner keeps the history of timings.
        self.test_times = None

    def getSourcePath(self, components: Sequence[str]) -> str:
        return os.path.join(self.source_root, *components)

    def getExecPath(self, components: Sequence[str]) -> str:
        return os.path.join(self.exec_root, *components)


def _with_value(wanted: bool, keyword: str, items: list[str], features: Iterable[str]) -> list[str]:
    """The feature expressions among `items` that evaluate to `wanted`."""
    if not items:
        return []
    from lit.BooleanExpression import BooleanExpression

    try:
        return [item for item in items if BooleanExpression.evaluate(item, features) == wanted]
    except ValueError as error:
        raise ValueError(f"Error in {keyword} list:\n{error}") from None


class Test:
    def __init__(
        self,
        suite: TestSuite,
        path_in_suite: Sequence[str],
        config: TestingConfig,
        file_path: str | None = None,
        gtest_json_file: str | None = None,
    ) -> None:
        self.suite = suite
        self.path_in_suite = path_in_suite
        self.config = config
        self.file_path = file_path
        self.gtest_json_file = gtest_json_file

        self.requires: list[str] = []
        self.unsupported: list[str] = []
        self.xfails: list[str] = []
        self.unsupported_not = self.xfail_not = self.exclude_xfail = False
        # Set by `--xfail`. It is not in `xfails`, as SYCL's format would then skip the test.
        self.listed_as_xfail = False
        self.allowed_retries: int = getattr(config, "test_retry_attempts", 0)

        self.result: Result | None = None
        self.previous_failure = False
        self.previous_elapsed = 0.0

    def getFullName(self) -> str:
        return f"{self.suite.config.name} :: {'/'.join(self.path_in_suite)}"

    def getSummaryName(self, printPathRelativeCWD: bool) -> str:
        return os.path.relpath(self.getFilePath()) if printPathRelativeCWD else self.getFullName()

    def getSourcePath(self) -> str:
        return self.suite.getSourcePath(self.path_in_suite)

    def getExecPath(self) -> str:
        return self.suite.getExecPath(self.path_in_suite)

    def getFilePath(self) -> str:
        return self.file_path or self.getSourcePath()

    def getMissingRequiredFeaturesFromList(self, features: Iterable[str]) -> list[str]:
        return _with_value(False, "REQUIRES", self.requires, features)

    def getMissingRequiredFeatures(self) -> list[str]:
        return self.getMissingRequiredFeaturesFromList(self.config.available_features)

    def getUnsupportedFeatures(self) -> list[str]:
        items = [] if self.unsupported_not else self.unsupported
        return _with_value(True, "UNSUPPORTED", items, self.config.available_features)

    def isWithinFeatureLimits(self) -> bool:
        """With `limit_to_features`, a test runs only if it needs one of them."""
        limits = set(self.config.limit_to_features)
        if not limits:
            return True
        others = set(self.config.available_features) - limits
        needs_one = bool(self.getMissingRequiredFeaturesFromList(others))
        return needs_one and not self.getMissingRequiredFeatures()

    def isExpectedToFail(self) -> bool:
        features = self.config.available_features
        matches = (
            item == "*" or _with_value(True, "XFAIL", [item], features) for item in self.xfails
        )
        return not self.xfail_not and (self.listed_as_xfail or any(matches))

    def setResult(self, result: Result) -> None:
        """Records the result, with its code turned round if the test was expected to fail."""
        try:
            if self.isExpectedToFail():
                result.code = {PASS: XPASS, FAIL: XFAIL}.get(result.code, result.code)
        except ValueError as error:
            result.code, result.output = UNRESOLVED, str(error)
        self.result = result

    def isFailure(self) -> bool:
        return self.result is not None and self.result.code.isFailure


patches.watch(Test, TestSuite)
