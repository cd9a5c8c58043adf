"""The steps of running a test with RUN lines. Each is a call into the runner's engine."""

from __future__ import annotations

import os
import sys

from lit import Test
from lit._fastlit import engine, export, patches, scripts
from lit._fastlit.directives import (
    CommandDirective,
    ExpandableScriptDirective,
    IntegratedTestKeywordParser,
    ParserKind,
    SubstDirective,
    buildPdbgCommand,
)
from lit._fastlit.engine import to_runner
from lit._fastlit.scripts import ScriptFatal
from lit._fastlit.updates import TestUpdaterException, may_update, update

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Iterable, Iterator, Sequence

__all__ = [
    "CommandDirective",
    "ExpandableScriptDirective",
    "IntegratedTestKeywordParser",
    "ParserKind",
    "ScriptFatal",
    "SubstDirective",
    "TestUpdaterException",
    "applySubstitutions",
    "buildPdbgCommand",
    "executeScript",
    "executeScriptInternal",
    "executeShTest",
    "getDefaultSubstitutions",
    "getTempPaths",
    "parseIntegratedTestScript",
    "parseIntegratedTestScriptCommands",
]

kIsWindows = os.name == "nt"
kDevNull = "/dev/null"
# Splits what `buildPdbgCommand` makes.
kPdbgRegex = r"""%dbg\(([^)'"]*)\)((?:.|\n)*)"""


def parseIntegratedTestScriptCommands(
    source_path: str, keywords: Iterable[str]
) -> Iterator[tuple[int, str, str]]:
    """The number, the keyword and the rest of each line that holds one of `keywords`."""
    found, problem = engine.call("scan", file=engine.locate(source_path), keywords=list(keywords))
    yield from map(tuple, found)
    if problem:
        raise ValueError(problem)


def _parseKeywords(
    sourcepath: str,
    additional_parsers: Iterable[IntegratedTestKeywordParser] = (),
    require_script: bool = True,
) -> dict[str, Any]:
    """Each keyword's value, or None. RUN, DEFINE and REDEFINE share one list of directives."""
    parsers = list(additional_parsers)
    parsed = engine.call(
        "parse_script",
        file=engine.locate(sourcepath),
        keywords=[parser.keyword for parser in parsers],
        needs_run_line=bool(require_script),
    )
    steps = [_directive(*step) for step in parsed["steps"]]
    values: dict[str, Any] = {keyword: value or None for keyword, value in parsed["values"].items()}
    values["RUN:"] = values["DEFINE:"] = values["REDEFINE:"] = steps
    for index, number, text in parsed["others"]:
        parsers[index].parseLine(number, text)
    for parser in parsers:
        parser.check_complete()
        values[parser.keyword] = parser.getValue()
    return values


def _directive(first: int, last: int, keyword: str, text: str) -> ExpandableScriptDirective:
    if keyword == "RUN:":
        return CommandDirective(first, last, keyword, text)
    return SubstDirective(first, last, keyword, keyword == "DEFINE:", text)


def parseIntegratedTestScript(
    test: Test.Test,
    additional_parsers: Iterable[IntegratedTestKeywordParser] = (),
    require_script: bool = True,
) -> list[Any] | Test.Result:
    """Reads a test's directives into `test`. Returns its script, or why it is not to be run."""
    try:
        values = _parseKeywords(test.getSourcePath(), additional_parsers, require_script)
    except ValueError as error:
        return Test.Result(Test.UNRESOLVED, str(error))
    test.xfails.extend(values["XFAIL:"] or ())
    test.requires.extend(values["REQUIRES:"] or ())
    test.unsupported.extend(values["UNSUPPORTED:"] or ())
    (test.allowed_retries,) = values["ALLOW_RETRIES:"] or [test.allowed_retries]

    if test.exclude_xfail and test.isExpectedToFail():
        return Test.Result(Test.EXCLUDED, "excluding XFAIL tests")
    if culprits := test.getMissingRequiredFeatures():
        reason = "requires the following unavailable features"
    elif culprits := test.getUnsupportedFeatures():
        reason = "does not support the following features and/or targets"
    elif not test.isWithinFeatureLimits():
        reason = "does not require any of the features specified in limit_to_features"
        culprits = sorted(test.config.limit_to_features)
    else:
        script: list[Any] = values["RUN:"]
        return script
    return Test.Result(Test.UNSUPPORTED, f"Test {reason}: {', '.join(culprits)}")


def getTempPaths(test: Test.Test) -> tuple[str, str]:
    """The folder for the test's temporary files, and the start of their paths."""
    folder, name = os.path.split(test.getExecPath())
    folder = os.path.join(folder, "Output")
    return folder, os.path.join(folder, name)


def getDefaultSubstitutions(
    test: Test.Test, tmpDir: str, tmpBase: str, normalize_slashes: bool = False
) -> list[Any]:
    """The config's substitutions, then the built-in ones such as `%s` and `%t`."""
    channel = engine.connected()
    paths = {
        "source": to_runner(test.getSourcePath()),
        "temp_dir": to_runner(tmpDir),
        "temp_base": to_runner(tmpBase),
        "forward_slashes": bool(normalize_slashes),
    }
    with channel.lock:
        channel.built_ins = list(channel.call("built_in_substitutions", paths).items())
        return [*test.config.substitutions, *channel.built_ins]


def applySubstitutions(
    script: Iterable[Any],
    substitutions: list[Any],
    conditions: Iterable[str] = (),
    recursion_limit: int | None = None,
) -> list[str]:
    """Expands strings and directives into command lines. DEFINE changes `substitutions` too."""
    steps = list(script)
    channel = engine.connected()
    with channel.lock:
        first, last = _split_around(channel.built_ins, list(substitutions))
        arguments = {
            "steps": [_step(step) for step in steps],
            "after_built_ins": None if last is None else export.substitutions(last),
            "recursion_limit": recursion_limit,
        }
        lines: list[str] = channel.call_sharing(
            "expand",
            arguments,
            substitutions=(export.substitutions(first), list),
            features=(set(conditions), export.strings),
        )
    for step in steps:
        if isinstance(step, SubstDirective):
            step.adjust_substitutions(substitutions)
    return lines


def _split_around(middle: list[Any], items: list[Any]) -> tuple[list[Any], list[Any] | None]:
    """What comes before and after `middle`; or all the items and None, if it is not among them."""
    if middle and middle[0] in items:
        start = items.index(middle[0])
        if items[start : start + len(middle)] == middle:
            return items[:start], items[start + len(middle) :]
    return items, None


def _step(step: Any) -> object:
    if isinstance(step, str):
        return 0, 0, {"Run": step}
    action: object = {"Run": getattr(step, "command", None)}
    if isinstance(step, SubstDirective):
        kind = "Define" if step.new_subst else "Redefine"
        action = {kind: {"name": step.name, "value": step.value}}
    return step.start_line_number, step.end_line_number, action


def _run_once(
    test: Test.Test,
    lit_config: Any,
    temp_base: str,
    commands: Iterable[str],
    cwd: str,
    external_shell: bool,
    streams: str,
) -> scripts.ScriptOutput:
    lines = list(commands)
    updates = may_update(test, lit_config, external_shell)
    ran = scripts.run(
        test, lit_config, lines, temp_base, cwd, external_shell, report=streams, commands=updates
    )
    if ran["fatal"]:
        raise ScriptFatal(ran["fatal"])
    updated = update(test, lit_config, lines, cwd, ran) if updates else None
    values = ran["stdout"], ran["stderr"], ran["exit_code"], ran["timeout"], updated
    return scripts.ScriptOutput(values)


def executeScriptInternal(
    test: Test.Test,
    litConfig: Any,
    tmpBase: str,
    commands: Iterable[str],
    cwd: str,
    debug: bool = True,
) -> scripts.ScriptOutput:
    """Runs lines in the internal shell. The output is a transcript if `debug`, else their own."""
    return _run_once(test, litConfig, tmpBase, commands, cwd, False, "trace" if debug else "raw")


def executeScript(
    test: Test.Test, litConfig: Any, tmpBase: str, commands: Iterable[str], cwd: str
) -> scripts.ScriptOutput:
    """Runs lines in the external shell."""
    return _run_once(test, litConfig, tmpBase, commands, cwd, True, "trace")


def _attempt_with(replacement: Callable[..., Any], *arguments: object) -> Any:
    """Has a suite's own `executeScript` or `executeScriptInternal` make an attempt."""
    try:
        stdout, stderr, status, timeout, *updated = replacement(*arguments)
    except ScriptFatal as error:
        return {"verdict": "UNRESOLVED", "output": str(error), "update": None}
    return {
        "verdict": "TIMEOUT" if timeout else "FAIL" if status else "PASS",
        "output": engine.call(
            "transcript", stdout=stdout or "", stderr=stderr or "", status=status, timeout=timeout
        ),
        "update": next(iter(updated), None),
    }


def _runShTest(
    test: Test.Test, litConfig: Any, useExternalSh: bool, script: Iterable[str], tmpBase: str
) -> Test.Result:
    """Runs expanded lines, as often as the test may be tried."""
    lines = list(script)
    cwd = os.path.dirname(test.getExecPath())
    allowed = max(test.allowed_retries or 0, 0) + 1
    shell = test, litConfig, lines, tmpBase, cwd, useExternalSh
    runner = "executeScript" if useExternalSh else "executeScriptInternal"
    is_replaced = patches.is_applied(sys.modules[__name__], runner)
    updates: list[str | None] = []
    if is_replaced or may_update(test, litConfig, useExternalSh):
        # Python has its turn in each attempt, so the engine makes one at a time.
        for attempt in range(allowed):
            if is_replaced:
                ran = _attempt_with(globals()[runner], test, litConfig, tmpBase, lines[:], cwd)
                updates.append(ran["update"])
            else:
                ran = scripts.run(*shell, report="result", commands=True, is_retry=attempt > 0)
                updates.append(update(test, litConfig, lines, cwd, ran))
            if ran["verdict"] != "FAIL":
                break
        if ran["verdict"] == "PASS" and len(updates) > 1:
            ran["verdict"] = "FIXED" if any(updates) else "FLAKYPASS"
    else:
        ran = scripts.run(*shell, report="result", retries=allowed - 1)
        updates = [None] * ran["attempts"]
    code = getattr(Test, ran["verdict"])
    return Test.Result(code, ran["output"], None, len(updates), allowed, updates)


def executeShTest(
    test: Test.Test,
    litConfig: Any,
    useExternalSh: bool,
    extra_substitutions: Sequence[Any] = (),
    preamble_commands: Sequence[str] = (),
) -> Test.Result:
    """All that `ShTest` does for a test."""
    if test.config.unsupported:
        return Test.Result(Test.UNSUPPORTED, "Test is unsupported")
    steps = parseIntegratedTestScript(test, require_script=not preamble_commands)
    if isinstance(steps, Test.Result):
        return steps
    if litConfig.noExecute:
        return Test.Result(Test.PASS)

    folder, base = getTempPaths(test)
    forward_slashes = useExternalSh or litConfig.params.get("use_normalized_slashes", False)
    defaults = getDefaultSubstitutions(test, folder, base, normalize_slashes=forward_slashes)
    lines = applySubstitutions(
        [buildPdbgCommand("preamble command line", line) for line in preamble_commands] + steps,
        [*extra_substitutions, *defaults],
        dict.fromkeys(test.config.available_features, True),
        recursion_limit=test.config.recursiveExpansionLimit,
    )
    return _runShTest(test, litConfig, useExternalSh, lines, base)


patches.watch(sys.modules[__name__], IntegratedTestKeywordParser)
