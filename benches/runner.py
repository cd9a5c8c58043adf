#!/usr/bin/env python3
"""Time fastlit beside lit on generated suites, or on a real one.

The two take turns, and each figure is a median. Fails if a workload misses its goal.
"""

from __future__ import annotations

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable

SECONDS_PER_WORKLOAD = 6.0

PYTHON_CONFIG = """\
import lit.formats
config.name = "bench"
config.suffixes = [".test"]
config.test_format = lit.formats.ShTest()
"""
YAML_CONFIG = "name: bench\nsuffixes: [.test]\n"
TOOLS_CONFIG = """\
import shutil
from lit.llvm.subst import ToolSubst
config.substitutions += [
    (ToolSubst(f"tool-{n}").regex, shutil.which("tr")) for n in range(300)
]
"""
GOOGLETEST_CONFIG = """\
import lit.formats
config.name = "bench"
config.test_format = lit.formats.GoogleTest(".", "Tests")
"""

TRIVIAL = "RUN: :\n"
PIPED = "RUN: tr a-z A-Z < %s | FileCheck %s\nsome text\nCHECK: {{^}}SOME TEXT\n"
HELPERS = """\
RUN: rm -rf %t && split-file %s %t
RUN: env LC_ALL=C tr a-z A-Z < %t/in > %t/out
RUN: diff %t/out %t/expected
RUN: cat %t/out | count 2
RUN: tr a-z b-za < %t/in > %t/other
RUN: not diff %t/other %t/expected
#--- in
one
two
#--- expected
ONE
TWO
"""


@dataclass
class Workload:
    name: str
    tests: int
    script: str = TRIVIAL
    goal: float = 2.0
    options: list[str] = field(default_factory=list)
    config: str = PYTHON_CONFIG
    # With a lit.yaml, fastlit gets a suite of its own, and lit may get another script.
    yaml: str | None = None
    lit_script: str | None = None
    own_options: list[str] = field(default_factory=list)
    lit_runs: int = 1
    megabytes: float | None = None
    prepare: Callable[[Path], None] | None = None


def write_long_list(root: Path) -> None:
    names = (
        f"  bench :: d{n % 10_000 // 500}/t{n % 10_000}.test if f{n}\n" for n in range(100_000)
    )
    (root / "list.txt").write_text("".join(names))


def build_googletest(root: Path) -> None:
    cases = "".join(f"TEST(Suite{n % 50}, Case{n}) {{}}\n" for n in range(500))
    (root / "unit.cpp").write_text("#include <gtest/gtest.h>\n" + cases)
    libraries = ["-lgtest", "-lgtest_main", "-pthread"]
    subprocess.run(["c++", "unit.cpp", "-o", "Unit0Tests", *libraries], cwd=root, check=True)
    for copy in range(1, 20):
        shutil.copy(root / "Unit0Tests", root / f"Unit{copy}Tests")


def report(name: str, option: str) -> Workload:
    return Workload(f"10,000 trivial tests, {name} report", 10_000, options=[option, "report"])


WORKLOADS = [
    Workload("2,000 tests: a tool piped into FileCheck", 2000, PIPED, 4.5),
    Workload("200 tests: helper tools", 200, HELPERS, 25),
    Workload("one test, Python config", 1, PIPED, 3),
    Workload("one test, lit.yaml", 1, PIPED, 15, yaml=YAML_CONFIG),
    Workload("--show-tests on 50,000 tests", 50_000, goal=6, options=["--show-tests"]),
    Workload("50,000 trivial tests", 50_000, goal=10, megabytes=60),
    Workload(
        "2,000 tests, 300 tool substitutions",
        2000,
        PIPED.replace("tr ", "tool-150 "),
        config=PYTHON_CONFIG + TOOLS_CONFIG,
    ),
    Workload(
        "1,000 tests on 3 variants",
        1000,
        "RUN: %{run} tr a-z A-Z < %s > %t\nRUN: FileCheck %s < %t\nCHECK: FILECHECK\n",
        yaml=YAML_CONFIG + "variants: {a: {env: {V: a}}, b: {env: {V: b}}, c: {env: {V: c}}}\n",
        lit_script="RUN: env V=a tr a-z A-Z < %s > %t\nRUN: FileCheck %s < %t\n" * 3
        + "CHECK: FILECHECK\n",
    ),
    Workload("1,000 tests, --matrix of 2", 1000, PIPED, own_options=["--matrix=p=a,b"], lit_runs=2),
    Workload(
        "10,000 trivial tests, a list of 100,000",
        10_000,
        own_options=["--xfail-file=list.txt"],
        prepare=write_long_list,
    ),
    report("JSON", "-o"),
    report("JUnit", "--xunit-xml-output"),
    report("ResultDB", "--resultdb-output"),
    report("time-trace", "--time-trace-output"),
    Workload("10,000 GoogleTest cases", 0, config=GOOGLETEST_CONFIG, prepare=build_googletest),
    Workload("2,560 tests of 0.2 s at -j256", 2560, "RUN: sleep 0.2\n", 1, options=["-j256"]),
]


@dataclass
class Usage:
    seconds: float
    megabytes: float
    # The runner's own share of the CPU time of all that it ran.
    own_share: float


def measure(command: list[str], folder: Path, may_fail: bool) -> Usage:
    start = time.perf_counter()
    child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    seconds = time.perf_counter() - start
    ticks = Path(f"/proc/{child.pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.WEXITSTATUS(status)
    if status != 0 and not (may_fail and child.returncode == 1):
        sys.exit(f"{' '.join(command)} failed in {folder}")
    own, total = sum(map(int, ticks[:2])), sum(map(int, ticks))
    return Usage(seconds, usage.ru_maxrss / 1024, own / max(total, 1))


def take_turns(runs: list[Callable[[], Usage]], least_rounds: int) -> list[Usage]:
    """A first run, of the last command, warms the caches and creates the output folders."""
    runs[-1]()
    rounds: list[list[Usage]] = []
    start = time.perf_counter()
    while len(rounds) < least_rounds or time.perf_counter() - start < SECONDS_PER_WORKLOAD:
        rounds.append([run() for run in runs])
    return [
        Usage(
            statistics.median(usage.seconds for usage in column),
            max(usage.megabytes for usage in column),
            statistics.median(usage.own_share for usage in column),
        )
        for column in zip(*rounds)
    ]


def write_suite(root: Path, config_name: str, config: str, script: str, count: int) -> Path:
    root.mkdir()
    (root / config_name).write_text(config)
    for index in range(count):
        folder = root / f"d{index // 500}"
        folder.mkdir(exist_ok=True)
        (folder / f"t{index}.test").write_text(script)
    return root


def run_workload(workload: Workload, lit: str, fastlit: str, scratch: Path, rounds: int) -> bool:
    script = workload.lit_script or workload.script
    theirs = write_suite(scratch / "lit", "lit.cfg.py", workload.config, script, workload.tests)
    ours = theirs
    if workload.yaml:
        ours = scratch / "yaml"
        write_suite(ours, "lit.yaml", workload.yaml, workload.script, workload.tests)
    if workload.prepare:
        workload.prepare(ours)
    common = [".", "-q", "-j2", *workload.options]
    old, new = take_turns(
        [
            lambda: measure([lit, *common], theirs, False),
            lambda: measure([fastlit, *common, *workload.own_options], ours, False),
        ],
        rounds,
    )
    lit_seconds = old.seconds * workload.lit_runs
    ratio = lit_seconds / new.seconds
    is_met = ratio >= workload.goal and new.megabytes <= (workload.megabytes or new.megabytes)
    print(
        f"| {workload.name} | {lit_seconds:.3f} s, {old.megabytes:.0f} MB "
        f"| {new.seconds:.3f} s, {new.megabytes:.0f} MB | {ratio:.1f}x "
        f"| {workload.goal:g}x{'' if is_met else ', missed'} |",
        flush=True,
    )
    return is_met


def run_real_suite(paths: list[str], lit: str, fastlit: str, rounds: int) -> None:
    commands = [[lit], [fastlit], [fastlit, "--warm-tools"]]

    def runner(command: list[str]) -> Callable[[], Usage]:
        return lambda: measure([*command, "-q", "-j2", *paths], Path.cwd(), True)

    old, cold, warm = take_turns([runner(command) for command in commands], rounds)
    print(f"lit: {old.seconds:.1f} s")
    for name, usage in [("fastlit", cold), ("fastlit --warm-tools", warm)]:
        print(f"{name}: {usage.seconds:.1f} s, {old.seconds / usage.seconds:.2f}x")
    print(f"the runner and its built-in tools: {cold.own_share:.1%} of the CPU time")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lit", required=True, help="lit in a virtual environment")
    parser.add_argument("--fastlit", default="target/release/fastlit")
    parser.add_argument("--tools", help="the folder with LLVM's FileCheck, not, count, split-file")
    parser.add_argument("--only", default="", help="run the workloads whose names hold this")
    parser.add_argument("--rounds", type=int, default=3, help="the fewest runs of each")
    parser.add_argument("paths", nargs="*", help="time these real tests instead")
    options = parser.parse_args()
    lit, fastlit = os.path.abspath(options.lit), os.path.abspath(options.fastlit)
    os.environ["FASTLIT_PYTHON"] = str(Path(lit).with_name("python"))
    if options.tools:
        os.environ["PATH"] = os.pathsep.join([options.tools, os.environ["PATH"]])
    if options.paths:
        run_real_suite(options.paths, lit, fastlit, options.rounds)
        return 0

    print("| workload | lit | fastlit | ratio | goal |\n|---|---|---|---|---|")
    all_met = True
    for workload in WORKLOADS:
        if options.only in workload.name:
            with tempfile.TemporaryDirectory() as scratch:
                all_met &= run_workload(workload, lit, fastlit, Path(scratch), options.rounds)
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
