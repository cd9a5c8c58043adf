"""Run a great many mixed tests, crashes, timeouts and leaks among them, and check what is left.

Every verdict must be right, no process may survive, and the runner's descriptors and threads must
not grow. A run a tenth the size comes first, so that memory per test can be compared. Linux only.
"""

from __future__ import annotations

import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
import time
import uuid
from dataclasses import dataclass, field
from pathlib import Path

TESTS_PER_FOLDER = 1000
MARK = "SOAK_RUN"

# (tests in 10,000, verdict, text). Those that time out lie in a folder with a short limit.
KINDS = [
    (2500, "PASS", "RUN: seq 3 | FileCheck %s\nCHECK: 2\nCHECK-NEXT: 3\n"),
    (2500, "PASS", "RUN: echo a > %t && cat %t %t | count 2 && diff %t %t && rm %t\n"),
    (1000, "PASS", "RUN: seq 20000 | tr 1 x | head -1 | FileCheck %s\nCHECK: x\n"),
    (500, "PASS", "RUN: split-file %s %t && chmod +x %t/a && %t/a\nEND.\n#--- a\n#!/bin/sh\n"),
    (500, "PASS", "RUN: not --crash sh -c 'kill -KILL $$'\n"),
    (800, "FAIL", "RUN: seq 3 | FileCheck %s\nCHECK-NOT: 3\n"),
    (500, "FAIL", "RUN: not sh -c 'kill -KILL $$'\n"),
    (50, "FAIL", "RUN: seq 200000 && false\n"),
    (300, "FAIL", "RUN: true | no-such-program\n"),
    (300, "XFAIL", "XFAIL: *\nRUN: false | true\n"),
    (300, "UNSUPPORTED", "REQUIRES: absent\nRUN: false\n"),
    (300, "UNRESOLVED", "RUN: true > %t.absent/file\n"),
    (200, "PASS", "RUN: sh -c 'sleep 9999 >/dev/null 2>&1 &'\n"),
    (100, "PASS", "RUN: sh -c 'sleep 9999 &'\n"),
    (50, "PASS", "RUN: sh -c 'setsid sleep 9999 &'\n"),
    (40, "PASS", "RUN: sh -c 'setsid sleep 1 >/dev/null 2>&1 &'\n"),
    (20, "TIMEOUT", "RUN: sleep 9999\n"),
    (20, "TIMEOUT", "RUN: sh -c '(setsid sleep 9999 >/dev/null 2>&1 &); sleep 9999'\n"),
    (20, "TIMEOUT", "RUN: sh -c 'sleep 9999 &' | count 0\n"),
]

CONFIG = f"""\
import os
import lit.formats
config.name = "soak"
config.suffixes = [".test"]
config.test_format = lit.formats.ShTest()
config.environment["{MARK}"] = os.environ["{MARK}"]
"""


@dataclass
class Usage:
    descriptors: list[int] = field(default_factory=list)
    threads: list[int] = field(default_factory=list)
    peak_kib: int = 0

    def sample(self, pid: int) -> None:
        try:
            status = Path(f"/proc/{pid}/status").read_text()
            descriptors = len(os.listdir(f"/proc/{pid}/fd"))
        except OSError:
            return
        numbers = dict(re.findall(r"^(\w+):\s+(\d+)", status, re.MULTILINE))
        if "VmHWM" in numbers:
            self.descriptors.append(descriptors)
            self.threads.append(int(numbers["Threads"]))
            self.peak_kib = int(numbers["VmHWM"])


def write_suite(root: Path, count: int) -> dict[str, str]:
    (root / "lit.cfg.py").write_text(CONFIG)
    kinds = random.Random(1).choices(KINDS, [weight for weight, _, _ in KINDS], k=count)
    expected = {}
    for index, (_, verdict, text) in enumerate(kinds):
        folder = f"{index // TESTS_PER_FOLDER}" + ("/limited" if verdict == "TIMEOUT" else "")
        if not (root / folder).exists():
            (root / folder).mkdir(parents=True)
            if verdict == "TIMEOUT":
                (root / folder / "lit.local.cfg").write_text("config.maxIndividualTestTime = 1\n")
        (root / folder / f"{index}.test").write_text(text)
        expected[f"{folder}/{index}.test"] = verdict
    return expected


def survivors(*variables: str) -> set[str]:
    found = set()
    for process in Path("/proc").glob("[0-9]*"):
        try:
            environment = (process / "environ").read_bytes()
        except OSError:
            continue
        if all(variable.encode() in environment for variable in variables):
            found.add(process.name)
    return found


def soak(fastlit: str, count: int, jobs: int) -> bool:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        expected = write_suite(Path(folder), count)
        mark, usage, start = uuid.uuid4().hex, Usage(), time.monotonic()
        command = [fastlit, f"-j{jobs}", "--order=random", folder]
        with subprocess.Popen(command, stdout=log, env={**os.environ, MARK: mark}) as runner:
            while runner.poll() is None:
                usage.sample(runner.pid)
                time.sleep(0.1)
        seconds, left = time.monotonic() - start, survivors(mark, "LIT_CURRENT_TESTCASE=")
        # The Python that read the config ends by itself, when it sees that the runner has gone.
        time.sleep(2)
        left |= survivors(mark)
        log.seek(0)
        results = re.findall(r"^([A-Z]+): soak :: (\S+) \(", log.read(), re.MULTILINE)
    got = {name: verdict for verdict, name in results}
    wrong = [name for name, verdict in expected.items() if got.get(name) != verdict]
    for name in wrong[:10]:
        print(f"{name}: expected {expected[name]}, got {got.get(name)}")
    half = len(usage.descriptors) // 2
    early, late = max(usage.descriptors[:half]), max(usage.descriptors[half:])
    print(
        f"{count} tests at -j{jobs} in {seconds:.0f} s: {len(wrong)} wrong verdicts, "
        f"{len(left)} processes left; at most {early} descriptors in the first half and {late} in "
        f"the second, and {max(usage.threads)} threads; peak memory {usage.peak_kib / 1024:.0f} MB"
    )
    bounded = late <= 16 * jobs + 32 and max(usage.threads) <= 3 * jobs + 8
    return not wrong and not left and len(results) == count and bounded


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fastlit", default="target/release/fastlit")
    parser.add_argument("--tests", type=int, default=200_000)
    parser.add_argument("--jobs", type=int, default=64)
    options = parser.parse_args()
    sizes = [options.tests // 10, options.tests]
    outcomes = [soak(options.fastlit, count, options.jobs) for count in sizes]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
