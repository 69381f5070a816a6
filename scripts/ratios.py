#!/usr/bin/env python3
"""Times whole commands, each beside its baseline in one run, and prints the ratios of docs/performance.md.

Needs llvm-mca-14 (Debian's llvm-14), zstd, and the shared material beside the repository.
Exits with 1 if a ratio misses its target.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
MCA_INSTRUCTIONS = 2_000_000
SKIPPED = 50_000_000


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    errors: str


def run(command):
    """Runs a command with its output going to a pipe, as it would in a script."""
    with tempfile.TemporaryFile("w+") as errors, tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        # A child of Python would inherit Python's own peak memory; one of `time` does not.
        timed = ["/usr/bin/time", "--format=%M", f"--output={peak.name}", *map(str, command)]
        status = subprocess.run(timed, stdout=subprocess.PIPE, stderr=errors).returncode
        seconds = time.perf_counter() - start
        errors.seek(0)
        if status != 0:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read()}")
        return Cost(seconds, int(peak.read()) * 1024 / 1e6, errors.read())


def best(rounds, *commands):
    """The quickest run of each command. They take turns, so that a slow spell hits all alike."""
    costs = [[run(command) for command in commands] for _ in range(rounds)]
    return [min(column) for column in zip(*costs)]


def instructions(cost):
    return int(re.search(r"(\d+) instructions in", cost.errors)[1])


def repeated(trace, times, out):
    """Writes a gem5 trace so many times over, with its ticks and sequence numbers running on."""
    lines = [line.split(":") for line in trace.read_text().splitlines()]
    fetches = [fields for fields in lines if fields[1] == "fetch"]
    ticks = [int(fields[2]) for fields in lines if fields[2] != "0"]
    numbers = [int(fields[5]) for fields in fetches]
    span, count = max(ticks) - min(ticks) + 1000, max(numbers) - min(numbers) + 1
    with out.open("w") as file:
        for copy in range(times):
            for fields in lines:
                fields = fields.copy()
                if fields[2] != "0":
                    fields[2] = str(int(fields[2]) + copy * span)
                if fields[1] == "fetch":
                    fields[5] = str(int(fields[5]) + copy * count)
                file.write(":".join(fields) + "\n")


def measure(tool, shared, rounds, scratch):
    """Yields (work, its figures, ratio, relation, target)."""
    lua, zlib = (shared / f"programs/real/{name}.elf" for name in ("lua", "zlib"))
    mca = ["llvm-mca-14", "-mtriple=x86_64", "-mcpu=skylake", "-iterations=200000", "-all-views=false",
           "-summary-view", shared / "baselines/loop.s"]
    evaluate = [tool, "eval", lua, "--policy", "dip,dt,tip,nci", "--jobs", 2, "--seeds"]
    skip = [tool, "profile", lua, "--skip", SKIPPED, "--instructions", 1000]
    baseline, of_lua, of_zlib, skipping, ten, hundred = best(
        rounds, mca, [tool, "profile", lua], [tool, "profile", zlib], skip, evaluate + [10], evaluate + [100])

    def against_mca(work, count, cost, target):
        ours, theirs = count / cost.seconds, MCA_INSTRUCTIONS / baseline.seconds
        return f"{work}, against llvm-mca", f"{ours / 1e6:.1f} and {theirs / 1e6:.2f} M instructions/s", ours / theirs, ">=", target

    def times(work, first, second, relation, target):
        return work, f"{first.seconds:.3g} and {second.seconds:.3g} s", first.seconds / second.seconds, relation, target

    def growth(work, long, short):
        yield times(f"{work}: time", long, short, "<=", 11)
        yield f"{work}: memory", f"{long.megabytes:.1f} and {short.megabytes:.1f} MB", long.megabytes / short.megabytes, "<=", 1.2
        yield f"{work}: MB", "", long.megabytes, "<=", 200

    yield against_mca("`profile lua.elf`", instructions(of_lua), of_lua, 10)
    yield against_mca("`profile zlib.elf`", instructions(of_zlib), of_zlib, 10)
    yield times("`eval lua.elf`, 10 seeds, against `profile`", ten, of_lua, "<=", 3)
    yield times("100 seeds against 10", hundred, ten, "<=", 1.5)
    yield against_mca("`--skip`", SKIPPED, skipping, 100)

    trace, long_trace = scratch / "zlib.o3", scratch / "long.o3"
    run(["zstd", "-dq", shared / "traces/gem5/zlib.o3.zst", "-o", trace])
    repeated(trace, 10, long_trace)
    os.sync()
    reading, grep, reading_long = best(
        5 * rounds, [tool, "profile", trace], ["grep", "-c", "retire", trace], [tool, "profile", long_trace])
    yield times(f"`profile` of a {trace.stat().st_size / 1e6:.0f} MB trace, against `grep -c retire`", reading, grep, "<=", 4)

    one, two = best(rounds, [tool, "eval", "--jobs", 1], [tool, "eval", "--jobs", 2])
    yield times("the suite, `--jobs 1` against `--jobs 2`", one, two, ">=", 1.8)

    yield from growth("ten times the trace", reading_long, reading)
    long, short = best(rounds, [tool, "profile", zlib, "--", 1_000_000], [tool, "profile", zlib])
    # What the program itself holds is what the emulator needs to run it with next to no core.
    def own(cost, *arguments):
        return run([tool, "profile", zlib, "--skip", instructions(cost) - 1000, "--", *arguments]).megabytes
    grown = own(long, 1_000_000) - own(short)
    yield from growth(f"{instructions(long) / instructions(short):.1f} times the instructions",
                      long._replace(megabytes=long.megabytes - grown), short)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, help="the command to time; by default a release build is made")
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared")
    parser.add_argument("--rounds", type=int, default=3, help="the quickest of so many runs counts")
    options = parser.parse_args()
    if not options.binary:
        subprocess.run(["cargo", "build", "--release", "--locked", "-p", "cyclestack"], cwd=ROOT, check=True)
    tool = options.binary or ROOT / "target/release/cyclestack"

    missed = False
    print("| work | measured | ratio | target |\n|---|---|--:|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for work, figures, ratio, relation, target in measure(tool, options.shared, options.rounds, Path(scratch)):
            holds = ratio >= target if relation == ">=" else ratio <= target
            missed |= not holds
            bound = f"{'at least' if relation == '>=' else 'at most'} {target}{'' if holds else ': **missed**'}"
            print(f"| {work} | {figures} | {ratio:.3g} | {bound} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
