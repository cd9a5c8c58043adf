"""The `config` that a config file fills in."""

from __future__ import annotations

import os
import sys

from lit._fastlit import engine, errors

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterable, Mapping

    from lit.LitConfig import LitConfig


class SubstituteCaptures:
    """Marks a substitution's value as a template, in which `\\1` stands for a group."""

    def __init__(self, substitution: str) -> None:
        self.substitution = substitution

    def __str__(self) -> str:
        return self.substitution

    def __len__(self) -> int:
        return len(self.substitution)

    def __getitem__(self, index: int | slice) -> str:
        return self.substitution[index]

    def replace(self, pattern: str, replacement: str) -> str:
        """Declines the escaping of backslashes that plain strings undergo."""
        return self.substitution


class TestingConfig:
    test_retry_attempts: int

    def __init__(
        self,
        parent: TestingConfig | None = None,
        name: object = "<unnamed>",
        suffixes: Iterable[str] = (),
        test_format: Any = None,
        environment: Mapping[str, str] | None = None,
        substitutions: Iterable[Any] = (),
        unsupported: bool = False,
        test_exec_root: str | None = None,
        test_source_root: str | None = None,
        excludes: Iterable[str] = (),
        available_features: Iterable[str] = (),
        pipefail: bool = True,
        limit_to_features: Iterable[str] = (),
        is_early: bool = False,
        parallelism_group: Any = None,
        standalone_tests: bool = False,
        maxIndividualTestTime: int | None = 0,
    ) -> None:
        self.parent = parent
        self.name = str(name)
        self.test_source_root = test_source_root
        self.test_exec_root = test_exec_root

        self.test_format = test_format
        self.suffixes = set(suffixes)
        self.excludes = set(excludes)
        self.standalone_tests = standalone_tests

        self.available_features = set(available_features)
        self.limit_to_features = set(limit_to_features)
        self.unsupported = unsupported

        self.environment = dict(environment or {})
        self.substitutions = list(substitutions)
        self.recursiveExpansionLimit = None
        self.pipefail = pipefail
        self.parallelism_group = parallelism_group
        self.maxIndividualTestTime = maxIndividualTestTime or 0

    @staticmethod
    def fromdefaults(litConfig: LitConfig) -> TestingConfig:
        from lit._fastlit import export

        variables = engine.call(
            "default_environment",
            path=[engine.to_runner(folder) for folder in litConfig.path],
            own=export.environment(os.environ),
        )
        config = TestingConfig(
            environment=dict(map(engine.from_runner, pair) for pair in variables),  # type: ignore[misc]
            maxIndividualTestTime=litConfig.forced_time_limit,
        )
        if litConfig.useValgrind:
            config.available_features.add("valgrind")
            if litConfig.valgrindLeakCheck:
                config.available_features.add("vg_leak")
        return config

    @property
    def root(self) -> TestingConfig:
        return self.parent.root if self.parent is not None else self

    @property
    def recursiveExpansionLimit(self) -> int | None:
        return self._recursion_limit

    @recursiveExpansionLimit.setter
    def recursiveExpansionLimit(self, limit: int | None) -> None:
        if limit is not None and not isinstance(limit, int):
            raise ValueError(
                f"recursiveExpansionLimit must be either None or an integer (got <{limit}>)"
            )
        if limit is not None and limit < 0:
            raise ValueError(
                f"recursiveExpansionLimit must be a non-negative integer (got <{limit}>)"
            )
        self._recursion_limit = limit

    def load_from_path(self, path: str, litConfig: LitConfig) -> None:
        """Runs a config file on this object."""
        try:
            with open(path, "rb") as file:
                source = file.read()
        except OSError as error:
            litConfig.fatal(f"unable to load config file: {path!r}: {error.strerror}")
        scope = {
            "__name__": __name__,
            "__file__": path,
            "config": self,
            "lit_config": litConfig,
            "os": os,
            "sys": sys,
            "SubstituteCaptures": SubstituteCaptures,
            "TestingConfig": TestingConfig,
        }
        try:
            try:
                exec(compile(source, path, "exec", dont_inherit=True), scope)
                litConfig.dbg(f"... loaded config {path!r}")
            except SystemExit as request:
                # Without a status, this only means that the file has said all it has to say.
                if request.args:
                    raise
            self.finish(litConfig)
        except Exception:
            problem = errors.describe_current()
            litConfig.fatal(f"unable to parse config file {path!r}, traceback: {problem}")

    def finish(self, litConfig: LitConfig) -> None:
        """Restores the types that the next config file may count on, and applies the options."""
        for name, kind in _TYPES.items():
            value = getattr(self, name)
            if value is not None or not name.endswith("_root"):
                setattr(self, name, kind(value))

        retries = litConfig.maxRetriesPerTest
        if retries is not None and getattr(self, "test_retry_attempts", None) is None:
            self.test_retry_attempts = retries
        forced, wanted = litConfig.forced_time_limit, self.maxIndividualTestTime
        if forced is not None:
            if wanted and wanted != forced:
                suite = f"The test suite {self.name!r}"
                litConfig.note(litConfig.describe_forced_limit(suite, wanted))
            self.maxIndividualTestTime = forced


_TYPES: dict[str, Any] = {
    "name": str,
    "test_source_root": str,
    "test_exec_root": str,
    "suffixes": set,
    "excludes": set,
    "environment": dict,
    "substitutions": list,
}
