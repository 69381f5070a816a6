"""Writes the Debian suite's generated inputs: generate.py WORKLOADS FOLDER.

Every random choice comes from `Random.random`, whose sequence is the same in all versions of Python.
"""

import math
import re
import sys
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from random import Random

SYLLABLES = [c + v + e for e in ("", "n", "r", "st") for c in "tsrnlmdkpbvg" for v in "eaiou"]


def below(random: Random, bound: int) -> int:
    return int(random.random() * bound)


def zipf(random: Random, choices: Sequence[str]) -> str:
    """Chooses the nth item about 1/n as often as the first, as words occur in a language."""
    return choices[int((len(choices) + 1) ** random.random()) - 1]


def vocabulary(random: Random) -> list[str]:
    lengths = (1 + below(random, len(str(rank))) for rank in range(8000))
    return ["".join(zipf(random, SYLLABLES) for _ in range(length)) for length in lengths]


def sentence(random: Random, words: Sequence[str]) -> str:
    return " ".join(zipf(random, words) for _ in range(4 + below(random, 12))).capitalize() + "."


def c_source(workloads: Path, names: Sequence[str]) -> str:
    """Joins workloads of the embedded suite into one translation unit."""
    parts = [(workloads / header).read_text() for header in ("bare.h", "bench.h", "text.h")]
    parts += [(workloads / f"{name}.c").read_text().replace("main(", f"{name}(") for name in names]
    return re.sub(r"#include .*", "", "".join(parts))


def mailbox(messages: int) -> str:
    """Messages with headers, quoted lines, links and prices."""
    random = Random(1)
    words = vocabulary(random)
    people = [f"{a.title()} {b.title()} <{a}@{b}.example>" for a, b in zip(words[1000:1300], words[2000:])]
    lines = []
    for number in range(messages):
        lines += [
            f"From: {zipf(random, people)}",
            f"To: {zipf(random, people)}, {zipf(random, people)}",
            f"Date: 2020-{1 + below(random, 12):02}-{1 + below(random, 28):02}",
            f"Message-Id: <{number}>",
            f"In-Reply-To: <{below(random, number)}>",
            f"Subject: {'Re: ' * below(random, 3)}{sentence(random, words)}",
            "",
        ]
        for _ in range(3 + below(random, 12)):
            word, text = zipf(random, words), sentence(random, words)
            forms = [text, f"> {text}", f"{text} *{word}* & _{word}_", f"{text} ${below(random, 900)}.50"]
            lines.append(zipf(random, [*forms, f"{text} https://{word}.example/{number}"]))
        lines.append("--")
    return "\n".join(lines) + "\n"


def catalog(books: int) -> str:
    random = Random(2)
    words = vocabulary(random)
    lines = ["<catalog>"]
    for number in range(books):
        lines += [
            f'<book id="b{number}" year="{1950 + below(random, 70)}" genre="{zipf(random, words[100:130])}">',
            f"<title>{sentence(random, words)}</title><author>{zipf(random, words[1000:1400])}</author>",
            f'<price>{5 + below(random, 6000) / 100:.2f}</price><cites ref="b{below(random, books)}"/>',
            f"<summary>{sentence(random, words)} <em>{zipf(random, words)}</em> {sentence(random, words)}</summary>",
            "</book>",
        ]
    return "\n".join([*lines, "</catalog>\n"])


def landscape(random: Random, width: int, height: int) -> list[list[int]]:
    """Rows of a grey picture with detail at every scale, as a photograph has."""
    rows = [[0.0] * width for _ in range(height)]
    for cell in (64, 32, 16, 8, 4, 2):
        grid = [[random.random() * cell for _ in range(width // cell + 2)] for _ in range(height // cell + 2)]
        for y, row in enumerate(rows):
            v = y % cell / cell
            line = [a + (b - a) * v for a, b in zip(grid[y // cell], grid[y // cell + 1])]
            for x in range(width):
                row[x] += line[x // cell] + (line[x // cell + 1] - line[x // cell]) * (x % cell / cell)
    return [[int(2 * value) for value in row] for row in rows]


def photograph(width: int, height: int) -> bytes:
    random = Random(3)
    planes = [landscape(random, width, height) for _ in "rgb"]
    pixels = bytes(plane[y][x] for y in range(height) for x in range(width) for plane in planes)
    return f"P6 {width} {height} 255\n".encode() + pixels


def video(width: int, height: int, frames: int) -> bytes:
    """The camera pans over a landscape, with sensor noise, while a disc crosses the other way."""
    random = Random(4)
    planes = [landscape(random, width + 3 * frames, height + frames) for _ in "yuv"]
    out = bytearray(f"YUV4MPEG2 W{width} H{height} F25:1 Ip A1:1 C420\n".encode())
    for frame in range(frames):
        out += b"FRAME\n"
        for plane, step in zip(planes, (1, 2, 2)):
            for y in range(0, height, step):
                for x in range(0, width, step):
                    across, down = x - width + 50 + 5 * frame, y - height // 2
                    on_disc = math.hypot(across, down) < 40
                    value = 252 - plane[down + 40][across + 40] if on_disc else plane[y + frame][x + 3 * frame]
                    out.append(value + below(random, 4))
    return bytes(out)


def alignment(species: int, sites: int) -> str:
    """Related DNA sequences: each is an earlier one with a tenth of its sites drawn again."""
    random = Random(5)
    family = ["".join("ACGT"[below(random, 4)] for _ in range(sites))]
    while len(family) < species:
        parent = family[below(random, len(family))]
        family.append("".join("ACGT"[below(random, 4)] if random.random() < 0.1 else base for base in parent))
    return "".join(f">species{number}\n{sequence}\n" for number, sequence in enumerate(family))


def genomes(bases: int, compared: int) -> tuple[str, str]:
    """A genome, and a part of a relative's, which differs in one base of twenty."""
    random = Random(8)
    genome = "".join("ACGT"[below(random, 4)] for _ in range(bases))
    relative = "".join("ACGT"[below(random, 4)] if random.random() < 0.05 else base for base in genome[:compared])
    return f">genome\n{genome}\n", f">relative\n{relative}\n"


def droplet(side: int) -> str:
    """Water molecules on a cubic lattice, each a little out of place. Lengths are in angstroms."""
    random = Random(6)
    water = [("O", (0.0, 0.0, 0.0)), ("H", (0.76, 0.59, 0.0)), ("H", (-0.76, 0.59, 0.0))]
    lines = [str(len(water) * side**3), "water"]
    for site in product(range(side), repeat=3):
        for element, offset in water:
            place = (3.1 * a + b + 0.1 * random.random() for a, b in zip(site, offset))
            lines.append(" ".join([element, *(f"{value:.4f}" for value in place)]))
    return "\n".join(lines) + "\n"


def timetable(exams: int, clashes: int, periods: int) -> str:
    """Clauses that give every exam a period, and exams that clash different periods."""
    random = Random(7)
    variables = [range(1 + exam * periods, 1 + (exam + 1) * periods) for exam in range(exams)]
    clauses = [" ".join(map(str, choices)) for choices in variables]
    for _ in range(clashes):
        first = below(random, exams)
        second = (first + 1 + below(random, exams - 1)) % exams
        clauses += [f"-{a} -{b}" for a, b in zip(variables[first], variables[second])]
    return f"p cnf {exams * periods} {len(clauses)}\n" + "".join(f"{clause} 0\n" for clause in clauses)


def main(workloads: Path, folder: Path) -> None:
    (folder / "program.c").write_text(c_source(workloads, ["term_rewrite", "pi_digits", "range_code", "k_means"]))
    (folder / "mail.txt").write_text(mailbox(108))
    (folder / "inbox.txt").write_text(mailbox(165))
    (folder / "archive.txt").write_text(mailbox(270) + catalog(270))
    (folder / "catalog.xml").write_text(catalog(1650))
    (folder / "photograph.ppm").write_bytes(photograph(224, 160))
    (folder / "video.y4m").write_bytes(video(176, 144, 7))
    (folder / "genes.fasta").write_text(alignment(13, 175))
    for name, sequence in zip(("genome", "relative"), genomes(1_500_000, 400_000)):
        (folder / f"{name}.fasta").write_text(sequence)
    (folder / "droplet.xyz").write_text(droplet(3))
    (folder / "timetable.cnf").write_text(timetable(5500, 17600, 4))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
