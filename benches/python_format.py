#!/usr/bin/env python3
"""Time a format written in Python beside LLVM's lit, on trivial tests.

The format has the shape of SYCL's: it parses with a keyword of its own, changes the test's config,
expands each run line for a device, and then expands and runs the whole script. Fails if a test
costs more than a third of what it costs under lit.
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

GOAL = 3

CONFIG = """
sys.path.insert(0, os.path.dirname(__file__))
import devices

config.name = "bench"
config.suffixes = [".test"]
config.test_format = devices.Format()
config.recursiveExpansionLimit = 10
config.available_features.update(f"feature-{index}" for index in range(30))
config.substitutions += [(f"%option{index}_", f"--option={index}") for index in range(40)]
"""

FORMAT = """
import lit.formats
import lit.TestRunner as runner


class Format(lit.formats.ShTest):
    def execute(self, test, lit_config):
        driver = runner.IntegratedTestKeywordParser("DRIVER:", runner.ParserKind.LIST)
        script = runner.parseIntegratedTestScript(test, [driver])
        if isinstance(script, lit.Test.Result):
            return script
        features = test.config.available_features = test.config.available_features | {"gpu"}
        conditions = dict.fromkeys(features, True)
        limit = test.config.recursiveExpansionLimit
        for step in script:
            on_device = step.command.replace("%{run}", "env DEVICE=gpu")
            [step.command] = runner.applySubstitutions([on_device], [], conditions, limit)
        folder, base = runner.getTempPaths(test)
        substitutions = runner.getDefaultSubstitutions(test, folder, base)
        lines = runner.applySubstitutions(script, substitutions, conditions, limit)
        return runner._runShTest(test, lit_config, False, lines, base)
"""

HEADER = "REQUIRES: feature-1\nDRIVER: 5\n"
WORKLOADS = {
    "no program": "RUN: : %s %option7_ %if gpu %{ %t %}\n",
    "a tool piped into FileCheck": "RUN: %{run} tr a-z A-Z < %s | FileCheck %s\ntext\nCHECK: {{^}}TEXT\n",
}


def seconds(runner: str, path: Path) -> float:
    start = time.perf_counter()
    subprocess.run([runner, "-j2", "-q", path], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def cost_of_a_test(runners: list[str], script: str, tests: int, rounds: int) -> list[float]:
    """For each runner, the seconds that one more test adds to a run at -j2."""
    with tempfile.TemporaryDirectory() as name:
        suite = Path(name)
        (suite / "lit.cfg.py").write_text(CONFIG)
        (suite / "devices.py").write_text(FORMAT)
        for index in range(tests + 1):
            (suite / f"{index}.test").write_text(HEADER + script)
        # Taking turns spreads the machine's noise over both runners.
        extra = [
            [seconds(runner, suite) - seconds(runner, suite / "0.test") for runner in runners]
            for _ in range(rounds)
        ]
    return [statistics.median(times) / tests for times in zip(*extra)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lit", required=True, help="lit in a virtual environment")
    parser.add_argument("--fastlit", default="target/release/fastlit")
    parser.add_argument("--tools", help="the folder with LLVM's FileCheck")
    parser.add_argument("--tests", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    os.environ["FASTLIT_PYTHON"] = str(Path(options.lit).absolute().with_name("python"))
    if options.tools:
        os.environ["PATH"] = os.pathsep.join([options.tools, os.environ["PATH"]])

    print("| each test runs | lit | fastlit | ratio | goal |\n|---|---|---|---|---|")
    all_met = True
    for title, script in WORKLOADS.items():
        runners = [options.lit, options.fastlit]
        theirs, ours = cost_of_a_test(runners, script, options.tests, options.rounds)
        ratio = theirs / ours
        print(
            f"| {title} | {theirs * 1000:.2f} ms | {ours * 1000:.2f} ms | {ratio:.1f}x | {GOAL}x |"
        )
        all_met &= ratio >= GOAL
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
