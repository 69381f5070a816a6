"""Runs each program of a suite under QEMU, and saves its output where `stdout` says.

Usage: record.py SUITE FOLDER, where FOLDER is what the paths in SUITE are relative to.
"""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path


def main(path: Path, folder: Path) -> None:
    suite = tomllib.loads(path.read_text())
    top = folder.resolve()
    qemu = shutil.which("qemu-riscv64") or sys.exit("qemu-riscv64 is not installed")
    for program in suite["program"]:
        name, output = program["name"], top / program["stdout"]
        print(f"running {name} under QEMU", file=sys.stderr)
        with (top / program.get("stdin", os.devnull)).open("rb") as stdin:
            run = subprocess.run(
                [qemu, "-L", top / suite["sysroot"], top / program["executable"], *program["arguments"]],
                cwd=top / program["directory"],
                env=dict(variable.split("=", 1) for variable in program.get("environment", [])),
                stdin=stdin,
                capture_output=True,
                check=False,
            )
        if run.returncode != program.get("exit_status", 0) or not run.stdout:
            sys.stderr.buffer.write(run.stderr)
            sys.exit(f"{name} failed under QEMU: exit status {run.returncode}, {len(run.stdout)} bytes of output")
        output.write_bytes(run.stdout)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
