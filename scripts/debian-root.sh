#!/usr/bin/env bash
# Unpacks Debian 13's RISC-V packages, and all that they need, into a new folder for --sysroot. Nothing in them is run.
# It needs mmdebstrap, and root or sudo. MIRROR names another Debian mirror, and ARCH another architecture.
#
#   scripts/debian-root.sh FOLDER PACKAGE...
set -euo pipefail

if [[ $# -lt 2 || $1 == -* || -e $1 ]]; then
    echo "usage: scripts/debian-root.sh NEW-FOLDER PACKAGE..." >&2
    exit 2
fi
root=$1
shift

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Prints where this machine's apt gets Debian's main archive, or else Debian's default.
mirror() {
    local found
    # shellcheck disable=SC2016 # apt expands the field
    found=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Component: main' | sed -n '/^cdrom:/!{p;q}')
    echo "${found:-http://deb.debian.org/debian}"
}

# The package files stay in the root's var/cache/apt/archives, and tell its versions.
as_root mmdebstrap --variant=extract --architectures="${ARCH:-riscv64}" --include="$*" \
    --skip=cleanup/apt/cache trixie "$root" \
    "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] ${MIRROR:-$(mirror)} trixie main"
as_root rm -rf --one-file-system "$root/dev" # only root could copy its device nodes
as_root chown -R --no-dereference "$(id -u):$(id -g)" "$root"
ln -sfT usr/lib "$root/lib" # installing the packages would have made this link
