/* Visits the pieces on a bitboard, lap after lap, in a loop of 24 integer instructions: one bit scan, six
   predictable branches and no memory access. Check: the totals against one plain pass over the squares. */
#include "bench.h"

enum { PIECES = 16, LAPS = 512 };
static const u64 BOARD = 0x4122084410a20951;

struct totals { u64 files, ranks, squares, light, seen, odd; };

static struct totals visit_pieces(u64 board, u64 visits) {
    u64 files = 0, ranks = 0, squares = 0, light = 0, seen = 0, odd = 0;
    u64 bits = board, position = -1, gap, square, file, rank, mask, test;
    /* The five forward branches are assertions, and never taken. */
    __asm__(".option push\n"
            ".option arch, +zbb\n"
            "1: ctz  %[gap], %[bits]\n"
            "   bgeu %[gap], %[limit], 2f\n"
            "   addi %[gap], %[gap], 1\n"
            "   ror  %[bits], %[bits], %[gap]\n"
            "   beqz %[bits], 2f\n"
            "   add  %[position], %[position], %[gap]\n"
            "   andi %[square], %[position], 63\n"
            "   andi %[file], %[square], 7\n"
            "   srli %[rank], %[square], 3\n"
            "   bgeu %[rank], %[limit], 2f\n"
            "   add  %[files], %[files], %[file]\n"
            "   add  %[ranks], %[ranks], %[rank]\n"
            "   xor  %[test], %[file], %[rank]\n"
            "   andi %[test], %[test], 1\n"
            "   add  %[light], %[light], %[test]\n"
            "   bltu %[files], %[file], 2f\n"
            "   sll  %[mask], %[one], %[square]\n"
            "   and  %[test], %[mask], %[board]\n"
            "   beqz %[test], 2f\n"
            "   or   %[seen], %[seen], %[mask]\n"
            "   xor  %[odd], %[odd], %[mask]\n"
            "   add  %[squares], %[squares], %[square]\n"
            "   addi %[visits], %[visits], -1\n"
            "   bnez %[visits], 1b\n"
            "2: .option pop"
            : [files] "+&r"(files), [ranks] "+&r"(ranks), [squares] "+&r"(squares), [light] "+&r"(light),
              [seen] "+&r"(seen), [odd] "+&r"(odd), [bits] "+&r"(bits), [position] "+&r"(position),
              [visits] "+&r"(visits), [gap] "=&r"(gap), [square] "=&r"(square), [file] "=&r"(file),
              [rank] "=&r"(rank), [mask] "=&r"(mask), [test] "=&r"(test)
            : [board] "r"(board), [one] "r"(1L), [limit] "r"(64L));
    return (struct totals){files, ranks, squares, light, seen, odd};
}

int main(void) {
    struct totals got = visit_pieces(BOARD, PIECES * LAPS);
    u64 squares = 0, light = 0;
    for (u64 square = 0; square < 64; square++) {
        u64 visits = (BOARD >> square & 1) * LAPS;
        squares += visits * square, light += visits * ((square ^ square / 8) & 1);
    }
    int sums = got.squares == squares && got.files + 8 * got.ranks == squares && got.light == light;
    return report("light squares", got.light, sums && got.seen == BOARD && got.odd == LAPS % 2 * BOARD);
}
