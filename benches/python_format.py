#!/usr/bin/env python3
"""Time a format written in Python beside LLVM's lit, on tests that run one cheap program.

The format has the shape of SYCL's: it parses with a keyword of its own, changes the test's config,
expands each run line for a device, and then expands and runs the whole script. Fails if a test
costs more than a third of what it costs under lit. Both runners should use the same Python.
"""

from __future__ import annotations

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

GOAL = 3.0
TESTS = 2000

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

TEST = "REQUIRES: feature-1\nDRIVER: 5\nRUN: %{run} true %s %option7_ %if gpu %{ %t %}\n"


def seconds(runner: str, path: Path) -> float:
    start = time.perf_counter()
    subprocess.run([runner, "-j2", "-q", path], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fastlit", help="a release build")
    parser.add_argument("lit")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    runners = [options.lit, options.fastlit]
    with tempfile.TemporaryDirectory() as name:
        suite = Path(name)
        (suite / "lit.cfg.py").write_text(CONFIG)
        (suite / "devices.py").write_text(FORMAT)
        for index in range(TESTS):
            (suite / f"{index}.test").write_text(TEST)
        # Taking turns spreads the machine's noise over both runners.
        rounds = [
            [seconds(runner, path) for path in (suite / "0.test", suite) for runner in runners]
            for _ in range(options.rounds)
        ]
    lit_one, our_one, lit_all, our_all = map(statistics.median, zip(*rounds))
    lit_each, our_each = (lit_all - lit_one) / (TESTS - 1), (our_all - our_one) / (TESTS - 1)

    print(f"{'':20} {'lit ms':>9} {'ours ms':>9} {'ratio':>6}")
    for title, theirs, ours in [
        ("one test", lit_one, our_one),
        (f"{TESTS} tests", lit_all, our_all),
        ("each further test", lit_each, our_each),
    ]:
        print(f"{title:20} {theirs * 1000:9.3f} {ours * 1000:9.3f} {theirs / ours:5.1f}x")
    if lit_each / our_each < GOAL:
        print(f"missed: the goal for each further test is {GOAL}x")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
