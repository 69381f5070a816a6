/* Finds where a DNA probe best fits a genome, by dynamic programming over edit distances.
   Check: Myers' bit-parallel algorithm gives the same distance at every position. */
#include "bench.h"

enum { PROBE = 64, GENOME = 2400, BASES = 4 };

static u8 probe[PROBE], genome[GENOME], distances[GENOME];

static inline i64 min(i64 a, i64 b) { return a < b ? a : b; }

/* column[i] is the fewest edits that turn the probe's first i + 1 bases into a suffix of the genome so far. */
static u64 align(void) {
    static i64 column[PROBE];
    i64 best = PROBE;
    for (int i = 0; i < PROBE; i++)
        column[i] = i + 1;
    for (int at = 0; at < GENOME; at++) {
        i64 diagonal = 0, above = 0;
        for (int i = 0; i < PROBE; i++) {
            i64 left = column[i];
            above = column[i] = min(diagonal + (probe[i] != genome[at]), min(left, above) + 1);
            diagonal = left;
        }
        distances[at] = above, best = min(best, above);
    }
    return best;
}

static int check(void) {
    static u64 where[BASES];
    u64 rises = ~0ul, falls = 0, distance = PROBE;
    for (int i = 0; i < PROBE; i++)
        where[probe[i]] |= 1ul << i;
    for (int at = 0; at < GENOME; at++) {
        u64 equal = where[genome[at]], level = (((equal & rises) + rises) ^ rises) | equal | falls;
        u64 up = falls | ~(level | rises), down = rises & level;
        distance += (up >> 63) - (down >> 63);
        rises = down << 1 | ~(level | up << 1), falls = up << 1 & level;
        if (distance != distances[at])
            return 0;
    }
    return 1;
}

int main(void) {
    u64 seed = SEED;
    for (int i = 0; i < GENOME; i++)
        genome[i] = below(&seed, BASES);
    for (int i = 0; i < PROBE; i++)
        probe[i] = below(&seed, 8) ? genome[GENOME / 2 + i] : below(&seed, BASES);
    u64 best = align();
    return report("fewest edits", best, check());
}
