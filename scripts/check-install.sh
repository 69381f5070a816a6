#!/usr/bin/env bash
# Installs the committed tree as users would, in a scratch folder, and runs what was installed:
# from a git URL, from the packaged crates, and as the dependency of the example policy.
# That is three release builds, so it is for before a release and not for every commit.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CARGO_TARGET_DIR=$scratch/target
cd "$scratch"
mkdir empty crates

echo "== from a git URL"
git clone --quiet "$root" checkout
cargo install --quiet --locked --root from-git --git "file://$scratch/checkout" cyclestack
(cd empty && ../from-git/bin/cyclestack eval) | tee from-git.txt | tail -n 12

echo "== from the packaged crates"
(cd checkout && cargo package --quiet --locked --workspace --exclude cyclestack-tests --no-verify)
for crate in target/package/*.crate; do tar -xzf "$crate" -C crates; done
# The crates name each other by version, and here find each other by path. That changes those
# three entries of the lock file and no others, so the build itself can be locked.
mkdir .cargo
{
    echo '[patch.crates-io]'
    for name in cyclestack-{spec,model,policies}; do echo "$name.path = \"$(echo crates/"$name"-[0-9]*)\""; done
} > .cargo/config.toml
(
    cd crates/cyclestack-[0-9]*
    cargo metadata --quiet --format-version 1 > /dev/null
    cargo install --quiet --locked --root "$scratch/from-crates" --path .
)
rm -r .cargo
(cd empty && ../from-crates/bin/cyclestack eval) | cmp - from-git.txt

echo "== the example policy, outside the checkout"
cp -r checkout/examples/head head
sed -i "s|path = \"../../eval\"|git = \"file://$scratch/checkout\"|" head/Cargo.toml
cp checkout/Cargo.lock head/
(cd head && cargo test --quiet --release && cargo run --quiet --release -- eval four_phases --stage commit)
