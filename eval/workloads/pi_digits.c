/* The digits of pi by the spigot algorithm, eight at a time: one long chain of integer divisions.
   Check: the first digits, and the six nines in a row that begin at decimal place 762. */
#include "bench.h"

/* A term of the series is worth one bit, and eight digits need 27. */
enum { GROUPS = 112, TERMS_PER_GROUP = 28, BASE = 100000000 };

static u64 remainders[GROUPS * TERMS_PER_GROUP + 1], groups[GROUPS];

/* Multiplies the mixed-radix number by BASE, and returns what overflows from it. */
static u64 next_group(u64 terms) {
    u64 carry = 0;
    for (u64 i = terms; i; i--) {
        u64 value = carry * i + remainders[i] * BASE;
        remainders[i] = value % (2 * i - 1);
        carry = value / (2 * i - 1);
    }
    return carry;
}

/* Place 0 is the leading 3. */
static u64 digit(u64 place) {
    u64 group = groups[place / 8];
    for (u64 i = place % 8; i < 7; i++)
        group /= 10;
    return group % 10;
}

int main(void) {
    for (u64 i = 0; i < LENGTH(remainders); i++)
        remainders[i] = BASE / 5;
    for (u64 g = 0, held = 0; g < GROUPS; g++) {
        u64 overflow = next_group((GROUPS - g) * TERMS_PER_GROUP);
        groups[g] = held + overflow / BASE, held = overflow % BASE;
        for (u64 i = g; i && groups[i] >= BASE; i--)
            groups[i] -= BASE, groups[i - 1]++;
    }
    int right = groups[0] == 31415926 && digit(761) == 4 && digit(768) == 8;
    for (u64 place = 762; place < 768; place++)
        right &= digit(place) == 9;
    return report("first digits", groups[0], right);
}
