#!/usr/bin/env python3
"""Fails if a program that was written against a release might no longer compile.

Each line of golden/interface.txt is something that a release lets a program rely on. The same lines are made
from today's rustdoc, and none may be missing. cargo-semver-checks does a like job, but takes longer to build
than all of CI may, and does not compare types.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
RELEASED = ROOT / "golden/interface.txt"
CRATES = ["cyclestack", "cyclestack-model", "cyclestack-policies", "cyclestack-spec"]
# Stable Rust cannot name these.
UNSTABLE_TRAITS = {"Freeze", "StructuralPartialEq", "TrivialClone", "UnsafeUnpin"}

Json = Any


def tagged(value: Json) -> tuple[str, Json]:
    """The variant and the content of one of rustdoc's enums."""
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


def listed(parts: Iterable[str], around: str = "{}") -> str:
    text = ", ".join(parts)
    return text and around.format(text)


def path_text(path: Json) -> str:
    """A type or trait by its last name, so that it may move among private modules."""
    name = path["path"].rsplit("::", 1)[-1]
    match tagged(path["args"] or "none"):
        case "angle_bracketed", given:
            bound = (f"{it['name']} = {text(tagged(it['binding'])[1])}" for it in given["constraints"])
            return name + listed([*map(text, given["args"]), *bound], "<{}>")
        case "parenthesized", call:
            return name + call_text(call["inputs"], call["output"])
    return name


def call_text(inputs: Iterable[Json], output: Json) -> str:
    return f"({listed(map(text, inputs))})" + (f" -> {text(output)}" if output else "")


def text(value: Json) -> str:
    """A type, a generic argument or a list of bounds, much as it is written."""
    if isinstance(value, list):
        return " + ".join(sorted(map(text, value)))
    match tagged(value):
        case ("primitive" | "generic" | "lifetime" | "outlives"), name:
            return name
        case "type", inner:
            return text(inner)
        case "resolved_path", path:
            return path_text(path)
        case "trait_bound", bound:
            return "?" * (bound["modifier"] == "maybe") + path_text(bound["trait"])
        case "borrowed_ref", it:
            return "&" + listed(filter(None, [it["lifetime"]]), "{} ") + "mut " * it["is_mutable"] + text(it["type"])
        case "tuple", members:
            return f"({listed(map(text, members))})"
        case "slice", member:
            return f"[{text(member)}]"
        case "array", it:
            return f"[{text(it['type'])}; {it['len']}]"
        case "impl_trait", bounds:
            return f"impl {text(bounds)}"
        case "dyn_trait", it:
            return "dyn " + " + ".join(sorted(path_text(one["trait"]) for one in it["traits"]))
        case "qualified_path", it:
            return f"{text(it['self_type'])}::{it['name']}"
        case "function_pointer", it:
            return "fn" + call_text((given for _, given in it["sig"]["inputs"]), it["sig"]["output"])
    sys.exit(f"{Path(__file__).name} cannot yet spell {value}")


def generics_text(generics: Json) -> str:
    parameters = ((it["name"], it["kind"].get("type", {})) for it in generics["params"])
    own = (name + listed(filter(None, [text(it.get("bounds", []))]), ": {}") for name, it in parameters if not it.get("is_synthetic"))
    clauses = (it["bound_predicate"] for it in generics["where_predicates"])
    return listed([*own, *(f"{text(it['type'])}: {text(it['bounds'])}" for it in clauses)], "<{}>")


def promises(index: Json, item: Json, scope: str, name: str | None = None) -> Iterator[str]:
    """What a program may rely on of an item in `scope`, and of all that the item holds."""
    def items(ids: Iterable[int | None]) -> list[Json]:
        return [index[str(id)] for id in ids if str(id) in index]

    def within(ids: Iterable[int | None]) -> Iterator[str]:
        return (line for member in items(ids) for line in promises(index, member, f"{path}::"))

    def members(ids: list[int | None], stripped: bool) -> Iterator[str]:
        """A literal or a match names them all, unless some are private or more may come."""
        if not stripped and None not in ids and "non_exhaustive" not in item["attrs"]:
            yield f"{path}: has only {{{listed(sorted(member['name'] for member in items(ids)))}}}"
        yield from within(ids)

    path, (kind, it) = scope + (name or item["name"] or ""), tagged(item["inner"])
    match kind:
        case "use" if items([it["id"]]):
            yield from promises(index, index[str(it["id"])], scope, it["name"])
        case "use":
            yield f"{scope}{it['name']}: is {it['source']}"
        case "module":
            yield from within(it["items"])
        case "function":
            call = call_text((given for _, given in it["sig"]["inputs"]), it["sig"]["output"])
            yield f"{path}: {'unsafe ' * it['header']['is_unsafe']}fn{generics_text(it['generics'])}{call}"
            yield from [f"{path}: is const"] * it["header"]["is_const"]
        case "struct" | "variant":
            shape, fields = tagged(it["kind"])
            generics = generics_text(it["generics"]) if kind == "struct" else ""
            yield f"{path}: {kind}{generics}" + " without fields" * (fields is None)
            if shape == "tuple":
                yield from members(fields, False)
            elif fields:
                yield from members(fields["fields"], fields["has_stripped_fields"])
        case "enum":
            yield f"{path}: enum{generics_text(it['generics'])}"
            yield from members(it["variants"], it["has_stripped_variants"])
        case "trait":
            yield f"{path}: trait{generics_text(it['generics'])}: {text(it['bounds'])}".removesuffix(": ")
            yield from [f"{path}: can be dyn"] * it["is_dyn_compatible"]
            given = [(member["name"], tagged(member["inner"])[1]) for member in items(it["items"])]
            required = (name for name, it in given if not it.get("has_body", it.get("value", it.get("type"))))
            yield f"{path}: requires only {{{listed(sorted(required))}}}"
            yield from within(it["items"])
        case "struct_field":
            yield f"{path}: {text(it)}"
        case "constant" | "assoc_const" | "static" | "type_alias":
            yield f"{path}: {kind} {text(it['type'])}"
        case "assoc_type":
            yield f"{path}: type {text(it['type'] or it['bounds'])}"
        case _:
            sys.exit(f"{Path(__file__).name} cannot yet list {path}, which is a {kind}")

    blocks = items(it.get("impls", it.get("implementations", [])))
    for block in (block["inner"]["impl"] for block in blocks):
        if not block["trait"]:
            yield from within(block["items"])
        elif kind == "trait":
            yield f"{path}: is implemented for {text(block['for'])}"
        elif not (block["blanket_impl"] or block["is_negative"] or path_text(block["trait"]) in UNSTABLE_TRAITS):
            yield f"{path}: impl {path_text(block['trait'])} for {text(block['for'])}"


def interface(tree: Path) -> set[str]:
    # Only rustdoc gets the variable, or cargo would build the dependencies again.
    target = Path(os.environ.get("CARGO_TARGET_DIR", tree / "target"))
    rustdoc = target / "rustdoc-json"
    target.mkdir(exist_ok=True)
    rustdoc.write_text('#!/bin/sh\nRUSTC_BOOTSTRAP=1 exec rustdoc "$@"\n')
    rustdoc.chmod(0o755)
    environment = os.environ | {"RUSTDOC": str(rustdoc), "RUSTDOCFLAGS": "-Z unstable-options --output-format json"}
    subprocess.run(["cargo", "doc", "--quiet", "--locked", "--workspace", "--lib", "--no-deps"], cwd=tree, env=environment, check=True)
    crates = (json.loads((target / f"doc/{name.replace('-', '_')}.json").read_text()) for name in CRATES)
    return {line for crate in crates for line in promises(crate["index"], crate["index"][str(crate["root"])], "")}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path, metavar="CHECKOUT", help="add the interface of this release to the file")
    options = parser.parse_args()
    released = set(RELEASED.read_text().splitlines())
    if options.release:
        RELEASED.write_text("".join(f"{line}\n" for line in sorted(released | interface(options.release.resolve()))))
        return 0
    today = interface(ROOT)
    for line in sorted(released - today):
        print(f"released: {line}", *(f"   today: {new}" for new in sorted(today - released) if new.split()[0] == line.split()[0]), sep="\n")
    return int(not released <= today)


if __name__ == "__main__":
    sys.exit(main())
