#!/usr/bin/env python3
"""Time `fastlit filecheck` beside LLVM's FileCheck, as whole processes.

Fails if a job misses its goal, or if ten times the job takes much more than ten times as long.
"""

from __future__ import annotations

import argparse
import random
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable

# Ten times the data no longer fits the same caches, and timings are noisy.
MAX_GROWTH = 14
SECONDS_PER_JOB = 2.0
MIN_RUNS = 5


@dataclass
class Job:
    checks: list[str]
    lines: list[str]
    flags: list[str] = field(default_factory=list)


def small(size: int) -> Job:
    job = Job([], [])
    for index in range(size // 5):
        job.checks += [
            f"// CHECK-LABEL: define {{{{.*}}}} @kernel{index}(",
            "// CHECK: [[P:%[a-z0-9.]+]] = alloca i32, align 4",
            "// CHECK-NEXT: store i32 {{[0-9]+}}, ptr [[P]]",
            "// CHECK-NOT: call",
            "// CHECK: ret void",
        ]
        job.lines += [
            f"define dso_local spir_kernel void @kernel{index}(i32 %n) {{",
            "  %n.addr = alloca i32, align 4",
            f"  store i32 {index}, ptr %n.addr, align 4",
            "  ret void",
            "}",
        ]
    return job


def literal(size: int) -> Job:
    rng = random.Random(1)
    opcodes = ["movq", "addq", "leaq", "imulq", "vpaddd"]
    lines = [
        f"\t{rng.choice(opcodes)}\t{rng.randrange(4096)}(%rsp), %r{rng.randrange(8, 16)} # {index}"
        for index in range(size)
    ]
    checks = [f"; CHECK-NEXT:    {' '.join(line.split())}" for line in lines]
    return Job(["; CHECK: start:", *checks], ["start:", *lines])


def captures(size: int) -> Job:
    rng = random.Random(2)
    job = Job([], [])
    for index in range(size):
        function, value = divmod(index, 100)
        if value == 0:
            job.checks.append(f"; CHECK-LABEL: define i32 @f{function}(")
            job.checks.append("; CHECK-SAME: i32 [[TMP0:%.*]]) #[[ATTR0:[0-9]+]] {")
            job.lines.append(f"define i32 @f{function}(i32 %0) #0 {{")
            continue
        opcode = rng.choice(["add nsw", "mul", "xor", "shl nuw"])
        left, right = value - 1, rng.randrange(value)
        job.checks.append(
            f"; CHECK-NEXT:    [[TMP{value}:%.*]] = {opcode} i32 [[TMP{left}]], [[TMP{right}]]"
        )
        job.lines.append(f"  %{value} = {opcode} i32 %{left}, %{right}")
    return job


def log(size: int) -> Job:
    rng = random.Random(3)
    calls = ["urEnqueueKernelLaunch", "urMemBufferCreate", "urEventWait", "urQueueFinish"]
    block = [
        f"[{index:6}]  ---> {rng.choice(calls)}(.hQueue = 0x{rng.getrandbits(44):x}) -> SUCCESS;"
        for index in range(10_000)
    ]
    repeats = size // sum(len(line) + 1 for line in block) + 1
    checks = ["CHECK: begin", "CHECK-NOT: error: {{.*}} at 0x{{[0-9a-f]+}}", "CHECK: all done"]
    return Job(checks, ["begin", *block * repeats, "all done"], ["--implicit-check-not=LEAK"])


def dag(size: int) -> Job:
    rng = random.Random(4)
    checks = [f"CHECK-DAG: store i32 {{{{[0-9]+}}}}, ptr @g{index}, align" for index in range(size)]
    lines = [f"  store i32 {rng.randrange(999)}, ptr @g{index}, align 4" for index in range(size)]
    rng.shuffle(lines)
    return Job(checks, lines)


JOBS: list[tuple[str, Callable[[int], Job], int, int]] = [
    ("15-line check file", small, 15, 2),
    ("60,000 literal CHECK-NEXT lines", literal, 60_000, 3),
    ("20,000 lines with variables", captures, 20_000, 5),
    ("CHECK-NOT over an 18 MB log", log, 18_000_000, 5),
    ("1,500 shuffled CHECK-DAG lines", dag, 1_500, 50),
]


def child_seconds() -> float:
    """Both programs have one thread and wait for nothing, so this is their time on an idle CPU."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def best_times(commands: list[list[str]], job: Job, folder: Path) -> list[float]:
    """Runs the commands in turn, so that noise falls on all alike. Returns milliseconds."""
    check_file, input_file = folder / "check.txt", folder / "input.txt"
    check_file.write_text("\n".join(job.checks) + "\n")
    input_file.write_text("\n".join(job.lines) + "\n")
    times: list[list[float]] = [[] for _ in commands]
    deadline = time.perf_counter() + SECONDS_PER_JOB
    while len(times[0]) < MIN_RUNS or time.perf_counter() < deadline:
        for command, samples in zip(commands, times):
            with input_file.open("rb") as stdin:
                start = child_seconds()
                subprocess.run([*command, str(check_file), *job.flags], stdin=stdin, check=True)
                samples.append(1000 * (child_seconds() - start))
    return [min(samples) for samples in times]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fastlit", help="a release build")
    parser.add_argument("llvm_filecheck")
    options = parser.parse_args()
    ours = [options.fastlit, "filecheck"]

    missed = []
    print(f"{'job':32} {'LLVM ms':>8} {'ours ms':>8} {'ratio':>7} {'goal':>5} {'10x job':>8}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for title, make, size, goal in JOBS:
            llvm, fast = best_times([[options.llvm_filecheck], ours], make(size), folder)
            [larger] = best_times([ours], make(10 * size), folder)
            ratio, growth = llvm / fast, larger / fast
            print(f"{title:32} {llvm:8.1f} {fast:8.1f} {ratio:6.1f}x {goal:4}x {growth:7.1f}x")
            if ratio < goal or growth > MAX_GROWTH:
                missed.append(title)
    for title in missed:
        print(f"missed: {title}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
