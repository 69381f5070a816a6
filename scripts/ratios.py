#!/usr/bin/env python3
"""Times whole commands, each beside its baseline in one run, and prints the ratios of docs/performance.md.

Needs llvm-mca-14 (Debian's llvm-14), zstd, the shared material beside the repository, and what
scripts/real-programs.sh and scripts/debian-suite.sh make.
Exits with 1 if a ratio misses its target.
"""

import argparse
import json
import os
import random
import re
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean, median_low
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
MCA_INSTRUCTIONS = 2_000_000
SKIPPED = 50_000_000
GCC_INSTRUCTIONS = 200_000_000
POLICIES = ["--policy", "dip,dt,tip,nci"]

Command = Sequence[object]


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    megabytes: float
    errors: str
    output: bytes


def run(command: Command) -> Cost:
    """Runs a command with its output going to a pipe, as it would in a script."""
    with tempfile.TemporaryFile("w+") as errors, tempfile.NamedTemporaryFile("r") as usage:
        start = time.perf_counter()
        # A child of Python would inherit Python's own peak memory; one of `time` does not.
        timed = ["/usr/bin/time", "--format=%U %S %M", f"--output={usage.name}", *map(str, command)]
        ran = subprocess.run(timed, check=False, stdout=subprocess.PIPE, stderr=errors)
        seconds = time.perf_counter() - start
        errors.seek(0)
        if ran.returncode != 0:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read()}")
        user, system, kib = map(float, usage.read().split())
        return Cost(seconds, user + system, kib * 1024 / 1e6, errors.read(), ran.stdout)


class Pair(NamedTuple):
    """A command and its baseline, in the round of the median ratio, and the range of all rounds."""
    cost: Cost
    baseline: Cost
    lowest: float
    highest: float


def paired(rounds: int, command: Command, baseline: Command, repeats: int = 1, processor: bool = False) -> Pair:
    """Runs a command between runs of its baseline, so that a slow spell of the machine hits both alike.

    The baseline runs `repeats` times on each side, and its mean counts. With `processor`, the seconds are
    processor time and not wall time.
    """
    def timed(command: Command) -> Cost:
        cost = run(command)
        return cost._replace(seconds=cost.processor_seconds) if processor else cost

    def side() -> list[Cost]:
        return [timed(baseline) for _ in range(repeats)]
    pairs, before = [], side()
    for _ in range(rounds):
        cost, after = timed(command), side()
        pairs.append((cost, after[0]._replace(seconds=fmean(one.seconds for one in before + after))))
        before = after
    ratios = [cost.seconds / base.seconds for cost, base in pairs]
    return Pair(*pairs[ratios.index(median_low(ratios))], min(ratios), max(ratios))


def instructions(cost: Cost) -> int:
    return int(re.search(r"(\d+) instructions (?:in|at)", cost.errors)[1])


def repeated(trace: Path, times: int, out: Path) -> None:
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


def long_loop(distinct: int, out: Path) -> Path:
    """Writes a program that runs a loop of so many instructions 30 times: sums, loads, stores and branches."""
    choose, base, headers = random.Random(1), 0x10000, 64 + 56

    def instruction() -> int:
        rd, rs1, rs2 = (choose.randrange(10, 18) for _ in range(3))
        offset = 8 * choose.randrange(4)
        add, xori = rs2 << 20 | rs1 << 15 | rd << 7 | 0x33, choose.randrange(2048) << 20 | rs1 << 15 | rd << 7 | 0x4013
        load, store = offset << 20 | rd << 7 | 0x13003, rs2 << 20 | offset << 7 | 0x13023
        skip_if_less = rs2 << 20 | rs1 << 15 | 0x4463
        return choose.choice([add, add, add, xori, xori, load, load, store, skip_if_less])
    # `li s0, 30` and `auipc s1, 0`; `nop`, `addi s0, s0, -1`, `beqz s0, +8` and `jr s1`; `li a0, 0`, `li a7, 93` and `ecall`.
    start, again, end = [0x01E00413, 0x497], [0x13, 0xFFF40413, 0x40463, 0x48067], [0x513, 0x05D00893, 0x73]
    code = start + [instruction() for _ in range(distinct)] + again + end
    size = headers + 4 * len(code)
    header = struct.pack("<4s3B9x2HI3QI6H", b"\x7fELF", 2, 1, 1, 2, 243, 1, base + headers, 64, 0, 0, 64, 56, 1, 0, 0, 0)
    out.write_bytes(header + struct.pack(f"<2I6Q{len(code)}I", 1, 5, 0, base, base, size, size, 4096, *code))
    return out


class Row(NamedTuple):
    work: str
    figures: str
    ratio: float
    rounds: tuple[float, ...]
    relation: str
    target: float


def against_mca(work: str, count: int, pair: Pair, target: float) -> Row:
    rates = count / pair.cost.seconds / 1e6, MCA_INSTRUCTIONS / pair.baseline.seconds / 1e6
    rounds = tuple(count / MCA_INSTRUCTIONS / ratio for ratio in (pair.highest, pair.lowest))
    figures = "{:.1f} and {:.2f} M instructions/s".format(*rates)
    return Row(f"{work}, against llvm-mca", figures, rates[0] / rates[1], rounds, ">=", target)


def times(work: str, pair: Pair, relation: str, target: float) -> Row:
    ours, theirs = pair.cost.seconds, pair.baseline.seconds
    return Row(work, f"{ours:.3g} and {theirs:.3g} s", ours / theirs, (pair.lowest, pair.highest), relation, target)


def for_each_instruction(work: str, pair: Pair, target: float) -> Row:
    counts = instructions(pair.cost), instructions(pair.baseline)
    ours, theirs = pair.cost.seconds / counts[0] * 1e9, pair.baseline.seconds / counts[1] * 1e9
    rounds = tuple(ratio * counts[1] / counts[0] for ratio in (pair.lowest, pair.highest))
    return Row(work, f"{ours:.0f} and {theirs:.0f} ns", ours / theirs, rounds, "<=", target)


def growth(work: str, pair: Pair, grown: float = 0) -> Iterator[Row]:
    """`grown` is the memory by which the program itself grows."""
    long, short = pair.cost.megabytes - grown, pair.baseline.megabytes
    yield times(f"{work}: time", pair, "<=", 11)
    yield Row(f"{work}: memory", f"{long:.1f} and {short:.1f} MB", long / short, (), "<=", 1.2)
    yield Row(f"{work}: MB", "", long, (), "<=", 200)


def llvm_mca(shared: Path) -> Command:
    return ["llvm-mca-14", "-mtriple=x86_64", "-mcpu=skylake", "-iterations=200000", "-all-views=false",
            "-summary-view", shared / "baselines/loop.s"]


def cores(rounds: int, command: Command) -> Row:
    """How much more work two processes get done than one. Two threads of one core give about 1.4, and not 2."""
    pair = paired(rounds, ["sh", "-c", '"$@" & "$@" && wait $!', "sh", *command], command)
    figures = f"{pair.cost.seconds:.3g} and {pair.baseline.seconds:.3g} s"
    work = "the machine itself: the work of two llvm-mca side by side, against one"
    return Row(work, figures, 2 * pair.baseline.seconds / pair.cost.seconds, (2 / pair.highest, 2 / pair.lowest), ">=", 1.8)


def large_code(tool: Path, options: argparse.Namespace, scratch: Path) -> Iterator[Row]:
    rounds, mca = options.rounds, llvm_mca(options.shared)
    sqlite = [tool, "profile", options.real_programs / "sqlite.elf"]
    gcc = [f"{options.debian_suite}/suite.toml:gcc", "--instructions", GCC_INSTRUCTIONS]
    pair = paired(rounds, sqlite, mca)
    yield against_mca("`profile sqlite.elf`", instructions(pair.cost), pair, 8)
    yield against_mca("`profile` of GCC", GCC_INSTRUCTIONS, paired(rounds, [tool, "profile", *gcc], mca, 2), 8)
    pair = paired(rounds, [tool, "eval", *gcc, *POLICIES, "--jobs", 1], sqlite + ["--jobs", 1], 3, processor=True)
    yield for_each_instruction("`eval` of GCC, against `profile sqlite.elf`: processor time for each instruction", pair, 2)
    yield Row("`eval` of GCC: MB", "", pair.cost.megabytes, (), "<=", 600)

    large, small = ([tool, "profile", long_loop(distinct, scratch / f"{distinct}.elf")] for distinct in (10**6, 10**5))
    pair, work = paired(rounds, large, small, 2), "ten times the distinct instructions"
    yield for_each_instruction(f"{work}: time for each instruction", pair, 1.5)
    more, less = pair.cost.megabytes, pair.baseline.megabytes
    yield Row(f"{work}: memory", f"{more:.0f} and {less:.0f} MB", more / less, (), "<=", 11)


def signal_bytes(recording: Path) -> int:
    """The size of a recording, less its code and symbols."""
    data = recording.read_bytes()
    start, length = struct.unpack("<2Q", data[-45:-29])
    contents = subprocess.run(["zstd", "-dc"], input=data[start : start + length], check=True, capture_output=True).stdout
    places = json.loads(contents)["places"]
    return len(data) - sum(places[name]["length"] for name in ("code", "functions", "disassembly"))


def recordings(tool: Path, options: argparse.Namespace, scratch: Path) -> Iterator[Row]:
    gcc, recording = [f"{options.debian_suite}/suite.toml:gcc", "--instructions", GCC_INSTRUCTIONS], scratch / "gcc.rec"
    program, recorded = ([tool, "eval", *given, "--policy", "dip", "--format", "csv"] for given in (gcc, [recording]))
    record = ["sh", "-c", 'rm -f "$0" && exec "$@"', recording, tool, "record", *gcc, "--out", scratch]
    rounds, alone = options.rounds, ["--jobs", 1]

    yield times("`record` of GCC, against `eval --policy dip`", paired(rounds, record + alone, program + alone, processor=True), "<=", 1)
    yield Row("its bytes for each instruction, besides code and symbols", "", signal_bytes(recording) / GCC_INSTRUCTIONS, (), "<=", 0.5)
    for flags, target in (["--no-bias"], 8), ([], 2.5):
        work = " ".join(["eval --policy dip", *flags])
        pair = paired(rounds, program + alone, recorded + flags + alone, processor=True)
        if not flags and pair.cost.output != pair.baseline.output:
            sys.exit("the recording does not give the program's figures")
        yield times(f"`eval --policy dip` of GCC, against `{work}` of its recording", pair, ">=", target)
        pair = paired(3 * rounds, recorded + flags + alone, recorded + flags + ["--jobs", 2])
        yield times(f"`{work}` of the recording, `--jobs 1` against `--jobs 2`", pair, ">=", 1.7)


def small_code(tool: Path, options: argparse.Namespace, scratch: Path) -> Iterator[Row]:
    rounds, shared, mca = options.rounds, options.shared, llvm_mca(options.shared)
    lua, zlib = (shared / f"programs/real/{name}.elf" for name in ("lua", "zlib"))
    for program in lua, zlib:
        pair = paired(rounds, [tool, "profile", program], mca)
        yield against_mca(f"`profile {program.name}`", instructions(pair.cost), pair, 12)

    evaluate = [tool, "eval", lua, *POLICIES, "--seeds"]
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

    server = [tool, "profile", shared / "traces/instructions/champsim/ipc1_server_032.champsimtrace.xz"]
    pair = paired(rounds, server, mca)
    yield against_mca("`profile` of the ChampSim trace `server_032`", instructions(pair.cost), pair, 4)

    suite = [tool, "eval", "--jobs"]
    yield cores(rounds, mca)
    yield times("the suite, `--jobs 1` against `--jobs 2`", paired(rounds, suite + [1], suite + [2]), ">=", 1.8)

    pair = paired(rounds, [tool, "profile", zlib, "--", 1_000_000], [tool, "profile", zlib], 4)
    # What the program itself holds is what the emulator needs to run it with next to no core.
    def own(cost: Cost, *arguments: object) -> float:
        return run([tool, "profile", zlib, "--skip", instructions(cost) - 1000, "--", *arguments]).megabytes
    grown = own(pair.cost, 1_000_000) - own(pair.baseline)
    yield from growth(f"{instructions(pair.cost) / instructions(pair.baseline):.1f} times the instructions", pair, grown)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, help="the command to time; by default a release build is made")
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared")
    parser.add_argument("--real-programs", type=Path, default=ROOT / "target/real-programs")
    parser.add_argument("--debian-suite", type=Path, default=ROOT / "debian-suite")
    parser.add_argument("--only", choices=["small", "large", "recordings"], help="only the rows on small code, on large, or on recordings")
    parser.add_argument("--rounds", type=int, default=3, help="the median of so many counts")
    options = parser.parse_args()
    if not options.binary:
        subprocess.run(["cargo", "build", "--release", "--locked", "-p", "cyclestack"], cwd=ROOT, check=True)
    tool = options.binary or ROOT / "target/release/cyclestack"

    missed = False
    print("| work | measured | ratio | range of the rounds | target |\n|---|---|--:|--:|---|")
    with tempfile.TemporaryDirectory() as scratch:
        named = {"small": small_code, "large": large_code, "recordings": recordings}
        parts = [part for name, part in named.items() if options.only in (None, name)]
        rows = (row for part in parts for row in part(tool, options, Path(scratch)))
        for work, figures, ratio, rounds, relation, target in rows:
            holds = ratio >= target if relation == ">=" else ratio <= target
            missed |= not holds
            bound = f"{'at least' if relation == '>=' else 'at most'} {target}{'' if holds else ': **missed**'}"
            spread = " to ".join(f"{end:.3g}" for end in rounds if len(set(rounds)) > 1)
            print(f"| {work} | {figures} | {ratio:.3g} | {spread} | {bound} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
