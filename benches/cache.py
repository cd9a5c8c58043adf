#!/usr/bin/env python3
"""Time `--cache` on the passing tests of a real suite.

Each round has an uncached run, a first run on an empty store, and a second run. Each figure is a
median. Fails if the second run is not 20 times faster than the baseline (lit if it is given, or
else the uncached run), or if recording slows the first run by more than 15%.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

LEAST_SPEEDUP = 20.0
MOST_SLOWDOWN = 1.15


@dataclass
class Usage:
    wall: float
    cpu: float


def measure(command: list[str], store: str) -> tuple[Usage, str]:
    """Returns the last line of output too, which is the cache's summary."""
    environment = {**os.environ, "XDG_CACHE_HOME": store}
    before, start = os.times(), time.perf_counter()
    run = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    wall, after = time.perf_counter() - start, os.times()
    if run.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{run.stdout[-2000:]}{run.stderr[-2000:]}")
    cpu = after.children_user + after.children_system
    usage = Usage(wall, cpu - before.children_user - before.children_system)
    return usage, run.stdout.splitlines()[-1]


def only_passing(fastlit: str, arguments: list[str]) -> list[str]:
    """The option that leaves out the tests which fail, as they are expected to or not."""
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.json")
        subprocess.run([fastlit, *arguments, "-o", report], capture_output=True, check=False)
        tests = json.loads(report.read_text())["tests"]
    passed = sum(test["code"] == "PASS" for test in tests)
    if passed == 0:
        sys.exit("no test passes")
    print(f"{passed} passing tests")
    failed = [test["name"] for test in tests if test["code"] not in ("PASS", "UNSUPPORTED")]
    names = "|".join(re.escape(name).replace("\\ ", " ") for name in failed)
    return [f"--filter-out=^({names})$"] if failed else []


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fastlit", default="target/release/fastlit")
    parser.add_argument("--lit", help="lit in a virtual environment")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--jobs", default="2")
    parser.add_argument("paths", nargs="+")
    options = parser.parse_args()
    if options.lit:
        os.environ["FASTLIT_PYTHON"] = str(Path(options.lit).absolute().with_name("python"))
    arguments = [*options.paths, f"-j{options.jobs}"]
    arguments += only_passing(options.fastlit, arguments)
    commands = {
        **({"lit": [options.lit]} if options.lit else {}),
        "uncached": [options.fastlit],
        "first run": [options.fastlit, "--cache"],
        "second run": [options.fastlit, "--cache"],
    }

    usages: dict[str, list[Usage]] = {name: [] for name in commands}
    for _ in range(options.rounds):
        with tempfile.TemporaryDirectory() as store:
            # fastlit keeps its Python package there too, which no timed run should have to write.
            measure([options.fastlit, *options.paths, "--show-suites"], store)
            for name, command in commands.items():
                usage, summary = measure([*command, *arguments], store)
                usages[name].append(usage)
    medians = {
        name: Usage(
            statistics.median(usage.wall for usage in column),
            statistics.median(usage.cpu for usage in column),
        )
        for name, column in usages.items()
    }

    print("| run | wall | CPU |\n|---|---|---|")
    for name, usage in medians.items():
        print(f"| {name} | {usage.wall:.2f} s | {usage.cpu:.2f} s |")
    print(summary)
    baseline = next(iter(commands))
    old, uncached, first, second = (
        medians[name] for name in (baseline, "uncached", "first run", "second run")
    )
    speedup, slowdown = old.wall / second.wall, first.wall / uncached.wall
    print(f"second run: {speedup:.1f}x faster than {baseline} (CPU {old.cpu / second.cpu:.1f}x)")
    print(f"recording: {slowdown - 1:+.1%} (CPU {first.cpu / uncached.cpu - 1:+.1%})")
    return 0 if speedup >= LEAST_SPEEDUP and slowdown <= MOST_SLOWDOWN else 1


if __name__ == "__main__":
    sys.exit(main())
