# The executables are committed, so that the tests need no cross compiler.

FLAGS := -O2 -march=rv64gc -Wall -Wextra -Wno-array-bounds -Werror -ffreestanding -fno-pie -fno-ident -mno-relax \
         -fno-asynchronous-unwind-tables -static -nostdlib -no-pie -Wl,--build-id=none,--no-relax

all: tool.elf few_symbols.elf

tool.elf: tool.c Makefile
	riscv64-linux-gnu-gcc $(FLAGS) -o $@ $<
	riscv64-linux-gnu-strip --strip-debug $@

few_symbols.elf: tool.elf
	riscv64-linux-gnu-strip -K _start -o $@ $<

# Fails unless a fresh build in another directory gives exactly these files.
check:
	@elsewhere=$$(mktemp -d) && trap 'rm -rf "$$elsewhere"' EXIT && cp Makefile tool.c "$$elsewhere" && \
	$(MAKE) -s -C "$$elsewhere" && diff -r . "$$elsewhere"

.PHONY: all check
