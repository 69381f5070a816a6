/* Sums one column of each of two tables: two independent loads that miss, an unrelated xor, then an add on
   each load. Check: the planted values. */
#include "bench.h"

enum { ROWS = 8191, COLUMNS = 32 };

static u64 left[ROWS * COLUMNS], right[ROWS * COLUMNS];
static u64 left_sum, right_sum, parity;

static void sum_columns(void) {
    u64 first_sum = 0, second_sum = 0, flag = 0, first, second;
    for (u64 *from_left = left, *from_right = right; from_left != left + LENGTH(left);) {
        __asm__("ld  %[first], %[left]\n"
                "ld  %[second], %[right]\n"
                "xor %[flag], %[flag], %[one]\n"
                "add %[first_sum], %[first_sum], %[first]\n"
                "add %[second_sum], %[second_sum], %[second]"
                : [first] "=&r"(first), [second] "=&r"(second), [flag] "+&r"(flag),
                  [first_sum] "+&r"(first_sum), [second_sum] "+&r"(second_sum)
                : [left] "m"(*from_left), [right] "m"(*from_right), [one] "r"(1L));
        from_left += COLUMNS, from_right += COLUMNS;
    }
    left_sum = first_sum, right_sum = second_sum, parity = flag;
}

int main(void) {
    /* Only a few rows are written, so that the rest are in no cache. */
    for (u64 row = 0; row < ROWS; row += 1000)
        left[row * COLUMNS] = 1, right[row * COLUMNS] = row;
    sum_columns();
    return report("sum", left_sum + right_sum, left_sum == 9 && right_sum == 36000 && parity == ROWS % 2);
}
