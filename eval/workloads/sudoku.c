/* Sudoku by recursive backtracking, always on the cell with the fewest candidates.
   Check: each solution keeps the clues and has every digit in every row, column and box. */
#include "bench.h"

enum { PUZZLES = 36, CELLS = 81, ALL_DIGITS = 0x1ff };

/* A cell holds its digit as one bit, or 0. */
static u16 clues[CELLS], grid[CELLS], in_row[9], in_column[9], in_box[9];
static struct blank { u8 cell, row, column, box; } blanks[CELLS];
static u8 bits_in[ALL_DIGITS + 1];
static u64 guesses;

static inline void toggle(struct blank at, u64 digit) {
    grid[at.cell] ^= digit, in_row[at.row] ^= digit, in_column[at.column] ^= digit, in_box[at.box] ^= digit;
}

static inline u64 candidates(const struct blank *at) {
    return ALL_DIGITS & ~(in_row[at->row] | in_column[at->column] | in_box[at->box]);
}

static int solve(int left) {
    if (left == 0)
        return 1;
    int best = 0, fewest = 10;
    for (int i = 0; i < left && fewest > 1; i++)
        if (bits_in[candidates(&blanks[i])] < fewest)
            best = i, fewest = bits_in[candidates(&blanks[i])];
    struct blank at = blanks[best];
    blanks[best] = blanks[left - 1], blanks[left - 1] = at;
    for (u64 options = candidates(&at); options; options &= options - 1) {
        guesses++;
        toggle(at, options & -options);
        if (solve(left - 1))
            return 1;
        toggle(at, options & -options);
    }
    return 0;
}

/* Keeps about a third of a full grid, and returns the number of blanks. */
static int make_puzzle(u64 *seed) {
    int count = 0;
    for (int i = 0; i < 9; i++)
        in_row[i] = in_column[i] = in_box[i] = 0;
    for (u32 row = 0, cell = 0; row < 9; row++)
        for (u32 column = 0; column < 9; column++, cell++) {
            struct blank at = {cell, row, column, row / 3 * 3 + column / 3};
            clues[cell] = grid[cell] = 0;
            if (below(seed, 100) < 30)
                toggle(at, clues[cell] = 1 << (3 * row + row / 3 + column) % 9);
            else
                blanks[count++] = at;
        }
    return count;
}

static int check(void) {
    int right = 1;
    for (int i = 0; i < 9; i++) {
        u64 row = 0, column = 0, box = 0;
        const u16 *corner = &grid[i / 3 * 27 + i % 3 * 3];
#pragma GCC unroll 9
        for (int j = 0; j < 9; j++) {
            row |= grid[9 * i + j], column |= grid[9 * j + i], box |= corner[j / 3 * 9 + j % 3];
            right &= bits_in[grid[9 * i + j]] == 1 && !(clues[9 * i + j] & ~grid[9 * i + j]);
        }
        right &= (row & column & box) == ALL_DIGITS;
    }
    return right;
}

int main(void) {
    u64 seed = SEED;
    int right = 1;
    for (int i = 1; i <= ALL_DIGITS; i++)
        bits_in[i] = bits_in[i / 2] + i % 2;
    for (int i = 0; i < PUZZLES; i++)
        right &= solve(make_puzzle(&seed)) && check();
    return report("digits tried", guesses, right);
}
