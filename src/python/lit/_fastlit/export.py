"""Turns configs into the plain data of `src/python/wire.rs`."""

from __future__ import annotations

from lit._fastlit import patches
from lit._fastlit.engine import to_runner
from lit.formats import FileBasedTest, GoogleTest, ShTest
from lit.TestingConfig import SubstituteCaptures

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterable, Mapping

    from lit.LitConfig import LitConfig
    from lit.TestingConfig import TestingConfig

# The values of `re.I`, `re.M`, `re.S` and `re.X`.
_INLINE_FLAGS = {"i": 2, "m": 8, "s": 16, "x": 64}


def _inherits(test_format: object, base: type, *methods: str) -> bool:
    """Whether these methods of a format are the ones that `base` has."""
    return all(
        getattr(getattr(test_format, name, None), "__func__", None) is getattr(base, name)
        for name in methods
    )


def _is_googletest(test_format: object) -> bool:
    methods = "getTestsInDirectory", "execute", "prepareCmd"
    return _inherits(test_format, GoogleTest, *methods) and not patches.applied_to(GoogleTest)


def _googletest_launcher(test_format: Any, lit_config: LitConfig) -> object:
    program, script = (test_format.prepareCmd([name])[:-1] for name in ("tests", "tests.py"))
    return {
        "program": list(map(to_runner, program)),
        "script": list(map(to_runner, script)),
        "is_sharded": bool(lit_config.gtest_sharding),
    }


def _finder(config: TestingConfig, lit_config: LitConfig) -> object:
    test_format = config.test_format
    if test_format is None:
        return "Nothing"
    if _is_googletest(test_format):
        search = {
            "folders": test_format.test_sub_dirs,
            "suffixes": list(test_format.test_suffixes),
            "prefixes": list(test_format.test_prefixes or [""]),
            "launcher": _googletest_launcher(test_format, lit_config),
            "environment": environment(config.environment),
        }
        return {"GoogleTest": search}
    return "Suffixes" if _finds_by_suffix(test_format) else "Python"


def _finds_by_suffix(test_format: object) -> bool:
    methods = "getTestsInDirectory", "getTestsForPath"
    return _inherits(test_format, FileBasedTest, *methods) and not patches.any_applied()


def strings(values: Iterable[object]) -> list[str]:
    """Drops what cannot equal a name, such as the None that an unset site value leaves."""
    return [value for value in values if isinstance(value, str)]


def listing(
    config: TestingConfig, lit_config: LitConfig, source_root: str | None, exec_root: str | None
) -> object:
    return {
        "name": config.name,
        "source_root": source_root and to_runner(source_root),
        "exec_root": exec_root and to_runner(exec_root),
        "suffixes": strings(config.suffixes),
        "excludes": strings(config.excludes),
        "standalone_tests": bool(config.standalone_tests),
        "finder": _finder(config, lit_config),
    }


def environment(variables: Mapping[str, Any]) -> list[object]:
    return [(to_runner(name), to_runner(value)) for name, value in variables.items()]


def substitutions(pairs: Iterable[Any]) -> list[tuple[str, str, bool]]:
    return [
        (key, value, False) if type(key) is type(value) is str else _substitution(key, value)
        for key, value in pairs
    ]


def _substitution(key: Any, value: Any) -> tuple[str, str, bool]:
    if not isinstance(key, str):
        flags = "".join(letter for letter, bit in _INLINE_FLAGS.items() if key.flags & bit)
        key = f"(?{flags}){key.pattern}" if flags else key.pattern
    if isinstance(value, str):
        return key, value, False
    # lit asks any other object to escape its own backslashes, and takes the rest as a template.
    if not hasattr(value, "replace") or hasattr(value, "__fspath__"):
        raise TypeError(f"the substitution for '{key}' must be a string, not {value!r}")
    return key, str(value.replace("\\", "\\\\")), True


def _is_constant(pair: Any) -> bool:
    """Any other value may compute its text anew for each test."""
    return isinstance(pair[1], str) or type(pair[1]) is SubstituteCaptures


def _script_settings(config: TestingConfig, lit_config: LitConfig) -> dict[str, object] | None:
    """What Rust needs to run the config's tests by itself, if it can."""
    test_format = config.test_format
    if _is_googletest(test_format):
        launcher = {"google_test": _googletest_launcher(test_format, lit_config)}
        return {"format": launcher, "environment": environment(config.environment)}
    if lit_config.update_tests or not _finds_by_suffix(test_format):
        return None
    if not _inherits(test_format, ShTest, "execute"):
        return None
    try:
        pairs = [*test_format.extra_substitutions, *config.substitutions]
        if not all(map(_is_constant, pairs)):
            return None
        shell = {
            "external_shell": bool(test_format.execute_external),
            "preamble": [str(line) for line in test_format.preamble_commands],
        }
        return {
            "format": {"sh": shell},
            "environment": environment(config.environment),
            "substitutions": substitutions(pairs),
        }
    except (AttributeError, IndexError, TypeError, ValueError):
        # As in lit, a bad value costs only the tests that it applies to. A worker will name it.
        return None


def config(config: TestingConfig, lit_config: LitConfig) -> dict[str, object]:
    group = config.parallelism_group
    data = {
        "name": str(config.name),
        "format": "missing" if config.test_format is None else "python",
        "environment": [],
        "features": strings(config.available_features),
        "substitutions": [],
        "recursion_limit": config.recursiveExpansionLimit,
        "unsupported": bool(config.unsupported),
        "limit_to_features": strings(config.limit_to_features),
        "pipefail": bool(config.pipefail),
        "warm_tools": warm_tools(config),
        "timeout": whole_seconds(config.maxIndividualTestTime),
        "retries": max(getattr(config, "test_retry_attempts", None) or 0, 0),
        "parallelism_group": None if group is None or callable(group) else str(group),
        "switches": switches(lit_config, getattr(config.test_format, "execute_external", False)),
    }
    data.update(_script_settings(config, lit_config) or _shown_settings(config))
    return data


def _shown_settings(config: TestingConfig) -> dict[str, object]:
    """For a config whose tests run in Python, what `--show-suites` prints."""
    pairs = (pair for pair in config.substitutions if len(pair) == 2)
    return {"substitutions": [(str(key), str(value), False) for key, value in pairs]}


def switches(lit_config: LitConfig, needs_bash: bool) -> object:
    """The options that configs may have changed."""
    return (
        bool(lit_config.noExecute),
        bool(lit_config.per_test_coverage),
        list(map(str, lit_config.valgrindArgs)) if lit_config.useValgrind else [],
        to_runner(lit_config.getBashPath()) if needs_bash else None,
    )


def warm_tools(config: TestingConfig) -> bool | None:
    wish = getattr(config, "warm_tools", None)
    return None if wish is None else bool(wish)


def whole_seconds(limit: float | None) -> int:
    return max(-int(-(limit or 0) // 1), 0)
