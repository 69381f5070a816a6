#!/bin/bash
# Makes a first corpus for each target in fuzz/corpus, from files of the project. Needs zstd and
# riscv64-linux-gnu-gcc.
set -eu
cd "$(dirname "$0")"
mkdir -p corpus/{gem5,kanata,champsim,cvp,elf,emulator,system_calls,core_file,suite,bounds,sweep,results,samples,simpoints,recording}
programs=../eval/workloads/bin

zstd -dc ../golden/traces/late_store.o3.zst | sed -n 1,70p >corpus/gem5/start
zstd -dc ../golden/traces/late_store.o3.zst | sed -n 3000,3100p >corpus/gem5/middle

sed -n '/^```kanata/,/^```$/{/^```/!p}' ../docs/traces.md >corpus/kanata/smallest
tr ' _' '\t ' >corpus/kanata/exported <<'LOG'
Kanata 0004
I 0 0 0
L 0 0 100:_beq
L 0 1 cyclestack-machine:_version=1_width=2_commit-width=2_window=8_address-bits=48_records=rob+mispredict
L 0 1 cyclestack:_kind=branch_arrived=0_refused=rob@1_events=mispredict_flush=mispredict@2
C 1
S 0 0 Ds
I 1 1 0
L 1 1 cyclestack:_arrived=2
C 1
S 1 0 Ds
R 1 0 1
I 2 2 0
L 2 0 140:_ld
L 2 1 cyclestack:_continues=true_arrived=3_holder=0x100_issued=5_completed=6_redirect=serialize
C 2
R 0 0 0
S 2 0 Ds
C 3
R 2 1 0
LOG

cp $programs/{late_store,four_phases}.elf corpus/elf/
riscv64-linux-gnu-gcc -O1 -g -nostdlib -pie -Wl,--dynamic-linker=/ld.so,-z,noseparate-code \
    ../eval/workloads/late_store.c -o corpus/elf/dynamic

cp ../model/src/core/config/presets/*.toml corpus/core_file/
printf 'preset = "k10"\nrob = "1k"\nl1d.kib = 16\n[queues.integer]\nentries = 8\n' >corpus/core_file/changes

for kind in bounds sweep; do
    sed 's|../traces/late_store.o3.zst|tiny.kanata|' ../golden/formats/$kind.v1.toml >corpus/$kind/stored
done
cp ../golden/bounds.toml corpus/bounds/
cat >corpus/suite/keys <<'SUITE'
sysroot = "."
regions = 4
region_length = "1k"
[[program]]
name = "first"
executable = "program.elf"
arguments = ["a", 1]
directory = "."
allow_write = "."
stdin = "tiny.kanata"
stdout = "tiny.kanata"
environment = { A = "b" }
exit_status = 22
core = "core.v1.toml"
[[program]]
executable = "program.elf"
environment = ["A=b"]
memory_limit = "1G"
SUITE
sed 's/late_store.o3.zst/tiny.kanata/; s/10000/100/' ../golden/formats/results.v1.json >corpus/results/stored
printf 'stage,pc,state,causes,cycles\ndispatch,0x100,flush,mispredict,0.25\ncommit,140,base,,2\n' >corpus/samples/plain
printf '\xef\xbb\xbfA title\r\n\r\nPC;Weight\r\n"100";1,5\r\n320;2\r\n' >corpus/samples/spreadsheet
printf '3 0\n17 1\n;0.25 0\n0.75 1\n' >corpus/simpoints/two

# The targets `gem5` and `kanata` read any bytes after a control character as a recipe.
for flags in 0 1 2 3 4 7; do
    { printf "\\x0$flags"; tail -c +$((300 + 60 * flags)) $programs/four_phases.elf | head -c 60; } |
        tee corpus/gem5/recipe-$flags >corpus/kanata/recipe-$flags
done

# So do `champsim` and `cvp` after an odd byte.
for flags in 1 3 5 7; do
    { printf "\\x0$flags"; tail -c +$((4096 + 400 * flags)) $programs/sudoku.elf | head -c 400; } |
        tee corpus/champsim/recipe-$flags >corpus/cvp/recipe-$flags
done

word() { printf '%b' "$(printf '\\x%02x\\x%02x' $(($1 & 255)) $(($1 >> 8)))\0\0\0\0\0\0"; }
for call in $(seq 17 293) $(seq 434 439); do
    { for value in 0 4096 3 34 0 0 0 "$call"; do word "$value"; done; printf '\x73\0\0\0'; } >corpus/emulator/call-$call
    # It makes a pipe and opens a folder, and then the call, with a descriptor or with pointers first.
    for first in 003 120 350; do
        { printf '\3\73\0\110\0\0\0\0\0\70\0\350\100\0\0\0\0'; word "$call" | head -c 2
            printf '%b' "\\0$first" '\0100\010\0\0\0.\0'; } >"corpus/system_calls/$call-$first"
    done
done
for program in $programs/*.elf; do
    for offset in 4096 4224 4352; do
        { head -c 64 /dev/zero; tail -c +$((offset + 1)) "$program" | head -c 128; } \
            >"corpus/emulator/$(basename "$program" .elf)-$offset"
    done
done

# The first byte picks the part of a recording to change, and the command.
for first in 00 01 02 03 04 05 06 c2 c3 c4 c5 c6; do
    printf "\\x$first\\x10\\0\\1\\0" >corpus/recording/part-$first
done
