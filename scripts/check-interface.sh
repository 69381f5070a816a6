#!/usr/bin/env bash
# Fails if a program that was written against the first release would no longer compile.
set -euo pipefail
cd "$(dirname "$0")/.."

# An unoptimised build of the checker takes far less time than it would save.
cargo semver-checks --version > /dev/null 2>&1 ||
    CARGO_PROFILE_DEV_DEBUG=false cargo install --quiet --locked --debug cargo-semver-checks@0.51.0

crates=(cyclestack cyclestack-model cyclestack-policies cyclestack-spec)
out=$PWD/target/interface

# Describes the crates of the tree $1 into $out/$2. Both trees share one build of their dependencies,
# where the checker would make eight.
describe() (
    cd "$1"
    export CARGO_TARGET_DIR=$out/build RUSTC_BOOTSTRAP=1 CARGO_PROFILE_DEV_OPT_LEVEL=0
    export RUSTDOCFLAGS='-Z unstable-options --output-format json --document-private-items --document-hidden-items --cap-lints allow'
    cargo clean --quiet "${crates[@]/#/--package=}"
    cargo doc --quiet --locked --lib --no-deps "${crates[@]/#/--package=}"
    mv "$CARGO_TARGET_DIR/doc" "$out/$2"
)

release=$(mktemp -d)
trap 'rm -rf "$release"' EXIT
git archive 61a92cf | tar -x -C "$release"
rm -rf "$out/before" "$out/after"
describe "$release" before
describe . after

# Below version 1, cargo would allow any change with a new minor version. This project does not.
for crate in "${crates[@]//-/_}"; do
    cargo semver-checks --release-type minor --baseline-rustdoc "$out/before/$crate.json" --current-rustdoc "$out/after/$crate.json"
done
