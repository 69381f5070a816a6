/* A badly predicted branch, a replaying load and a missing load, and beside them an innocent: the consumer of
   a multiply. Check: each loop's result against its closed form or its expected range. */
#include "bench.h"

enum { ROUNDS = 2048, ROWS = 2048, COLUMNS = 32 };

static u64 table[ROWS][COLUMNS];

static u64 count_heads(u64 seed) {
    volatile u64 heads = 0;
    for (int i = 0; i < ROUNDS; i++)
        if (next_random(&seed) & 16)
            heads++;
    return heads;
}

/* The store's address waits for a multiply and the load's does not; one time in eight they are the same. */
static u64 read_mailbox(u64 stride) {
    static volatile u64 mailboxes[8];
    u64 sum = 0;
    for (u64 i = 0; i < ROUNDS; i++) {
        u64 slot;
        __asm__("mul %0, %1, %2" : "=r"(slot) : "r"(i), "r"(stride));
        mailboxes[slot % 8] = i;
        sum += mailboxes[0];
    }
    return sum;
}

static u64 sum_column(void) {
    u64 sum = 0;
    for (u64 row = 0; row < ROWS; row++)
        sum += table[row][0];
    return sum;
}

static u64 step_generator(u64 x, u64 factor) {
    for (int i = 0; i < 2 * ROUNDS; i++) {
        __asm__("mul %0, %0, %1" : "+r"(x) : "r"(factor));
        __asm__("addi %0, %0, 1" : "+r"(x));
    }
    return x;
}

int main(void) {
    table[5][0] = 40, table[ROWS - 1][0] = 2;
    u64 heads = count_heads(SEED);
    int right = heads > ROUNDS * 0.45 && heads < ROUNDS * 0.55;
    right &= read_mailbox(3) == ROUNDS * (ROUNDS - 8) / 2;
    right &= sum_column() == 42;
    /* This generator has full period, so its low 12 bits come back after 4,096 steps. */
    right &= step_generator(7, 6364136223846793005) % (2 * ROUNDS) == 7;
    return report("heads", heads, right);
}
