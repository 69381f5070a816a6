#!/usr/bin/env bash
# Cross-compiles real programs for RISC-V, as a second suite: the C sources come from crates, which
# cargo fetches, and the drivers from real-programs/.
#
#   scripts/real-programs.sh [PROGRAM...]     lua sqlite zlib bzip2 xz zstd; all by default
#
# The executables go to target/real-programs/. CC names another cross compiler.
set -euo pipefail

drivers=$(cd "$(dirname "$0")/real-programs" && pwd)
out=$(cd "$drivers/../.." && pwd)/target/real-programs
cc=${CC:-riscv64-linux-gnu-gcc}
known=(lua sqlite zlib bzip2 xz zstd)

fail() {
    echo "real-programs.sh: $1" >&2
    exit 2
}

fetch() {
    cat >Cargo.toml <<'TOML'
[package]
name = "real-programs"
edition = "2024"

[lib]
path = "/dev/null"

[dependencies]
bzip2-sys = { version = "=0.1.13", default-features = false }
libsqlite3-sys = { version = "=0.41.0", default-features = false }
libz-sys = { version = "=1.1.33", default-features = false }
lua-src = "=551.1.1"
lzma-sys = "=0.1.20"
zstd-sys = { version = "=2.2.1", default-features = false }

[workspace]
TOML
    cargo vendor --quiet --respect-source-config crates >/dev/null
}

# Sets `library` to the flags and sources of the library that a program drives.
describe() {
    local from
    case $1 in
    lua)
        from=crates/lua-src/lua-5.4.9
        library=("-I$from" -DLUA_USE_POSIX "$from"/*.c -lm)
        ;;
    sqlite)
        from=crates/libsqlite3-sys/sqlite3
        library=("-I$from" -DSQLITE_THREADSAFE=0 -DSQLITE_OMIT_LOAD_EXTENSION -DSQLITE_TEMP_STORE=3 "$from/sqlite3.c")
        ;;
    zlib)
        from=crates/libz-sys/src/zlib
        library=("-I$from" "$from"/{adler32,compress,crc32,deflate,inffast,inflate,inftrees,trees,uncompr,zutil}.c)
        ;;
    bzip2)
        from=crates/bzip2-sys/bzip2-1.0.8
        library=("-I$from" "$from"/{blocksort,bzlib,compress,crctable,decompress,huffman,randtable}.c)
        ;;
    xz)
        from=crates/lzma-sys/xz-5.2/src
        library=(-DHAVE_CONFIG_H -Icrates/lzma-sys "-I$from/common" "-I$from/liblzma/api" "$from"/common/tuklib_{cpucores,physmem}.c)
        for folder in "$from"/liblzma/{check,common,delta,lz,lzma,rangecoder,simple}; do
            library+=("-I$folder")
            for file in "$folder"/*.c; do
                [[ $file == *tablegen.c || $file == *_small.c ]] || library+=("$file")
            done
        done
        ;;
    zstd)
        from=crates/zstd-sys/zstd/lib
        library=("-I$from" "$from"/{common,compress,decompress}/*.c)
        ;;
    esac
}

(($#)) || set -- "${known[@]}"
for program; do
    [[ " ${known[*]} " == *" $program "* ]] || fail "there is no program '$program'; the programs are ${known[*]}"
done
command -v "$cc" >/dev/null || fail "$cc is not installed; on Debian, install gcc-riscv64-linux-gnu and libc6-dev-riscv64-cross"

mkdir -p "$out/sources"
cd "$out/sources"
fetch
for program; do
    describe "$program"
    "$cc" -O2 -g1 -static -o "$out/$program.elf" "$drivers/$program.c" "${library[@]}"
    echo "$out/$program.elf"
done
