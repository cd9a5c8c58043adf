#!/usr/bin/env python3
"""Time `fastlit report` and `fastlit lint` on small and large generated inputs.

lit has neither command. Beside them stands the nearest job that Python does: loading the JSON
report, and lit reading every test's directives for `--show-used-features`. Fails if a job is
slower than its goal allows, or if ten times the job takes much more than ten times as long.
"""

from __future__ import annotations

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MAX_GROWTH = 14
RUNS = 5
STARS = "*" * 20
CONFIG = """import lit.formats
config.name = "s"
config.suffixes = [".c"]
config.test_format = lit.formats.ShTest()
config.substitutions.append(("%cc", "cc -O2"))
"""


def transcript(rng: random.Random, path: str) -> str:
    program = f"env DEVICE=gpu /build/Output/{path}.tmp.out"
    line = f"{program} | FileCheck /src/{path}"
    text = f"Exit Code: 1\n\nCommand Output (stdout):\n--\n# RUN: at line 2\n{line}\n"
    output = [f"step {step} at 0x{rng.getrandbits(40):x}" for step in range(30)]
    output += rng.choice(
        [
            [],
            [
                f"/src/{path}:{rng.randrange(99)}: int f(): Assertion `n > {rng.randrange(9)}' failed."
            ],
        ]
    )
    text += f"# executed command: {program}\n# .---command stderr------------\n"
    text += "".join(f"# | {each}\n" for each in output)
    text += "# `-----------------------------\n# error: command failed with exit status: -6\n"
    return f"{text}# executed command: FileCheck /src/{path}\n\n--\n"


def write_results(folder: Path, size: int) -> None:
    """One result in ten is a failure."""
    rng = random.Random(size)
    tests, log = [], []
    for index in range(size):
        path = f"d{index % 97}/t{index // 4}.cpp"
        name = f"s :: {path} [device{index % 4}]"
        code = "FAIL" if rng.random() < 0.1 else "PASS"
        output = transcript(rng, path) if code == "FAIL" else ""
        tests.append({"name": name, "code": code, "elapsed": rng.random(), "output": output})
        log.append(f"{code}: {name} ({index + 1} of {size})")
        if output:
            log += [f"{STARS} TEST '{name}' FAILED {STARS}", *output.split("\n"), STARS]
    (folder / "results.json").write_text(json.dumps({"elapsed": 1, "tests": tests}, indent=2))
    (folder / "ci.log").write_text("".join(f"2025-01-02T03:04:05.1234567Z {x}\n" for x in log))


def write_suite(folder: Path, size: int) -> None:
    (folder / "lit.cfg.py").write_text(CONFIG)
    run = "// RUN: %cc -S %s -o - | FileCheck %s --check-prefixes=CHECK,X86\n"
    body = "int f(int n) { return n; }\n// CHECK-LABEL: f:\n// X86-NEXT: movl {{.*}}\n" * 50
    for index in range(size):
        test = folder / f"d{index % 97}" / f"t{index}.c"
        test.parent.mkdir(exist_ok=True)
        test.write_text(run * 3 + body + ("// CHEKC: ret\n" if index % 50 == 0 else ""))


def milliseconds(commands: list[list[str]], folder: Path) -> list[float]:
    """Runs the commands in turn, so that noise falls on all alike."""
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(RUNS):
        for command, samples in zip(commands, times):
            start = time.perf_counter()
            done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
            samples.append(1000 * (time.perf_counter() - start))
            if done.returncode not in (0, 1) or not done.stdout:
                sys.exit(f"{command} failed: {done.stderr.decode()}")
    return [statistics.median(samples) for samples in times]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fastlit", type=Path, help="a release build")
    parser.add_argument("lit", type=Path)
    options = parser.parse_args()
    fastlit = str(options.fastlit.absolute())
    load = [sys.executable, "-c", "import json; print(len(json.load(open('results.json'))))"]
    scan = [str(options.lit.absolute()), "--show-used-features", "."]
    report = [fastlit, "report"]
    # Each goal is the most that the job may take, in units of the reference's time.
    jobs = [
        ("report JSON", write_results, 50_000, [*report, "results.json"], load, 2.0),
        ("report log", write_results, 50_000, [*report, "ci.log"], load, 3.0),
        ("report --html", write_results, 50_000, [*report, "results.json", "--html=p"], load, 3.0),
        ("lint", write_suite, 10_000, [fastlit, "lint", "."], scan, 0.5),
    ]

    missed = []
    print(f"{'job':14} {'size':>7} {'reference ms':>13} {'ours ms':>8} {'share':>6} {'goal':>5}")
    for title, write, largest, ours, reference, goal in jobs:
        times = []
        for size in (20, largest // 10, largest):
            with tempfile.TemporaryDirectory() as name:
                write(Path(name), size)
                theirs, own = milliseconds([reference, ours], Path(name))
            times.append(own)
            print(f"{title:14} {size:7} {theirs:13.1f} {own:8.1f} {own / theirs:6.2f} {goal:5}")
        if own / theirs > goal or times[2] / times[1] > MAX_GROWTH:
            missed.append(title)
    for title in missed:
        print(f"missed: {title}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
