#!/usr/bin/env python3
"""Synthesises the modules in policies/rtl with Yosys, and prints the cost table of docs/rtl.md.

Exits with 1 if a module's flip-flops are not its policy's declared bits plus its control bits.
"""

import argparse
import csv
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
CONTROL_BITS = ["busy", "record_valid"]
# A declared register that is no flip-flop of the module, since the port `now` brings it.
ON_A_PORT = "cycle within the group"
WINDOW = 192


class Design(NamedTuple):
    module: str
    parameters: dict[str, int]


DESIGNS = {
    "dip": Design("dip", {}),
    "tip": Design("tip", {}),
    "dip-lean": Design("dip_burst", {"CYCLES": 8, "PATH_BITS": 222, "CAUSES": 0}),
    "dip-burst": Design("dip_burst", {}),
}


class Cost(NamedTuple):
    flip_flops: int
    cells: int
    depth: int


def run(command: list[str], folder: Path) -> str:
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout


def declared_bits(binary: str, policy: str, width: int, scratch: Path) -> int:
    (scratch / "core.toml").write_text(f"width = {width}\ncommit_width = {width}\nrob = {WINDOW}\n")
    command = [binary, "overhead", "--registers", "--policy", policy, "--core", "core.toml", "--format", "csv"]
    rows = csv.DictReader(run(command, scratch).splitlines())
    return sum(int(row["bits"]) for row in rows if row["register"] != ON_A_PORT)


def synthesise(design: Design, width: int, scratch: Path) -> Cost:
    top = design.module
    shutil.copy(ROOT / f"policies/rtl/{top}.sv", scratch / "module.sv")
    parameters = {"WIDTH": width, "COMMIT_WIDTH": width, "WINDOW": WINDOW, **design.parameters}
    settings = " ".join(f"-set {name} {value}" for name, value in parameters.items())
    script = [
        "read_verilog -sv module.sv",
        f"chparam {settings} {top}",
        f"synth -flatten -nofsm -top {top}",
        "check -assert",
        "select -assert-none t:*LATCH*",
        "tee -o report stat",
        "tee -a report ltp -noff",
    ]
    run(["yosys", "-q", "-p", "; ".join(script)], scratch)
    report = (scratch / "report").read_text()
    cells = {kind: int(count) for kind, count in re.findall(r"^ +(\$_\w+) +(\d+)$", report, re.MULTILINE)}
    flip_flops = sum(count for kind, count in cells.items() if "DFF" in kind)
    return Cost(flip_flops, sum(cells.values()), int(re.findall(r"length=(\d+)", report)[0]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--policy", choices=DESIGNS, nargs="+", default=DESIGNS)
    parser.add_argument("--binary", default=str(ROOT / "target/release/cyclestack"))
    parser.add_argument("--widths", type=int, nargs="+", default=[2, 4, 8])
    arguments = parser.parse_args()
    binary = shutil.which(arguments.binary)
    if not (binary and shutil.which("yosys")):
        parser.error(f"it needs Yosys (`apt install yosys`) and {arguments.binary} (`cargo build --release`)")
    print("| policy | width | declared bits | flip-flops | cells | logic depth |\n|---|--:|--:|--:|--:|--:|")
    fine = True
    with tempfile.TemporaryDirectory() as scratch:
        for policy in arguments.policy:
            for width in arguments.widths:
                declared = declared_bits(str(Path(binary).resolve()), policy, width, Path(scratch))
                cost = synthesise(DESIGNS[policy], width, Path(scratch))
                print(f"| `{policy}` | {width} | {declared} | {cost.flip_flops} | {cost.cells:,} | {cost.depth} |")
                if cost.flip_flops != declared + len(CONTROL_BITS):
                    print(f"{policy}: expected {declared} bits and {', '.join(CONTROL_BITS)}", file=sys.stderr)
                    fine = False
    return 0 if fine else 1


if __name__ == "__main__":
    sys.exit(main())
