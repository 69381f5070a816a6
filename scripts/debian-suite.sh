#!/usr/bin/env bash
# Makes the Debian suite: unpacks Debian 13's RISC-V programs, writes their inputs, and saves what each prints
# under QEMU. It needs Debian 12 or 13, and root or sudo. See docs/debian-suite.md.
#
#   scripts/debian-suite.sh [FOLDER]     debian-suite/ at the top of the repository by default
#
# A second run keeps the unpacked packages and makes the rest again. MIRROR names another Debian mirror.
set -euo pipefail

top=$(cd "$(dirname "$0")/.." && pwd)
sources=$top/scripts/debian-suite
out=${1:-$top/debian-suite}
tools=(mmdebstrap debian-archive-keyring qemu-user python3)
packages=(cpp-14-riscv64-linux-gnu perl-base python3.13-minimal sqlite3 xalan gnugo x264 xz-utils picosat
    imagemagick-7.q16 freefem++ fasttree openbabel mummer yorick)

fail() {
    echo "debian-suite.sh: $1" >&2
    exit 2
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_tools() {
    local tool missing=()
    for tool in "${tools[@]}"; do
        dpkg-query --show --showformat '${db:Status-Status}' "$tool" 2>/dev/null | grep -qx installed ||
            missing+=("$tool")
    done
    [[ -e /usr/share/keyrings/debian-archive-trixie-stable.gpg ]] || missing+=(debian-archive-keyring)
    ((${#missing[@]})) || return 0
    as_root apt-get update
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends "${missing[@]}"
}

# versions.txt is written last, and so marks a complete root.
unpack() {
    local archive library
    as_root rm -rf --one-file-system root versions.txt
    "$top/scripts/debian-root.sh" root "${packages[@]}"

    # Installing the packages would have made these links.
    for library in blas lapack; do
        ln -s "$library/lib$library.so.3" root/usr/lib/riscv64-linux-gnu/
    done

    for archive in root/var/cache/apt/archives/*.deb; do
        dpkg-deb --show "$archive"
    done >versions.new
    rm root/var/cache/apt/archives/*.deb
    mv versions.new versions.txt
}

is_unpacked() {
    local package
    [[ -d root && -e versions.txt ]] || return 1
    for package in "${packages[@]}"; do
        grep --quiet "^$package\s" versions.txt || return 1
    done
}

[[ $# -le 1 && $out != -* ]] || fail "usage: scripts/debian-suite.sh [FOLDER]"
command -v apt-get >/dev/null || fail "this needs Debian 12 or 13; run it in a Debian container"
mkdir -p -- "$out"
cd -- "$out"
[[ -e .debian-suite || -z $(ls -A) ]] || fail "$out holds other files; name a new or empty folder"
touch .debian-suite

install_tools
rm -rf suite.toml inputs expected
is_unpacked || unpack
cp -R "$sources/inputs" inputs
python3 "$sources/generate.py" "$top/eval/workloads" inputs
mkdir expected
python3 "$sources/record.py" "$sources/suite.toml" .
cp "$sources/suite.toml" suite.toml
echo "$out/suite.toml"
