#!/usr/bin/env python3
"""Changes one token of a module at a time, and counts the changes that `cosim` catches with no input.

Exits with 1 if it catches fewer than nine in ten, or misses a change that is not explained below.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
TOKEN = re.compile(r"//.*|\d*'[bh]?[0-9a-f]+\b|\w+|\+:|\+\+|&&|\|\||[<>=!]=|>>|<<|\S")
# The bounds of a declaration: to change those gives spare bits or a wrong port, and no new behaviour.
DECLARED_RANGE = re.compile(r"\b(?:logic|wire) +\[[^\]]*\]|parameter int \w+ = \d+,")
REPLACEMENTS = {
    "==": ["!="], "!=": ["=="], "<": [">", "<="], ">=": ["<", ">"], "&&": ["||"], "||": ["&&"],
    "&": ["|"], "!": [""], "+": ["-"], "-": ["+"], ">>": ["<<"], "posedge": ["negedge"],
    "'0": ["'1"], "1'b0": ["1'b1"], "1'b1": ["1'b0"],
    "BASE": ["STALL"], "STALL": ["FLUSH"], "FLUSH": ["STARVED"], "STARVED": ["BASE"],
    "REPLAY": ["3'd2"], "window_head": ["'0"], "window_tail": ["window_head"],
    "start": ["trigger"], "flush_pc": ["last_flush_pc"], "last_flush_pc": ["flush_pc"],
    "flush_kind": ["last_flush_kind"], "last_flush_kind": ["flush_kind"],
    "flush_cause": ["flush_first_removed"], "flush_first_removed": ["window_head"],
}  # fmt: skip

# Changes that leave the behaviour as it was: a part of the changed line, and the reason.
EQUIVALENT = {
    "3'(events": "the assignment cuts off the extra bit",
    "13'(held_by)": "the assignment cuts off the extra bit",
    "lane*9+:10": "the function's argument cuts off the extra bit",
    "genvar i = 0; i <=": "the extra entry drives no bit that exists",
    "lane <= COMMIT_WIDTH": "the extra lane is out of range, and so is never valid",
    "lane <= WIDTH": "the extra lane is out of range, and so is never valid",
    "65'(pc)": "the cast around it cuts off the extra bit",
    "state = found ?": "the assignment cuts off the extra bit",
    "COUNT_BITS = $clog2": "11 to 14 shots take the same number of bits",
}


class Mutant(NamedTuple):
    line: int
    changed: str
    source: str


def replacements(token: str, line: str, start: int) -> list[str]:
    declares = re.search(r"\b(logic|wire|localparam)\b[^=]*$", line[:start]) or "localparam" in line
    if token.isidentifier() and (declares or re.match(r"\s*<?=[^=]", line[start + len(token) :])):
        return []
    if token == "<=":
        return ["<", ">"] if line.lstrip().startswith("for") and line[:start].count(";") == 1 else []
    if token.isdigit():
        return [str(int(token) + 1)]
    if number := re.fullmatch(r"(\d+'h)([0-9a-f]+)", token):
        return [f"{number[1]}{int(number[2], 16) >> 1:x}"]
    if token.endswith("_d") and line.lstrip().startswith(("if", "&&", "assign")):
        return [token[:-1] + "q"]
    return REPLACEMENTS.get(token, [])


def mutants(source: str) -> Iterator[Mutant]:
    lines = source.split("\n")
    for index, line in enumerate(lines):
        for token in TOKEN.finditer(DECLARED_RANGE.sub(lambda match: " " * len(match[0]), line)):
            for new in replacements(token[0], line, token.start()):
                changed = line[: token.start()] + new + line[token.end() :]
                whole = "\n".join([*lines[:index], changed, *lines[index + 1 :]])
                yield Mutant(index + 1, " ".join(changed.split()), whole)


def measure(binary: str, module: Path, chosen: list[Mutant], scratch: Path) -> bool:
    def cosim(source: str) -> int:
        (scratch / module.name).write_text(source)
        policy = module.stem.replace("_", "-")
        command = [binary, "cosim", "--policy", policy, "--rtl", scratch / module.name, "--cache", scratch]
        return subprocess.run(command, capture_output=True, check=False).returncode

    if cosim(module.read_text()) != 0:
        sys.exit(f"{module} does not pass as it is")
    statuses: Counter[int] = Counter()
    explained = True
    for mutant in chosen:
        status = cosim(mutant.source)
        statuses[status] += 1
        if status not in (1, 2):
            reason = next((why for part, why in EQUIVALENT.items() if part in mutant.changed), None)
            explained &= reason is not None and status == 0
            print(f"{module.name}:{mutant.line}: {mutant.changed}\n    {reason or 'NOT EXPLAINED'}", flush=True)
    # A change that does not compile says nothing of the stimulus.
    ran = len(chosen) - statuses[2]
    print(f"{module.name}: {statuses[1]} of {ran} caught; {statuses[2]} more did not build or run", flush=True)
    return explained and 10 * statuses[1] >= 9 * ran


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", type=Path, help="default: dip.sv, tip.sv and dip_comb.sv")
    parser.add_argument("--binary", default=str(ROOT / "target/release/cyclestack"))
    parser.add_argument("--line", type=int, action="append", help="change only this line; may be repeated")
    arguments = parser.parse_args()
    fine = True
    with tempfile.TemporaryDirectory() as scratch:
        for module in arguments.modules or [ROOT / f"policies/rtl/{name}.sv" for name in ("dip", "tip", "dip_comb")]:
            chosen = [it for it in mutants(module.read_text()) if it.line in (arguments.line or [it.line])]
            fine &= measure(arguments.binary, module, chosen, Path(scratch))
    return 0 if fine else 1


if __name__ == "__main__":
    sys.exit(main())
