#!/usr/bin/env bash
# Fails if a program that was written against the first release would no longer compile.
set -euo pipefail
cd "$(dirname "$0")/.."

# An unoptimised build of the checker takes far less time than it would save.
cargo semver-checks --version > /dev/null 2>&1 ||
    CARGO_PROFILE_DEV_DEBUG=false cargo install --quiet --locked --debug cargo-semver-checks@0.51.0

# Below version 1, cargo would allow any change with a new minor version. This project does not.
cargo semver-checks --workspace --baseline-rev 61a92cf --release-type minor --default-features
