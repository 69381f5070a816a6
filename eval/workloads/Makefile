# Builds bin/NAME.elf from each NAME.c. The executables are committed, because the crate embeds
# them; Debian 12's gcc-riscv64-linux-gnu reproduces them byte for byte.

CC := riscv64-linux-gnu-gcc
CFLAGS := -O2 -march=rv64gc -mabi=lp64d -Wall -Wextra -Werror -ffreestanding -fno-math-errno -fno-pie
# Keep the source's functions and their names, so that a profile by function means something.
NAMES := -fno-inline-functions -fno-inline-small-functions -fno-inline-functions-called-once \
         -fno-partial-inlining -fno-ipa-cp -fno-ipa-sra -fno-ipa-icf
# Line tables and no more, with nothing in them about where they were built.
CFLAGS += -g1 -gno-column-info -gno-statement-frontiers -fno-asynchronous-unwind-tables -fno-ident \
          '-ffile-prefix-map=$(CURDIR)=.'
LDFLAGS := -static -nostdlib -no-pie -Wl,--build-id=none,--discard-locals,-z,separate-code
# The compiler takes its directory from PWD, which may lead through a symbolic link.
export PWD := $(CURDIR)

all: $(patsubst %.c,bin/%.elf,$(wildcard *.c))

bin/%.elf: %.c $(wildcard *.h) Makefile
	@mkdir -p bin
	$(CC) $(CFLAGS) $(NAMES) $(LDFLAGS) -o $@ $<

bin/fdtd_no_reload.elf: fdtd_reload.c

# These two keep the instructions that their gem5 traces show.
bin/four_phases.elf bin/late_store.elf: NAMES :=

# Fails unless a fresh build in another directory gives exactly the files in bin/.
check:
	@elsewhere=$$(mktemp -d) && trap 'rm -rf "$$elsewhere"' EXIT && \
	cp Makefile *.c *.h "$$elsewhere" && $(MAKE) -s -C "$$elsewhere" && diff -r bin "$$elsewhere/bin"

.PHONY: all check
