/* Least-significant-digit radix sort of skewed keys. Neighbouring keys often share a digit, so a
   counter is loaded while the store to it is still in flight.
   Check: the keys are in order, and are those that went in. */
#include "bench.h"

enum { KEYS = 14000, DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

static u64 keys[KEYS], spare[KEYS], place[DIGITS];

static void count_digits(const u64 *from, int shift) {
    for (int digit = 0; digit < DIGITS; digit++)
        place[digit] = 0;
    for (int i = 0; i < KEYS; i++)
        place[(from[i] >> shift) % DIGITS]++;
}

static void scatter(const u64 *from, u64 *to, int shift) {
    for (u64 digit = 0, start = 0; digit < DIGITS; digit++) {
        u64 count = place[digit];
        place[digit] = start, start += count;
    }
    for (int i = 0; i < KEYS; i++) {
        u64 key = from[i];
        to[place[(key >> shift) % DIGITS]++] = key;
    }
}

static u64 make_keys(void) {
    u64 seed = SEED, sum = 0;
    for (int i = 0; i < KEYS; i++) {
        u64 size = random32(&seed) >> 27;
        sum += keys[i] = seed >> size;
    }
    return sum;
}

static int check(u64 sum) {
    for (u64 i = 0, last = 0; i < KEYS; sum -= last = keys[i++])
        if (keys[i] < last)
            return 0;
    return sum == 0;
}

int main(void) {
    u64 sum = make_keys();
    for (int shift = 0; shift < 64; shift += 2 * DIGIT_BITS) {
        count_digits(keys, shift), scatter(keys, spare, shift);
        count_digits(spare, shift + DIGIT_BITS), scatter(spare, keys, shift + DIGIT_BITS);
    }
    return report("median key", keys[KEYS / 2], check(sum));
}
