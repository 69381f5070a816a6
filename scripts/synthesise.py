#!/usr/bin/env python3
"""Synthesises modules with Yosys, and prints the cost table of docs/rtl.md.

With --rtl it takes a module of your own; give your program as --binary. Without, it takes those in policies/rtl, and
exits with 1 if one's flip-flops are not its policy's declared bits plus its control bits.
"""

import argparse
import csv
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
# Declared registers that are no flip-flops of a module: the port `now` brings one, and the other is the trigger's.
OUTSIDE = ["cycle within the group", "gap timer"]
WINDOW = 192


class Design(NamedTuple):
    files: list[Path]
    module: str
    parameters: dict[str, int]
    control_bits: tuple[str, ...] | None = None


def ours(module: str, control_bits: tuple[str, ...] = ("busy", "record_valid"), **parameters: int) -> Design:
    return Design([ROOT / f"policies/rtl/{module}.sv"], module, parameters, control_bits)


DESIGNS = {
    "dip": ours("dip"),
    "tip": ours("tip"),
    "dip-comb": ours("dip_comb", ("record_valid",)),
    "dip-lean": ours("dip_burst", CYCLES=8, PATH_BITS=222, CAUSES=0),
    "dip-burst": ours("dip_burst"),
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
    return sum(int(row["bits"]) for row in rows if row["register"] not in OUTSIDE)


def synthesise(design: Design, width: int, scratch: Path) -> Cost:
    top = design.module
    copies = [Path(shutil.copy(path, scratch / f"module{index}.sv")).name for index, path in enumerate(design.files)]
    parameters = {"WIDTH": width, "COMMIT_WIDTH": width, "WINDOW": WINDOW, **design.parameters}
    settings = " ".join(f"-set {name} {value}" for name, value in parameters.items())
    script = [
        f"read_verilog -sv {' '.join(copies)}",
        f"chparam {settings} {top}",
        f"synth -flatten -nofsm -top {top}",
        "check -assert",
        "select -assert-none t:*LATCH*",
        "write_json netlist.json",
        "tee -o report ltp -noff",
    ]
    run(["yosys", "-q", "-p", "; ".join(script)], scratch)
    report = (scratch / "report").read_text()
    cells = [cell["type"] for cell in json.loads((scratch / "netlist.json").read_text())["modules"][top]["cells"].values()]
    cells = [kind for kind in cells if kind.startswith("$_")]
    return Cost(sum("DFF" in kind for kind in cells), len(cells), int(re.findall(r"length=(\d+)", report)[0]))


def identifier(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", text):
        raise ValueError(text)
    return text


def parameter(text: str) -> tuple[str, int]:
    name, value = text.split("=")
    return identifier(name), int(value)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--policy", nargs="+", default=list(DESIGNS))
    parser.add_argument("--rtl", type=Path, nargs="+", metavar="FILE", help="the files of your module, for one --policy")
    parser.add_argument("--top", type=identifier, metavar="MODULE", help="its name, if that is not the policy's")
    parser.add_argument("--parameter", type=parameter, nargs="+", default=[], metavar="NAME=N")
    parser.add_argument("--binary", default=str(ROOT / "target/release/cyclestack"))
    parser.add_argument("--widths", type=int, nargs="+", default=[2, 4, 8])
    arguments = parser.parse_args()
    binary = shutil.which(arguments.binary)
    if not (binary and shutil.which("yosys")):
        parser.error(f"it needs Yosys (`apt install yosys`) and {arguments.binary} (`cargo build --release`)")
    designs = DESIGNS
    if arguments.rtl and len(arguments.policy) == 1 and all(path.is_file() for path in arguments.rtl):
        top = arguments.top or arguments.policy[0].split(":")[0].replace("-", "_")
        designs = {arguments.policy[0]: Design(arguments.rtl, top, dict(arguments.parameter))}
    elif arguments.rtl or not set(arguments.policy) <= set(DESIGNS):
        parser.error(f"give one --policy and its files with --rtl, or some of {', '.join(DESIGNS)}")
    print("| policy | width | declared bits | flip-flops | cells | logic depth |\n|---|--:|--:|--:|--:|--:|")
    fine = True
    with tempfile.TemporaryDirectory() as scratch:
        for policy in arguments.policy:
            for width in arguments.widths:
                declared = declared_bits(str(Path(binary).resolve()), policy, width, Path(scratch))
                cost = synthesise(designs[policy], width, Path(scratch))
                print(f"| `{policy}` | {width} | {declared} | {cost.flip_flops} | {cost.cells:,} | {cost.depth} |")
                control = designs[policy].control_bits
                if control and cost.flip_flops != declared + len(control):
                    print(f"{policy}: expected {declared} bits and {', '.join(control)}", file=sys.stderr)
                    fine = False
    return 0 if fine else 1


if __name__ == "__main__":
    sys.exit(main())
