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
from statistics import fmean, median_low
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
        status = subprocess.run(timed, check=False, stdout=subprocess.PIPE, stderr=errors).returncode
        seconds = time.perf_counter() - start
        errors.seek(0)
        if status != 0:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read()}")
        return Cost(seconds, int(peak.read()) * 1024 / 1e6, errors.read())


class Pair(NamedTuple):
    """A command and its baseline, in the round of the median ratio, and the range of all rounds."""
    cost: Cost
    baseline: Cost
    lowest: float
    highest: float


def paired(rounds, command, baseline, repeats=1):
    """Runs a command between runs of its baseline, so that a slow spell of the machine hits both alike.

    The baseline runs `repeats` times on each side, and its mean counts.
    """
    def side():
        return [run(baseline) for _ in range(repeats)]
    pairs, before = [], side()
    for _ in range(rounds):
        cost, after = run(command), side()
        pairs.append((cost, after[0]._replace(seconds=fmean(one.seconds for one in before + after))))
        before = after
    ratios = [cost.seconds / base.seconds for cost, base in pairs]
    return Pair(*pairs[ratios.index(median_low(ratios))], min(ratios), max(ratios))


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


class Row(NamedTuple):
    work: str
    figures: str
    ratio: float
    rounds: tuple
    relation: str
    target: float


def against_mca(work, count, pair, target):
    rates = count / pair.cost.seconds / 1e6, MCA_INSTRUCTIONS / pair.baseline.seconds / 1e6
    rounds = tuple(count / MCA_INSTRUCTIONS / ratio for ratio in (pair.highest, pair.lowest))
    figures = "{:.1f} and {:.2f} M instructions/s".format(*rates)
    return Row(f"{work}, against llvm-mca", figures, rates[0] / rates[1], rounds, ">=", target)


def times(work, pair, relation, target):
    ours, theirs = pair.cost.seconds, pair.baseline.seconds
    return Row(work, f"{ours:.3g} and {theirs:.3g} s", ours / theirs, (pair.lowest, pair.highest), relation, target)


def growth(work, pair, grown=0):
    """`grown` is the memory by which the program itself grows."""
    long, short = pair.cost.megabytes - grown, pair.baseline.megabytes
    yield times(f"{work}: time", pair, "<=", 11)
    yield Row(f"{work}: memory", f"{long:.1f} and {short:.1f} MB", long / short, (), "<=", 1.2)
    yield Row(f"{work}: MB", "", long, (), "<=", 200)


def measure(tool, shared, rounds, scratch):
    lua, zlib = (shared / f"programs/real/{name}.elf" for name in ("lua", "zlib"))
    mca = ["llvm-mca-14", "-mtriple=x86_64", "-mcpu=skylake", "-iterations=200000", "-all-views=false",
           "-summary-view", shared / "baselines/loop.s"]
    for program in lua, zlib:
        pair = paired(rounds, [tool, "profile", program], mca)
        yield against_mca(f"`profile {program.name}`", instructions(pair.cost), pair, 10)

    evaluate = [tool, "eval", lua, "--policy", "dip,dt,tip,nci", "--seeds"]
    yield times("`eval lua.elf`, 10 seeds, against `profile`", paired(rounds, evaluate + [10], [tool, "profile", lua]), "<=", 3)
    yield times("100 seeds against 10", paired(rounds, evaluate + [100], evaluate + [10]), "<=", 1.5)
    skip = [tool, "profile", lua, "--skip", SKIPPED, "--instructions", 1000]
    yield against_mca("`--skip`", SKIPPED, paired(rounds, skip, mca), 100)

    trace, long_trace = scratch / "zlib.o3", scratch / "long.o3"
    run(["zstd", "-dq", shared / "traces/gem5/zlib.o3.zst", "-o", trace])
    repeated(trace, 10, long_trace)
    os.sync()
    reading = paired(5 * rounds, [tool, "profile", trace], ["grep", "-c", "retire", trace])
    yield times(f"`profile` of a {trace.stat().st_size / 1e6:.0f} MB trace, against `grep -c retire`", reading, "<=", 4)
    yield from growth("ten times the trace", paired(5 * rounds, [tool, "profile", long_trace], [tool, "profile", trace], 5))

    suite = [tool, "eval", "--jobs"]
    yield times("the suite, `--jobs 1` against `--jobs 2`", paired(rounds, suite + [1], suite + [2]), ">=", 1.8)

    pair = paired(rounds, [tool, "profile", zlib, "--", 1_000_000], [tool, "profile", zlib], 4)
    # What the program itself holds is what the emulator needs to run it with next to no core.
    def own(cost, *arguments):
        return run([tool, "profile", zlib, "--skip", instructions(cost) - 1000, "--", *arguments]).megabytes
    grown = own(pair.cost, 1_000_000) - own(pair.baseline)
    yield from growth(f"{instructions(pair.cost) / instructions(pair.baseline):.1f} times the instructions", pair, grown)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, help="the command to time; by default a release build is made")
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared")
    parser.add_argument("--rounds", type=int, default=3, help="the median of so many counts")
    options = parser.parse_args()
    if not options.binary:
        subprocess.run(["cargo", "build", "--release", "--locked", "-p", "cyclestack"], cwd=ROOT, check=True)
    tool = options.binary or ROOT / "target/release/cyclestack"

    missed = False
    print("| work | measured | ratio | range of the rounds | target |\n|---|---|--:|--:|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for work, figures, ratio, rounds, relation, target in measure(tool, options.shared, options.rounds, Path(scratch)):
            holds = ratio >= target if relation == ">=" else ratio <= target
            missed |= not holds
            bound = f"{'at least' if relation == '>=' else 'at most'} {target}{'' if holds else ': **missed**'}"
            spread = " to ".join(f"{end:.3g}" for end in rounds)
            print(f"| {work} | {figures} | {ratio:.3g} | {spread} | {bound} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
